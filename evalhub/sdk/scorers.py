"""Calling one of the user's scorers, in the user's process."""

import inspect
import math
from collections.abc import Awaitable, Callable
from typing import Any

from evalhub.sdk.calls import BadReply
from evalhub.sdk.errors import LoadError
from evalhub.sdk.loading import import_function
from evalhub.sdk.replies import Json
from evalhub.sdk.source_digest import source_digest

MAX_REASON_CHARACTERS = 2000


def call_named_scorer(request: Json) -> Any:
    """A request with no case asks for the digest of the scorer's source."""
    try:
        function = import_function(request["scorer"], request["folder"])
        score = as_scorer(function, request["scorer"])
    except LoadError as error:
        return {"code": error.code, "params": error.params}
    return score(request) if "case" in request else {"digest": source_digest(function)}


def as_scorer(function: Any, name: str) -> Callable[[Json], Any]:
    """A function of a request, whose reply is `{value, reason}`."""
    try:
        inspect.signature(function).bind({}, {})
    except (TypeError, ValueError):
        raise LoadError("scorer.bad_signature", name=name) from None

    def score(request: Json) -> Any:
        returned = function(request["case"], request["trace"])
        return _awaited(returned) if inspect.isawaitable(returned) else _output(returned)

    return score


async def _awaited(returned: Awaitable) -> Json:
    return _output(await returned)


def _output(returned: Any) -> Json:
    has_reason = isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[1], str | None)
    value, reason = returned if has_reason else (returned, "")
    if getattr(value, "ndim", None) == 0:  # a scalar of NumPy or PyTorch
        value = value.item()
    if value is not None and not isinstance(value, bool):
        if not hasattr(value, "__float__") or hasattr(value, "__len__") or not math.isfinite(value):
            raise BadReply(f"It returned {repr(returned)[:100]}, which is not true, false, a number or None.")
        value = float(value)
    return {"value": value, "reason": (reason or "")[:MAX_REASON_CHARACTERS]}
