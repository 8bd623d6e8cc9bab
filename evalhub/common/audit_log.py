"""The audit log. Callers record what changed, and the current request says who changed it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.http import HttpRequest, HttpResponseBase

from evalhub.common.access import is_local
from evalhub.core.messages import Message, message, some_of
from evalhub.models import Change

_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)
_begun: ContextVar[dict[str, Change] | None] = ContextVar("begun", default=None)  # by their messages' codes


def actor_middleware(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        token = _request.set(request)
        try:
            return get_response(request)
        finally:
            _request.reset(token)

    return middleware


def record(
    project_id: int, summary: Message, before: Mapping[str, Any] | None = None, after: Mapping[str, Any] | None = None
) -> None:
    begun = _begun.get()
    if begun and (change := begun.get(summary.code)):
        change.summary = _with_more_cases(change.summary, summary)
        change.save(update_fields=["summary"])
        return
    change = Change.objects.create(
        project_id=project_id, actor=actor(), summary=summary, before=dict(before or {}), after=dict(after or {})
    )
    if begun is not None and {"n", "cases"} <= summary.params.keys():
        begun[summary.code] = change


@contextmanager
def joining_batches() -> Iterator[None]:
    """Around one action on many cases of a project, so that the log has one line for it, however many batches."""
    token = _begun.set({})
    try:
        yield
    finally:
        _begun.reset(token)


def _with_more_cases(summary: Message, more: Message) -> Message:
    listed = (each.params["cases"] for each in (summary, more))
    names = [name for cases in listed for name in (cases if isinstance(cases, list) else cases.params["names"])]
    total = summary.params["n"] + more.params["n"]
    return message(summary.code, **summary.params | {"n": total, "cases": some_of(names, total=total)})


def actor() -> Message:
    request = _request.get()
    if request is None or is_local(request):
        return message("actor.machine")
    if key := getattr(request, "api_key", None):
        return message("actor.key", name=key.name)
    return (
        message("actor.person", name=request.user.get_username())
        if request.user.is_authenticated
        else message("actor.link")
    )
