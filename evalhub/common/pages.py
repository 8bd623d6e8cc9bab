"""What the pages of every app share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

from evalhub.core.messages import UserError

SETTING_KEY = re.compile(r"(?:rules\[\d+\]|dimensions\.[^.]{1,100})\.(?P<field>[a-z_]+)|\b[a-z_]+\.[a-z_]+")


@contextmanager
def user_errors_on(target: BaseForm | HttpRequest) -> Iterator[None]:
    """Shows a UserError as the form's error or, for a button with no form, at the top of the next page."""
    try:
        yield
    except UserError as error:
        if isinstance(target, BaseForm):
            target.add_error(None, _with_labels(str(error), target))
        else:
            messages.error(target, str(error))


def _with_labels(text: str, form: BaseForm) -> str:
    """An error names a setting by its key in the file, such as ``cost.currency`` or ``rules[2].tool``."""

    def label(key: re.Match[str]) -> str:
        name = key["field"] or key[0].replace(".", "__")
        return f"“{form[name].label}”" if name in form.fields else key[0]

    return SETTING_KEY.sub(label, text)


def posted(request: HttpRequest) -> QueryDict | None:
    """The data to bind a form to. ``request.POST or None`` would not bind a form whose boxes are all unticked."""
    return request.POST if request.method == "POST" else None


def site_url(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def redirect_to_next(request: HttpRequest, default: Any, *args: Any) -> HttpResponse:
    """Redirects to the request's ``next`` if that is a page of this site, and otherwise like ``redirect``."""
    page = request.POST.get("next") or request.GET.get("next", "")
    if page.startswith("/") and page.isprintable() and url_has_allowed_host_and_scheme(page, allowed_hosts=None):
        return redirect(page)
    return redirect(default, *args)


def page_of(request: HttpRequest, rows: Any, size: int = 50, *, count: int | None = None) -> Page:
    """Give the ``count`` if it is known, and the rows are not counted again."""
    paginator = Paginator(rows, size)
    if count is not None:
        vars(paginator)["count"] = count
    return paginator.get_page(request.GET.get("page"))
