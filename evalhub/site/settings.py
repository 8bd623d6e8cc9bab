import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import django_stubs_ext

from evalhub.core.limits import MAX_JSON_REQUEST_BYTES
from evalhub.site.home import database_file, home_folder, secret_key

django_stubs_ext.monkeypatch()

HOME = home_folder()
PACKAGE = Path(__file__).resolve().parent.parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent  # a wheel, or a checkout
DEMO = False

SECRET_KEY = secret_key(HOME)
PUBLIC_URL = os.environ.get("EVALHUB_PUBLIC_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = ["^api/", "^v1/traces"]  # exporters take a redirect for a success
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]  # the host's subdomains may belong to other services
CSRF_FAILURE_VIEW = "evalhub.web.middleware.form_expired"
SESSION_COOKIE_NAME = "evalhub_session"

INSTALLED_APPS = [
    "evalhub",
    "reviews",
    "feedback",
    "axes",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "ninja",  # so that the API docs are served from here, not from a CDN
]
MIDDLEWARE = [
    "evalhub.web.middleware.probes",
    "evalhub.web.middleware.request_log",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "evalhub.common.priority.PriorityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "evalhub.web.middleware.SignInRequiredMiddleware",
    "evalhub.web.middleware.content_security_policy",
    "evalhub.common.submissions.SubmitOnceMiddleware",
    "evalhub.common.audit_log.actor_middleware",
    "reviews.blindness.result_view_middleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "evalhub.site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.i18n", "django.templatetags.static", "evalhub.web.filters"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "evalhub.web.navigation.context",
            ],
        },
    }
]
FORM_RENDERER = "evalhub.common.form_fields.FormRenderer"

DATABASES: dict[str, Any] = {
    "default": dj_database_url.parse(os.environ["DATABASE_URL"])
    if os.environ.get("DATABASE_URL")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": database_file(HOME)}
}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Without IMMEDIATE, a transaction that reads and then writes fails at once instead of waiting its turn.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # The last three reduce disk use in a large import, and keep each commit as durable as before.
        "init_command": "PRAGMA journal_mode=WAL; "
        "PRAGMA cache_size=-16000; PRAGMA temp_store=MEMORY; PRAGMA wal_autocheckpoint=10000",
    }
else:
    DATABASES["default"] |= {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
    # So that a database whose host has vanished is an error within seconds, and not a wait without end.
    patience = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 20_000}
    DATABASES["default"]["OPTIONS"] = patience | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
LAST_RATING_FILE = HOME / "last-rating"  # see evalhub.common.priority
CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
    # Not in the database, which the work that reports here keeps busy.
    "progress": {"BACKEND": "django.core.cache.backends.filebased.FileBasedCache", "LOCATION": HOME / "progress"},
}

BROKER_URL = os.environ.get("REDIS_URL") or "memory://localhost/"

EMAIL_HOST = os.environ.get("EVALHUB_SMTP_HOST", "")  # with none, no mail is sent
EMAIL_PORT = os.environ.get("EVALHUB_SMTP_PORT") or "587"
EMAIL_HOST_USER = os.environ.get("EVALHUB_SMTP_USER", "")
EMAIL_HOST_PASSWORD = os.environ.get("EVALHUB_SMTP_PASSWORD", "")
EMAIL_USE_SSL = EMAIL_PORT == "465"
EMAIL_USE_TLS = not EMAIL_USE_SSL and os.environ.get("EVALHUB_SMTP_TLS") != "off"
DEFAULT_FROM_EMAIL = os.environ.get("EVALHUB_MAIL_FROM") or EMAIL_HOST_USER

AUTH_USER_MODEL = "evalhub.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ["UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword"]
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # never the address alone: behind a proxy, everyone shares it
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = False
PASSWORD_RESET_TIMEOUT = 24 * 3600
OIDC_ISSUER = os.environ.get("EVALHUB_OIDC_ISSUER", "")
OIDC_CLIENT_ID = os.environ.get("EVALHUB_OIDC_CLIENT_ID", "")
OIDC_CLIENT_SECRET = os.environ.get("EVALHUB_OIDC_CLIENT_SECRET", "")
LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "sign_in"

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LANGUAGE_COOKIE_AGE = 10 * 365 * 24 * 3600
LOCALE_PATHS = [ASSETS / "locale"]
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # so that there is no collectstatic step
MEDIA_ROOT = HOME / "uploads"  # never served
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_JSON_REQUEST_BYTES
DATA_UPLOAD_MAX_NUMBER_FILES = 100

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "evalhub.site.logs.DiscreetFormatter"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain"},
        "memory": {"class": "evalhub.site.logs.ErrorMemory", "level": "ERROR"},
    },
    "root": {"handlers": ["stderr", "memory"], "level": "WARNING"},
    "loggers": {
        "evalhub": {"level": os.environ.get("EVALHUB_LOG_LEVEL", "").upper() or "WARNING"},
        "django": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        # These log each request's address, which for a webhook is the secret.
        "httpx2": {"level": "WARNING"},
        "httpcore2": {"level": "WARNING"},
    },
}
