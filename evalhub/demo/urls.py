"""The site, and sign-in links. Only the demo has these."""

from django.contrib.auth.decorators import login_not_required
from django.core.signing import BadSignature, Signer
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse

from evalhub.models import User
from evalhub.site.urls import urlpatterns as site_urls
from evalhub.web import accounts

SIGNER = Signer(sep="/", salt="demo")


def sign_in_path(user: User) -> str:
    return reverse("demo_sign_in", args=[SIGNER.sign(user.username)])


@login_not_required
def sign_in(request: HttpRequest, token: str) -> HttpResponse:
    try:
        accounts.sign_in(request, get_object_or_404(User, username=SIGNER.unsign(token)))
    except BadSignature:
        raise Http404 from None
    return redirect("home")


urlpatterns = [path("demo/<path:token>", sign_in, name="demo_sign_in"), *site_urls]
