"""What case rows and trace rows share."""

from collections.abc import Container, Mapping
from typing import Any

from pydantic_core import to_json

from evalhub.core.json_text import clean, decode_if_json, encode
from evalhub.core.limits import MAX_NESTING, MAX_ROW_CHARACTERS
from evalhub.core.messages import UserError
from evalhub.core.tables import cells
from evalhub.core.tables.headers import Names

CASE_ID_IN_CHINESE = ("用例ID", "用例编号", "编号", "用例")
INPUT_NAMES = ("user_query", "query", "question", "输入", "问题", "用户问题")


def as_row(values: Any, names: Names, *, is_json: bool = False) -> dict[str, Any]:
    """Values from the API or an agent, as the table reader would have given them. Say if they were read from JSON."""
    if not isinstance(values, Mapping):
        raise UserError("file.not_an_object")
    if is_json and _is_small_and_clean(values):
        return names.apply(dict(values))
    row = clean(values)
    if len(encode(row)) > MAX_ROW_CHARACTERS:
        raise UserError("file.row_too_large", limit=MAX_ROW_CHARACTERS)
    return names.apply(row)


def _is_small_and_clean(values: Any) -> bool:
    """As nearly all are. Pydantic writes JSON, and Python searches it, in a tenth of the time that ``clean`` takes."""
    try:
        text = to_json(values, inf_nan_mode="constants")
    except ValueError:  # a lone surrogate, or deep nesting
        return False
    return (
        len(text) < MAX_ROW_CHARACTERS // 4  # the limit is on another spelling, with spaces
        and text.count(b"{") + text.count(b"[") < MAX_NESTING
        and not (b"\\u0000" in text or b"NaN" in text or b"Infinity" in text)
    )


def require(values: dict[str, Any], column: str) -> None:
    if column not in values:
        raise UserError("row.column_missing", column=column, found=columns_found(values))
    if values[column] is None:
        raise UserError("row.blank", column=column)


def columns_found(values: dict[str, Any]) -> list[str]:
    return [cells.excerpt(column) for column in values][:30]


def metadata(values: dict[str, Any], known: Container[str]) -> dict[str, Any]:
    """The `metadata` field and every unknown one. A blank cell is no field."""
    stated = decode_if_json(values.get("metadata"))
    if not isinstance(stated, dict):
        stated = {} if stated is None else {"metadata": stated}
    unknown = {key: value for key, value in values.items() if key not in known and value is not None}
    return stated | {key: _plain(value) for key, value in unknown.items()}


def _plain(value: Any) -> Any:
    """A workbook's dates are not JSON."""
    return value if isinstance(value, str | int | float | list | dict) else str(value)
