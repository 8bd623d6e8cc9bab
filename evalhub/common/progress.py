"""How far a long request has come. Its sender asks in a second request, which any web process can answer."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Self, TypeVar

from django.core.cache import caches

from evalhub.common import audit_log
from evalhub.core.values import Value, digest

T = TypeVar("T")

SAVE_EVERY = 0.2  # seconds; a request that ends sooner saves nothing


class Done(Value):
    """In records. The total is None while they are still being found, and when nothing is being done."""

    done: int = 0
    total: int | None = None


class Progress:
    def __init__(self, project_id: int, total: int) -> None:
        self.key, self.done, self.total = _key(project_id), 0, total
        self.saved_at = time.monotonic()
        self.is_saved = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_saved:
            with suppress(OSError):
                caches["progress"].delete(self.key)

    def counting(self, records: Iterable[T]) -> Iterator[T]:
        for record in records:
            yield record
            self.done += 1
            if time.monotonic() > self.saved_at + SAVE_EVERY or (self.is_saved and self.done == self.total):
                self._save()

    def _save(self) -> None:
        self.saved_at, self.is_saved = time.monotonic(), True
        with suppress(OSError):  # a full disk must not stop a deletion
            caches["progress"].set(self.key, (self.done, self.total))


def own_progress(project_id: int) -> Done:
    """Of the long request that this request's sender has under way in the project."""
    done, total = caches["progress"].get(_key(project_id), (0, None))
    return Done(done=done, total=total)


def _key(project_id: int) -> str:
    return digest([project_id, audit_log.actor().model_dump(mode="json")])
