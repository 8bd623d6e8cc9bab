"""Token counts, as each vendor names them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evalhub.core.messages import UserError
from evalhub.core.records.trace import Usage
from evalhub.core.tables import cells
from evalhub.core.values import Value

_CACHED = ("cache_read_input_tokens", "cache_creation_input_tokens")  # Anthropic leaves these out of its input


class CallTotals(Value):
    calls: int
    uncounted: int  # calls whose tokens the endpoint did not report
    usage: Usage  # of the others

    @classmethod
    def of(cls, usages: Sequence[Usage]) -> "CallTotals":
        counted = [usage for usage in usages if usage.input is not None and usage.output is not None]
        cached = sum(usage.cached or 0 for usage in counted) or None
        summed = total_usage(counted).model_copy(update={"cached": cached})
        return cls(calls=len(usages), uncounted=len(usages) - len(counted), usage=summed)


def read_usage(value: Any, column: str) -> Usage:
    fields = cells.mapping(value, column) or {}
    read = cells.count(_first_of(fields, "input", "input_tokens", "prompt_tokens", "prompt"), column)
    written = cells.count(_first_of(fields, "output", "output_tokens", "completion_tokens", "completion"), column)
    if read is not None and "prompt_tokens" not in fields:  # which has them, also where a gateway gives both
        read += sum(cells.count(fields[key], column) or 0 for key in _CACHED if key in fields)
    total = cells.count(_first_of(fields, "total", "total_tokens"), column)
    if read is None or written is None:
        return Usage(input=read, output=written, total_tokens=total)
    if "prompt_tokens" in fields:  # Gemini's thinking is billed as output, and shows only in the total
        written = max(written, (total or 0) - read)
    return Usage(input=read, output=written)


def usage_in(reply: Any) -> Usage:
    """Of a model's reply. Counts that make no sense are unknown, and no reason to lose the rest of it."""
    with suppress(UserError):
        usage = read_usage(reply.get("usage") if isinstance(reply, dict) else None, "usage")
        if usage.input != 0:  # as a gateway reports what it did not count
            return usage
    return Usage()


def total_usage(usages: Sequence[Usage]) -> Usage:
    """Unknown if any part is unknown, because a partial sum would make the trace look cheap."""
    read, written = _sum([usage.input for usage in usages]), _sum([usage.output for usage in usages])
    if read is None or written is None:
        return Usage(input=read, output=written, total_tokens=_sum([usage.total for usage in usages]))
    return Usage(input=read, output=written)


def _sum(counts: list[int | None]) -> int | None:
    return sum(count or 0 for count in counts) if counts and None not in counts else None


def _first_of(fields: dict[str, Any], *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)
