from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def in_batches(items: Iterable[T], size: int = 1000) -> Iterator[list[T]]:
    """Imports commit a batch at a time, so that none holds SQLite's one write lock for long."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
