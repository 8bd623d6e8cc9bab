"""A form that is sent twice acts once.

Django masks the CSRF token anew for each page that it renders. So a POST with the same token and the same content is
the same press of a button, come again by a double click or a reload, and no form needs a field of its own.
"""

import hashlib
import json
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from evalhub.common.pages import redirect_to_next
from evalhub.models.operations import Submission

LONGEST_WAIT = 60  # seconds for the first request to finish
POLL_INTERVAL = 0.1


def acted(response: HttpResponse, page: str) -> HttpResponse:
    """For a view that acts and then shows a result, such as a secret, in place of a redirect.

    The result is not stored. A repeat of the request is sent to ``page``.
    """
    response["Content-Location"] = page
    return response


class SubmitOnceMiddleware(MiddlewareMixin):
    """A request has acted if it ends in a redirect with no error message. Any other may be sent again."""

    def process_view(self, request: Any, view: Callable[..., Any], *_arguments: Any) -> HttpResponse | None:
        is_form = request.method == "POST" and not getattr(view, "csrf_exempt", False)
        if not (is_form and request.user.is_authenticated and "csrfmiddlewaretoken" in request.POST):
            return None
        # Signing in changes the CSRF secret, so no page outlives its session.
        Submission.objects.filter(sent_at__lt=timezone.now() - timedelta(seconds=settings.SESSION_COOKIE_AGE)).delete()
        key, deadline = _key_of(request), time.monotonic() + LONGEST_WAIT
        while True:
            submission, is_first = Submission.objects.get_or_create(key=key)
            if is_first:
                request.submission = submission
                return None
            if submission.led_to or time.monotonic() > deadline:
                messages.info(request, _("This form was already submitted, so it was not submitted again."))
                return redirect_to_next(request, submission.led_to or "home")
            time.sleep(POLL_INTERVAL)

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if submission := getattr(request, "submission", None):
            page = response.get("Location") or response.get("Content-Location")
            # A browser drops the first reply to a double click, and with it a cookie such as the language.
            if page and not response.cookies and not _was_refused(request):
                submission.led_to = urlsplit(page).path or request.path  # a query can hold users' words
                submission.save()
            else:
                submission.delete()
        return response


def _key_of(request: HttpRequest) -> str:
    """Keyed, because a form can hold a password."""
    files = []
    for name in request.FILES:
        for upload in request.FILES.getlist(name):
            files.append([name, upload.name, hashlib.file_digest(upload, "sha256").hexdigest()])
            upload.seek(0)
    sent = [request.get_full_path(), sorted(request.POST.lists()), files]
    return salted_hmac(__name__, json.dumps(sent), algorithm="sha256").hexdigest()


def _was_refused(request: Any) -> bool:
    # Reading the messages in the public way would mark them as shown.
    return any(message.level == messages.ERROR for message in request._messages._queued_messages)
