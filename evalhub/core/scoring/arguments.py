"""Tool names as patterns, and arguments as JSON values: 250 is 250.0, true is not 1, and a long id is exact."""

import json
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

ABSENT: Any = object()
MAX_SHOWN = 120


class Difference(NamedTuple):
    """One place where two values differ. Either side may be ABSENT."""

    path: tuple[str | int, ...]
    before: Any
    after: Any


def is_named(name: str, patterns: Iterable[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def is_named_in_any_case(name: str, patterns: Iterable[str]) -> bool:
    """For what must not be called, where a slip in the typing would turn the rule off unseen."""
    return is_named(name.casefold(), map(str.casefold, patterns))


def differences(before: Any, after: Any, path: tuple[str | int, ...] = ()) -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from differences(before.get(name, ABSENT), after.get(name, ABSENT), (*path, name))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from differences(old, new, (*path, index))
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield Difference(path, before, after)


def shortfalls(expected: Any, actual: Any) -> Iterator[Difference]:
    """The differences that remain when extra keys are allowed, at any depth."""
    return (difference for difference in differences(expected, actual) if difference.before is not ABSENT)


def argument(arguments: Any, name: str) -> Any:
    """The value of that name, or None. ``order.id`` reaches inside an object."""
    if not isinstance(arguments, dict):
        return None
    if name in arguments or "." not in name:
        return arguments.get(name)
    outer, inner = name.split(".", 1)
    return argument(arguments.get(outer), inner)


def is_empty(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})


def place(path: Iterable[str | int]) -> str:
    """Such as ``flights[0].date``."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def quoted(value: Any) -> str:
    return shortened(json.dumps(value, ensure_ascii=False, default=str))


def shortened(text: str, limit: int = MAX_SHOWN) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-limit // 2 :]}"
