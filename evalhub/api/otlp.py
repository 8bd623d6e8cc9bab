"""The OTLP/HTTP endpoint. It is separate from the REST API, because the protocol defines its replies."""

import logging
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from ninja.errors import HttpError

from evalhub.api.auth import IngestKey
from evalhub.core.adapters.otlp import wire
from evalhub.core.limits import MAX_REQUESTS_A_MINUTE
from evalhub.core.messages import Message, UserError, message
from evalhub.live.spans import count_rejection, receive_spans
from evalhub.models import Project
from evalhub.models.spans import Rejection

logger = logging.getLogger(__name__)

STATUSES = {
    "otlp.content_type": 415,
    "otlp.unknown_packing": 415,
    "otlp.no_length": 411,
    "otlp.too_large": 413,
    "otlp.too_many_values": 413,
}


@csrf_exempt
@login_not_required
def export(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _failure(request, 405, message("otlp.not_post"), {"Allow": "POST"})
    try:
        return _admit(request)
    except (OperationalError, InterfaceError) as error:
        logger.warning("Spans could not be stored: %s", error)
        return _try_again(request, message("otlp.unavailable"))


def _admit(request: Any) -> HttpResponse:
    try:
        project = IngestKey()(request)
    except HttpError:  # the key is over its rate limit
        reason = message("key.too_fast", limit=MAX_REQUESTS_A_MINUTE)
        count_rejection(request.api_key.project, reason, 1, Rejection.Unit.REQUESTS)
        return _try_again(request, reason)
    if project is None:
        return _failure(request, 401, message("otlp.no_key"), {"WWW-Authenticate": "Bearer"})
    return _receive(request, project)


def _receive(request: HttpRequest, project: Project) -> HttpResponse:
    try:
        if request.content_type not in (wire.PROTOBUF, wire.JSON):
            raise UserError("otlp.content_type")
        body = wire.unpack(_body(request), request.headers.get("Content-Encoding", ""))
        sent = wire.read_export(body, request.content_type)
    except UserError as error:
        count_rejection(project, error.message, 1, Rejection.Unit.REQUESTS)
        return _failure(request, STATUSES.get(error.message.code, 400), error.message)
    receive_spans(project, sent)
    return HttpResponse(wire.write_success(sent.rejected, request.content_type), request.content_type)


def _body(request: HttpRequest) -> bytes:
    """Waitress gives a chunked body its length. Under a server that does not, Django would read it as empty."""
    if request.META.get("CONTENT_LENGTH") or "Transfer-Encoding" not in request.headers:
        return request.read(wire.MAX_BODY_BYTES + 1)
    if not request.META.get("wsgi.input_terminated"):
        raise UserError("otlp.no_length")
    return bytes(request.META["wsgi.input"].read(wire.MAX_BODY_BYTES + 1))


def _try_again(request: HttpRequest, reason: Message) -> HttpResponse:
    """Not 429, which some exporters do not retry. They also give up at once if asked to wait longer than they may."""
    return _failure(request, 503, reason, {"Retry-After": "2"})


def _failure(request: HttpRequest, status: int, reason: Message, headers: dict[str, str] | None = None) -> HttpResponse:
    content_type = wire.PROTOBUF if request.content_type == wire.PROTOBUF else wire.JSON
    return HttpResponse(wire.write_failure(reason, content_type), content_type, status, headers=headers)


# Both spellings, because exporters take a redirect for a success.
urls = [path("v1/traces", export, name="otlp"), path("v1/traces/", export)]
