"""Answering a decorated tool's calls from a case's recorded replies, so that the tool does not run."""

import builtins
import inspect
import json
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, get_type_hints

from evalhub.sdk.replies import Json
from evalhub.sdk.snapshot import snapshot
from evalhub.sdk.steps import letters

NO_REPLY = "The case has no recorded reply for this call, so the tool did not run."

in_progress: set["Replay"] = set()  # while there is any, a call that belongs to no known case must not run


class NoRecordedReply(Exception):
    def __init__(self) -> None:
        super().__init__(NO_REPLY)


class Replay:
    def __init__(self, replies: list[Json], used: Iterable[int] = ()) -> None:
        """`used` are the places of the replies that earlier turns were given."""
        self.replies, self.used = replies, set(used)
        self.lock = threading.Lock()

    def reply_to(self, name: str, arguments: Json, signature: inspect.Signature) -> Json | None:
        """Equal calls get their replies in the recorded order, and then the last one again."""
        defaults = snapshot({p.name: p.default for p in signature.parameters.values() if p.default is not p.empty})
        named = [
            (n, reply["arguments"]) for n, reply in enumerate(self.replies) if letters(reply["name"]) == letters(name)
        ]
        equal = [
            n for n, recorded in named if isinstance(recorded, dict) and defaults | recorded == defaults | arguments
        ]
        if not (places := equal or [n for n, recorded in named if recorded is None]):
            return None
        with self.lock:
            place = next((place for place in places if place not in self.used), places[-1])
            self.used.add(place)
        return self.replies[place]


def as_returned_by(function: Callable, result: Any) -> Any:
    """A trace holds plain data, also where the tool returned JSON text or a pydantic model."""
    result = json.loads(json.dumps(result))  # the agent may change it
    with suppress(Exception):
        returns = get_type_hints(function)["return"]
        if returns is str and isinstance(result, dict | list):
            return json.dumps(result, ensure_ascii=False)
        return returns.model_validate(result)
    return result


def as_exception(error: str) -> Exception:
    """Of the recorded type if that is built in, so that the agent's own handlers catch it."""
    name, _, detail = error.partition(": ")
    kind = getattr(builtins, name, None)
    if isinstance(kind, type) and issubclass(kind, Exception):
        with suppress(TypeError):
            return kind(detail)
    return RuntimeError(error)
