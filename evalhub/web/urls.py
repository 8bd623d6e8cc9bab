from django.contrib.auth import views as auth
from django.urls import path, reverse_lazy

from evalhub.web import accounts, alerts, live, overview, schedules

site_urls = [
    path("", accounts.home, name="home"),
    path("healthz", accounts.health, name="health"),
    path("projects/", accounts.projects, name="projects"),
    path("join/<str:token>/", accounts.join, name="join"),
    path("sign-in/", auth.LoginView.as_view(template_name="accounts/sign_in.html"), name="sign_in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign_out"),
    path(
        "password/",
        auth.PasswordChangeView.as_view(template_name="accounts/password.html", success_url=reverse_lazy("home")),
        name="password",
    ),
]

project_urls = [
    *overview.urls,
    *schedules.urls,
    *live.urls,
    *alerts.urls,
    path("runs/", accounts.home, name="runs"),
    path("runs/<int:pk>/", accounts.home, name="run"),
    path("runs/results/<int:pk>/", accounts.home, name="result"),
    path("cases/", accounts.home, name="cases"),
    path("cases/<int:pk>/", accounts.home, name="case"),
    path("cases/<int:pk>/edit/", accounts.home, name="edit_case"),
    path("settings/", accounts.home, name="settings"),
    path("settings/rubric/", accounts.home, name="rubric_settings"),
    path("exports/<str:kind>.<str:format>", accounts.home, name="export"),
]
