"""Copying any Python value as JSON data, so that later changes by the agent do not change the trace."""

import dataclasses
import math
import re
from collections import deque
from collections.abc import Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 30
CUT = "…[cut by EvalHub]"
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")  # PostgreSQL and UTF-8 refuse these


def snapshot(value: Any) -> Any:
    """Never consumes an iterator. An unknown object becomes its type name, because its repr could contain a key."""
    return _Copier().copy(value, ())


class _Copier:
    def __init__(self) -> None:
        self.room = MAX_CHARACTERS

    def copy(self, value: Any, parents: tuple[int, ...]) -> Any:
        self.room -= 4
        if len(parents) > MAX_DEPTH or id(value) in parents:
            return CUT
        try:
            plain = _plain(value)
            if isinstance(plain, str):
                return self._text(plain)
            if isinstance(plain, Mapping):
                return self._mapping(plain, (*parents, id(value)))
            if isinstance(plain, list | tuple | Set | deque):
                return self._list(plain, (*parents, id(value)))
        except Exception:
            return _type_of(value)
        return plain if plain is None or isinstance(plain, int | float) else _type_of(value)

    def _text(self, text: str) -> Any:
        room = max(self.room, 100)  # keys and ids stay whole
        self.room -= len(text)
        return _UNSTORABLE.sub("\ufffd", text[:room] + CUT * (len(text) > room))

    def _mapping(self, mapping: Mapping, parents: tuple[int, ...]) -> dict[str, Any]:
        copied: dict[str, Any] = {}
        for key, item in mapping.items():
            if self.room < 0:
                return copied | {CUT: None}
            name = str(self.copy(key, parents))
            copied[name] = self.copy(item, parents)
        return copied

    def _list(self, items: Any, parents: tuple[int, ...]) -> list[Any]:
        copied: list[Any] = []
        for item in items:
            if self.room < 0:
                return [*copied, CUT]
            copied.append(self.copy(item, parents))
        return copied


def _plain(value: Any) -> Any:
    match value:
        case Enum():
            return _plain(value.value)
        case str() | dict() | list():
            return value
        case Integral() if not isinstance(value, bool):
            return int(value)
        case Real() | Decimal() if not isinstance(value, bool):
            return _number(value)
        case date() | time():
            return value.isoformat()
        case UUID() | PurePath() | timedelta():
            return str(value)
        case _ if _is_pydantic_model(value):
            return (value.model_dump if hasattr(value, "model_dump") else value.dict)(by_alias=True)
        case SimpleNamespace():
            return vars(value)
        case _ if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    return value


def _is_pydantic_model(value: Any) -> bool:
    """Of pydantic 1 or 2, whichever the agent has."""
    return any(base.__name__ == "BaseModel" and base.__module__.startswith("pydantic.") for base in type(value).__mro__)


def _number(value: Any) -> float | str:
    number = float(value)
    loses_digits = isinstance(value, Decimal) and Decimal(str(number)) != value
    return number if math.isfinite(number) and not loses_digits else str(value)


def _type_of(value: Any) -> str:
    return f"<{type(value).__name__}>"
