"""The REST API. The command line is one of its clients."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils import timezone
from django.utils.translation import gettext as _
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError
from ninja.renderers import JSONRenderer

from evalhub.api import cases, comparing, exports, project, report_page, reports, runs, traces
from evalhub.api.auth import ProjectKey
from evalhub.core.limits import MAX_JSON_REQUEST_BYTES, MB
from evalhub.core.messages import UserError
from feedback.api import router as feedback_router
from reviews.api import router as reviews_router
from reviews.side_by_side.api import router as side_by_side_router


class ReadableJSON(JSONRenderer):
    json_dumps_params = {"ensure_ascii": False}


api = NinjaAPI(
    title="EvalHub",
    version="1",
    description="Send `Authorization: Bearer KEY`. A key belongs to one project. Unknown figures are `null`.",
    auth=ProjectKey(),
    renderer=ReadableJSON(),
    docs=Swagger({"validatorUrl": None}),
    urls_namespace="api",
)
for router in (
    project.router,
    cases.router,
    runs.router,
    reports.router,
    comparing.router,
    report_page.router,
    traces.router,
    reviews_router,
    side_by_side_router,
    feedback_router,
    exports.router,
):
    api.add_router("", router)


@api.exception_handler(UserError)
def user_error(request: HttpRequest, error: UserError) -> HttpResponse:
    return api.create_response(request, {"detail": str(error), "code": error.message.code}, status=400)


@api.exception_handler(HttpError)
def http_error(request: HttpRequest, error: HttpError) -> HttpResponse:
    response = api.create_response(request, {"detail": str(error)}, status=error.status_code)
    if error.status_code == 429:
        response["Retry-After"] = 60 - timezone.now().second
    return response


@api.exception_handler(RequestDataTooBig)
def too_large(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    detail = _("A JSON request can be at most %(megabytes)s MB. Upload a file, or send fewer rows in each request.")
    return api.create_response(request, {"detail": detail % {"megabytes": MAX_JSON_REQUEST_BYTES // MB}}, status=413)


def api_urls() -> Any:
    """Endpoints need an API key and no sign-in. The API docs need a sign-in, like any page."""
    patterns, *namespaces = api.urls
    for pattern in patterns:
        if isinstance(pattern, URLPattern) and not str(pattern.name).startswith("openapi"):
            login_not_required(pattern.callback)
    return patterns, *namespaces
