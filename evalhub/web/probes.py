"""What a monitor sees: health checks, the request log, and the answer while the store is out of reach."""

import logging
import sys
import time

from django.db import Error
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from evalhub.common.outages import explain_outage, is_outage
from evalhub.models.operations import Process
from evalhub.web.middleware import Handler

logger = logging.getLogger("evalhub.requests")


def probes(get_response: Handler) -> Handler:
    """Ahead of the check of the Host header, because a health checker sends its own."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        match request.path_info.removesuffix("/"):
            case "/healthz":
                return JsonResponse({"status": "ok"})
            case "/readyz":
                return _readiness()
        return get_response(request)

    return middleware


def request_log(get_response: Handler) -> Handler:
    """Names the route and never the address, which may hold a token or what someone searched for."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        began = time.monotonic()
        response = get_response(request)
        if match := request.resolver_match:
            milliseconds = (time.monotonic() - began) * 1000
            logger.info("%s /%s %s %.0f ms", request.method, match.route, response.status_code, milliseconds)
        return response

    return middleware


def server_error(request: HttpRequest) -> HttpResponse:
    """For ``handler500``, which Django calls while it handles the exception."""
    error = sys.exception()
    if not is_outage(error):
        return defaults.server_error(request)
    cause = explain_outage(error)
    if request.path_info.startswith(("/api/", "/v1/")):
        response: HttpResponse = JsonResponse({"detail": str(cause), "code": cause.code}, status=503)
    else:  # rendered without the request, whose user is in the database
        response = HttpResponse(render_to_string("operations/unavailable.html", {"cause": cause}), status=503)
    response["Retry-After"] = "5"
    return response


def _readiness() -> JsonResponse:
    """With the workers or the broker down, it can still show pages and take work in."""
    try:
        ticking = Process.objects.ticking().exists()
    except Error:
        return JsonResponse({"status": "no database"}, status=503)
    return JsonResponse({"status": "ok", "workers": "ok" if ticking else "stalled"})
