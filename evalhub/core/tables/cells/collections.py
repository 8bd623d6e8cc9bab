import ast
import json
import re
import warnings
from typing import Any

from evalhub.core.json_text import as_text, decode
from evalhub.core.messages import UserError
from evalhub.core.tables.cells.scalars import excerpt, typed

_SENTENCE_BREAKS = (r"[\r\n]+", r"\|", r"[;；]")
_WORD_BREAK = r"[\r\n|;；，、]|(?<!\d),|,(?!\d{3}\b)"  # not the comma of 1,000
_BULLET = re.compile(r"^\s*(?:[-*•]\s+|\d{1,2}(?:[.)]\s+|、))", re.MULTILINE)
_STRING = re.compile(r"""(['"])(?:(?!\1)[^\\]|\\.?)*+(?:\1|\Z)(?P<gap>\s*+(?=[a-z]{0,2}['"]))?""", re.DOTALL)
_LONGEST_LITERAL = 1_000_000  # Python's parser takes a hundred times the text in memory


def structured(value: Any, column: str) -> Any:
    """JSON in a cell. A value that is not text is taken as it is."""
    if not isinstance(value, str):
        return value
    if _is_missing(value):
        return None
    try:
        return decode(value.strip())
    except UserError as error:
        if (spelled := _python_as_json(value.strip())) is None:
            raise UserError("cell.invalid_json", column=column, value=excerpt(value), cause=error.message) from None
        return decode(spelled)


def _python_as_json(text: str) -> str | None:
    """pandas writes lists and objects into cells as Python prints them, and arrays as NumPy does: with no commas."""
    if len(text) > _LONGEST_LITERAL or not text.startswith(("[", "{")):
        return None
    text = _STRING.sub(lambda match: match[0] + ("," if match["gap"] is not None else ""), text)  # or Python joins them
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.dumps(ast.literal_eval(text))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def mapping(value: Any, column: str) -> dict[str, Any] | None:
    data = structured(value, column)
    if data is None or isinstance(data, dict):
        return data
    raise UserError("cell.not_an_object", column=column, value=excerpt(value))


def items(value: Any, column: str) -> list[Any] | None:
    """A JSON list, one object alone, or words typed with separators. A blank is None, unlike an empty list."""
    if isinstance(value, str) and not value.lstrip().startswith(("[", "{")):
        return None if _is_missing(value) else _parts(value, _WORD_BREAK)
    data = structured(value, column)
    return data if data is None or isinstance(data, list) else [data]


def words(value: Any, column: str) -> list[str]:
    """Names or keywords."""
    found = items(value, column) or []
    if any(isinstance(item, dict | list) for item in found):
        raise UserError("cell.not_a_list", column=column, value=excerpt(value))
    return [word for item in found if (word := as_text(item).strip())]


def sentences(value: Any, column: str) -> list[str]:
    """Like `words`, but a comma is part of the text, and only the strongest separator in the cell splits it."""
    if not isinstance(value, str) or value.lstrip().startswith("[") or _is_missing(value):
        return words(value, column)
    separator = next((each for each in _SENTENCE_BREAKS if re.search(each, value.strip())), "\n")
    return [_BULLET.sub("", part) for part in _parts(value, separator)]


def _parts(text: str, separator: str) -> list[str]:
    return [part.strip() for part in re.split(separator, text) if part.strip()]


def _is_missing(text: str) -> bool:
    return text.isspace() or (len(text) < 10 and not typed(text))
