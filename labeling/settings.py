"""These are Django's settings. What a user may set comes from the environment and is listed in docs/deployment.md."""

import gc
import os
from datetime import timedelta
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.conf import global_settings
from django.core.exceptions import ImproperlyConfigured

from labeling.home import DATABASE_FILE, data_folder, secret_key

# Rows come in batches of thousands. At its default threshold of 700, the garbage collector would keep rescanning them.
gc.set_threshold(50_000)

WEAKSUP_HOME = data_folder()
WEAKSUP_URL = os.environ.get("WEAKSUP_URL", "").rstrip("/")
WEAKSUP_PREDICTOR_URL = os.environ.get("WEAKSUP_PREDICTOR_URL", "")
WEAKSUP_LLM_URL, WEAKSUP_LLM_MODEL, WEAKSUP_LLM_KEY = (
    os.environ.get(f"WEAKSUP_LLM_{name}", "").strip() for name in ("URL", "MODEL", "KEY")
)
SECRET_KEY = os.environ.get("WEAKSUP_SECRET_KEY") or secret_key(WEAKSUP_HOME)

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if WEAKSUP_URL:
    _site_url = urlsplit(WEAKSUP_URL)
    if _site_url.scheme not in ("http", "https") or not _site_url.hostname or _site_url.path:
        raise ImproperlyConfigured(f"WEAKSUP_URL must look like https://ner.example.com, not {WEAKSUP_URL!r}.")
    ALLOWED_HOSTS.append(f"[{_site_url.hostname}]" if ":" in _site_url.hostname else _site_url.hostname)
    CSRF_TRUSTED_ORIGINS = [WEAKSUP_URL]
    if _site_url.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = True
        SECURE_HSTS_SECONDS = 365 * 24 * 3600
# W021: the domain's owner decides whether it joins the browsers' HSTS preload list.
SILENCED_SYSTEM_CHECKS = ["security.W021", "axes.W006"]
# Cookies ignore ports, so Django's own names would clash with other tools on localhost.
SESSION_COOKIE_NAME = "weaksup_session"
CSRF_COOKIE_NAME = "weaksup_csrf"

_database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": WEAKSUP_HOME / DATABASE_FILE}
if os.environ.get("DATABASE_URL"):
    try:
        _database = dict(dj_database_url.parse(os.environ["DATABASE_URL"]))
    except ValueError:
        raise ImproperlyConfigured("DATABASE_URL must look like postgresql://user:password@host/name.") from None
if _database["ENGINE"].endswith("sqlite3"):
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-64000",
    }
else:
    # A machine that loses power leaves its connections open. By default its locks would block jobs for two hours.
    _database["OPTIONS"] = {
        "options": "-c tcp_keepalives_idle=10 -c tcp_keepalives_interval=5 -c tcp_user_timeout=30000",
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
        "connect_timeout": 10,
        **_database.get("OPTIONS", {}),
    }
DATABASES = {"default": _database | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL", "")
EMBEDDED_BROKER = None if CELERY_BROKER_URL else WEAKSUP_HOME / "broker.sqlite3"

# These apps have pages under a project's address.
PROJECT_APPS = [
    "labeling.projects",
    "labeling.jobs",
    "labeling.corpus",
    "labeling.registry",
    "labeling.review",
    "labeling.proposals",
    "labeling.training",
    "labeling.serving",
    "labeling.mining",
    "labeling.datasets",
    "labeling.dashboard",
]
INSTALLED_APPS = [
    "labeling.common",
    *PROJECT_APPS,
    "labeling.api",
    "labeling.server",
    "labeling.demo",
    "axes",
    "django_htmx",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "labeling.server.health.probes",
    "django.middleware.security.SecurityMiddleware",
    "labeling.common.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "labeling.common.middleware.UserErrorMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "labeling.urls"
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "projects"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
# Lock out by username alone, despite axes.W006: behind a proxy, everyone has the same IP address.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "projects/locked.html"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

# A wheel has the templates and static files inside the package; a checkout has them at its root.
_package = Path(__file__).resolve().parent
_assets = _package / "assets" if (_package / "assets").is_dir() else _package.parent
# The API's docs page needs ninja's files. As an installed app, ninja would add 0.1 s to every command.
_ninja = Path(str(distribution("django-ninja").locate_file("ninja")))
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates", _ninja / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["labeling.common.templatetags.display", "labeling.projects.templatetags.spans"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.template.context_processors.i18n",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "labeling.projects.access.context",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static", _ninja / "static"]
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = WEAKSUP_HOME / "files"
FILE_UPLOAD_PERMISSIONS = 0o600
if _files_url := os.environ.get("WEAKSUP_FILES_URL"):
    _bucket = urlsplit(_files_url)
    if _bucket.scheme != "s3" or not _bucket.netloc or find_spec("storages") is None:
        raise ImproperlyConfigured("WEAKSUP_FILES_URL must look like s3://bucket/prefix, and needs weaksup[deploy].")
    _s3 = {"bucket_name": _bucket.netloc, "location": _bucket.path.strip("/"), "max_memory_size": 2**24}
    STORAGES = global_settings.STORAGES | {"default": {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": _s3}}

TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LANGUAGE_COOKIE_NAME = "weaksup_language"
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LOCALE_PATHS = [_package / "locale"]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        # It would announce the predictor's private port, which people take for the site's.
        "waitress": {"level": "WARNING"},
        "waitress.queue": {"level": "ERROR"},
        "labeling.jobs": {"level": "INFO"},
    },
}
