from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRefresh

Handler = Callable[[HttpRequest], HttpResponseBase]

POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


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
