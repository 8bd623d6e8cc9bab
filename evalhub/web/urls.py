from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.urls import path, reverse_lazy
from django.views.i18n import set_language

from evalhub.web import (
    accounts,
    alerts,
    cases,
    compare,
    exports,
    live,
    operations,
    overview,
    results,
    runs,
    schedules,
    settings,
    sso,
    upkeep,
)

site_urls = [
    *operations.urls,
    path("", accounts.home, name="home"),
    path("projects/", accounts.projects, name="projects"),
    path("join/<str:token>/", accounts.join, name="join"),
    path("sign-in/", auth.LoginView.as_view(template_name="accounts/sign_in.html"), name="sign_in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign_out"),
    path(
        "password/",
        auth.PasswordChangeView.as_view(template_name="accounts/password.html", success_url=reverse_lazy("home")),
        name="password",
    ),
    path(
        "password/<uidb64>/<token>/",
        auth.PasswordResetConfirmView.as_view(
            template_name="accounts/password.html",
            success_url=reverse_lazy("home"),
            post_reset_login=True,
            post_reset_login_backend="django.contrib.auth.backends.ModelBackend",
        ),
        name="reset_password",
    ),
    path("language/", login_not_required(set_language), name="set_language"),
    *sso.urls,
]

project_urls = [
    *overview.urls,
    *runs.urls,
    *results.urls,
    *compare.urls,
    *schedules.urls,
    *cases.urls,
    *live.urls,
    *alerts.urls,
    *settings.urls,
    *upkeep.urls,
    *exports.urls,
]
