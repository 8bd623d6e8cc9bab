from django.contrib.auth import views as auth
from django.urls import path, reverse_lazy

from evalhub.web import accounts, alerts, cases, compare, exports, live, overview, results, runs, schedules, settings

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
    url for pages in (overview, runs, results, compare, schedules, cases, live, alerts, settings, exports) for url in pages.urls
]
