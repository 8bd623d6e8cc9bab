"""What happens around every request: sign-in, the content policy, health checks, the request log and outages."""

import logging
import sys
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.db import Error
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme
from django.views import defaults
from django_htmx.http import HttpResponseClientRefresh

from evalhub.common.outages import explain_outage, is_outage
from evalhub.models.operations import Process

Handler = Callable[[HttpRequest], HttpResponseBase]

POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

logger = logging.getLogger("evalhub.requests")


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Every page is closed unless it says otherwise."""

    def handle_no_permission(self, request: Any, view_func: Any) -> Any:
        if request.htmx:  # or the sign-in page would be swapped into the middle of this one
            return HttpResponseClientRefresh()
        if request.method == "POST":
            return redirect_to_login(_form_page(request))
        return super().handle_no_permission(request, view_func)


def form_expired(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in again, in any tab, makes the CSRF token of every open page invalid."""
    return render(request, "403_csrf.html", {"form_page": _form_page(request)}, status=403)


def _form_page(request: HttpRequest) -> str:
    """The page that held the form, where ``forms.js`` restores what was typed. Its action may answer no GET."""
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, {request.get_host()}):
        return request.get_full_path()
    page = urlsplit(referrer)
    return f"/{page.path.lstrip('/')}?{page.query}".removesuffix("?")


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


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
