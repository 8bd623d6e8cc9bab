"""JSON from outside, made safe to store: finite numbers, storable text and bounded nesting."""

import json
import math
import re
from collections.abc import Hashable, Mapping
from datetime import date, time
from typing import Any

from evalhub.core.limits import MAX_NESTING
from evalhub.core.messages import UserError
from evalhub.core.values import storable

LINE_LENGTH = 100

_UNSTORABLE_ESCAPE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
_ESCAPES = re.compile(r"(?<!\\)(?:\\+u[0-9a-fA-F]{4})+")


def _finite(number: str | float) -> float | None:
    value = float(number)
    return value if math.isfinite(value) else None


# Python writes NaN for a missing number, and people leave raw tabs in strings.
DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite, strict=False)


def clean(data: Any, depth: int = 0) -> Any:
    """A copy with storable text, and None for NaN and infinity."""
    if isinstance(data, str):
        return storable(data)
    if isinstance(data, float):
        return _finite(data)
    if not isinstance(data, (dict, list, tuple, Mapping)):  # the last is slow to ask, so dict comes first
        return data
    if depth >= MAX_NESTING:
        raise UserError("file.too_deep", limit=MAX_NESTING)
    if isinstance(data, (list, tuple)):
        return [clean(item, depth + 1) for item in data]
    return {storable(str(key)): clean(value, depth + 1) for key, value in data.items()}


def decode(text: str) -> Any:
    try:
        data = DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise json_error(error) from None
    return clean(data) if _needs_cleaning(text) else data


def _needs_cleaning(text: str) -> bool:
    """Searching the text costs a fraction of walking the data."""
    return "\x00" in text or text.count("{") + text.count("[") > MAX_NESTING or bool(_UNSTORABLE_ESCAPE.search(text))


def json_error(error: ValueError | RecursionError) -> UserError:
    if isinstance(error, json.JSONDecodeError):
        return UserError("file.invalid_json", problem=error.msg.removesuffix(" at"), position=error.colno)
    if isinstance(error, RecursionError):
        return UserError("file.too_deep", limit=MAX_NESTING)
    return UserError("file.number_too_long")


def decode_if_json(value: Any) -> Any:
    """The object or list that a text spells. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return decode(value.strip())
        except UserError:
            return value
    return value


def unescaped(text: str) -> str:
    """With the characters that JSON's ``\\u`` escapes spell, however many times the JSON was quoted."""
    return _ESCAPES.sub(_characters, text) if "\\u" in text else text


def _characters(escapes: re.Match[str]) -> str:
    units = bytes.fromhex(escapes[0].replace("\\", "").replace("u", ""))
    return str(storable(units.decode("utf-16-be", errors="replace")))


def encode(data: Any) -> str:
    return _ENCODER.encode(data)


def as_text(value: Any) -> str:
    if type(value) is str:
        return value
    if value is None:
        return ""
    return encode(value) if isinstance(value, dict | list | bool) else _spell(value)


def laid_out(value: Any) -> str:
    """Text as it is, or JSON in which whatever fits on a line stays on one, so that a list of records reads as rows."""
    return value if isinstance(value, str) else _indented(value, "")


def _indented(value: Any, margin: str) -> str:
    line, inner = encode(value), margin + "  "
    if len(line) <= LINE_LENGTH or not isinstance(value, dict | list):
        return line
    if isinstance(value, dict):
        parts = [f"{encode(str(name))}: {_indented(item, inner)}" for name, item in value.items()]
    else:
        parts = [_indented(item, inner) for item in value]
    return f"{line[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{margin}{line[-1]}"


def _spell(value: Any) -> str:
    return value.isoformat() if isinstance(value, date | time) else str(value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_spell)


def identity(value: Any) -> Hashable:
    """A key that two values share exactly when they are the same JSON."""
    if isinstance(value, dict):
        return frozenset((name, identity(item)) for name, item in value.items())
    if isinstance(value, list):
        return tuple(identity(item) for item in value)
    return (bool, value) if isinstance(value, bool) else value
