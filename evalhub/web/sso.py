"""Signing in through OpenID Connect. The provider says who someone is; only an invitation lets them in."""

import logging
import re
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from evalhub.common.names import first_free
from evalhub.common.pages import user_errors_on
from evalhub.core.messages import UserError
from evalhub.models import Project, User
from evalhub.projects import members
from evalhub.web.accounts import sign_in
from reviews.importing import unclaimed_account

logger = logging.getLogger(__name__)


@login_not_required
def start(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    request.session["invitation"] = request.GET.get("invitation", "")
    with user_errors_on(request):
        callback = request.build_absolute_uri(reverse("sso_return"))
        return cast(HttpResponse, _asking(lambda: provider.authorize_redirect(request, callback)))
    return redirect("sign_in")


@login_not_required
def finish(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    with user_errors_on(request):
        claims = _asking(lambda: provider.authorize_access_token(request)["userinfo"])
        sign_in(request, _account(request, claims))
        return redirect("home")
    return redirect("home" if request.user.is_authenticated else "sign_in")


def _provider() -> Any:
    if not settings.OIDC_ISSUER:
        raise Http404
    from authlib.integrations.django_client import OAuth  # most servers never need it

    return OAuth().register(
        "sso",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        server_metadata_url=f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid profile email", "code_challenge_method": "S256", "default_timeout": 10},
    )


def _asking(call: Any) -> Any:
    try:
        return call()
    except Exception as error:  # authlib, joserfc and requests each raise their own
        logger.warning("Single sign-on failed: %s: %s", type(error).__name__, error)
        raise UserError("account.sso_failed") from None


def _account(request: HttpRequest, claims: dict[str, Any]) -> User:
    """By issuer and subject alone. A name or an e-mail address can be claimed by someone else."""
    subject = f"{claims['iss']} {claims['sub']}"
    known = User.objects.filter(sso_subject=subject).first()
    if isinstance(user := request.user, User):
        if known and known != user:
            raise UserError("account.sso_taken")
        user.sso_subject = subject
        user.save(update_fields=["sso_subject"])
        messages.success(request, _("You can now sign in with single sign-on."))
        return user
    if invitation := members.find_invitation(request.session.pop("invitation", "")):
        known = known or _new_user(subject, claims, invitation.project)
        members.accept_invitation(invitation, known)
    if known is None or not known.is_active:
        raise UserError("account.sso_unknown")
    return known


def _new_user(subject: str, claims: dict[str, Any], project: Project | None) -> User:
    stem = re.sub(r"[^\w.@+-]", "", str(claims.get("preferred_username") or claims.get("email") or ""))[:140] or "user"
    user = unclaimed_account(project, stem) or User(username=first_free(stem, User.objects.all(), "username"))
    user.sso_subject = subject
    user.set_unusable_password()
    return user
