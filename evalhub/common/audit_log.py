"""The audit log. Callers record what changed, and the current request says who changed it."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

from django.http import HttpRequest, HttpResponseBase

from evalhub.common.access import is_local
from evalhub.core.messages import Message, message
from evalhub.models import Change

_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)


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
    Change.objects.create(
        project_id=project_id, actor=actor(), summary=summary, before=dict(before or {}), after=dict(after or {})
    )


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
