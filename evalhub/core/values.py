import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
IN_ORDER = json.JSONEncoder(sort_keys=True)


def _not_true_or_false(typed: Any) -> Any:
    if isinstance(typed, bool):
        raise ValueError(typed)
    return typed


# For settings, where pydantic would take true for 1.
Number = Annotated[float, BeforeValidator(_not_true_or_false)]
Count = Annotated[int, BeforeValidator(_not_true_or_false)]


class Value(BaseModel):
    """An immutable value that knows its own JSON form."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def digest(data: Any) -> str:
    """A stable name for JSON data, whatever the order of its keys."""
    return hashlib.sha256(IN_ORDER.encode(data).encode()).hexdigest()[:32]


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def storable(data: Any) -> Any:
    """Replace NUL and lone surrogates, which PostgreSQL and UTF-8 refuse, in every key and value."""
    if isinstance(data, str):
        return data.replace("\x00", "\ufffd") if data.isascii() else _UNSTORABLE.sub("\ufffd", data)
    if isinstance(data, dict):
        return {storable(key): storable(value) for key, value in data.items()}
    if isinstance(data, list):
        return [storable(item) for item in data]
    return data


def folded(text: str) -> str:
    """Without letter case and full-width forms. A database would ignore case in ASCII only."""
    return unicodedata.normalize("NFKC", text).casefold()


def split_names(typed: Iterable[str]) -> list[str]:
    """People type several names as one item, and a rule about the tool "a, b" would check nothing."""
    return [name for item in typed for part in re.split("[,，、;；\n]", item) if (name := part.strip())]


_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def one_line(text: str) -> str:
    """So that a run's name or an agent's words can add neither a line of their own nor a mail header."""
    return _BREAKS.sub(" ", text).strip()
