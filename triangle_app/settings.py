"""Django settings. Everything that an operator may change comes from the environment; see docs/deploying.md."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from csp.constants import NONE, SELF

from triangle_app import environment

env = environ.Env()

PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

TRIANGLE_HOME = environment.open_home()
SECRET_KEY = env.str("TRIANGLE_SECRET_KEY", "") or environment.secret_key(TRIANGLE_HOME)
DEBUG = False

TRIANGLE_URL = environment.read(
    "TRIANGLE_URL", environment.site_address, "an address without a path, such as https://study.example.org", ""
)
_address = urlsplit(TRIANGLE_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("TRIANGLE_EXTRA_HOSTS", default=[])]
if _address.hostname:
    ALLOWED_HOSTS.append(f"[{_address.hostname}]" if ":" in _address.hostname else _address.hostname)
    CSRF_TRUSTED_ORIGINS = [TRIANGLE_URL]
if _address.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# An evaluator's link is their key, so no path ever travels in a Referer header.
SECURE_REFERRER_POLICY = "strict-origin"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

INSTALLED_APPS = [
    "triangle_app",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django.forms",
    "django_htmx",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "triangle_app.api.express.ExpressMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "csp.middleware.CSPMiddleware",
    "triangle_app.web.middleware.GuardMiddleware",
    "triangle_app.accounts.submissions.SubmitOnceMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "triangle_app.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "triangle_app.templatetags.triangle",
            ],
        },
    }
]
FORM_RENDERER = "triangle_app.web.forms.Renderer"
STATIC_URL = "/static/"
# Ninja ships Swagger UI. Listing it as an app would load it in every process.
STATICFILES_DIRS = [ASSETS / "static", Path(find_spec("ninja").origin).with_name("static")]  # type: ignore[union-attr, arg-type]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600

_embedded = {"ENGINE": "django.db.backends.sqlite3", "NAME": TRIANGLE_HOME / "triangle.sqlite3"}
DATABASES: dict[str, dict[str, Any]] = {
    "default": environment.read(
        "DATABASE_URL", environment.database, "like postgres://USER:PASSWORD@HOST/NAME", _embedded
    )
}
DATABASES["default"]["CONN_MAX_AGE"] = 600
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # FULL makes an acknowledged answer survive a power cut.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=67108864;"
        "PRAGMA secure_delete=ON",  # What is erased must not stay in the file's free pages.
    }
else:
    DATABASES["default"] |= {"ENGINE": "triangle_app.postgres", "CONN_HEALTH_CHECKS": True}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

MEDIA_ROOT = TRIANGLE_HOME / "files"
FILE_UPLOAD_PERMISSIONS = 0o600
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if bucket := env.str("TRIANGLE_S3_BUCKET", ""):
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {"bucket_name": bucket, "endpoint_url": env.str("TRIANGLE_S3_ENDPOINT", "") or None},
    }
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = 5000
MAX_REQUEST_BYTES = 4 * 2**30
# Counted per link and per web process, never per address: a newsroom shares one.
LINK_REQUESTS_PER_MINUTE = environment.count("TRIANGLE_LINK_RATE", 3000)
TOKEN_REQUESTS_PER_MINUTE = environment.count("TRIANGLE_TOKEN_RATE", 300_000)

CELERY_BROKER_URL = environment.with_password_quoted(env.str("CELERY_BROKER_URL", ""))
LONG_JOBS_AT_ONCE = environment.count("TRIANGLE_LONG_JOBS", 2)
FEEDS_MAY_BE_PRIVATE = env.bool("TRIANGLE_PRIVATE_FEEDS", False)

AUTH_USER_MODEL = "triangle_app.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"
AXES_FAILURE_LIMIT = "triangle_app.accounts.lockout.tries_allowed"
AXES_CLIENT_IP_CALLABLE = "triangle_app.accounts.lockout.client_address"
AXES_COOLOFF_TIME = 0.25
# With the name in the key, one person's typing does not lock out everybody behind the same address.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
AXES_VERBOSE = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
CSRF_FAILURE_VIEW = "triangle_app.web.errors.csrf_failure"

_mail: dict[str, Any] = environment.read("EMAIL_URL", environment.mail, "like smtp+tls://USER:PASSWORD@HOST:587", {})
MAIL_IS_SET_UP = bool(_mail)
vars().update(_mail)
EMAIL_TIMEOUT = 30
DEFAULT_FROM_EMAIL = env.str("DEFAULT_FROM_EMAIL", "") or f"triangle@{_address.hostname or 'localhost'}"

USE_I18N = False
TIME_ZONE = environment.read("TRIANGLE_TIME_ZONE", environment.time_zone, "a name such as Europe/London", "UTC")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "triangle_app.web.logs.RedactingFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "gensim": {"level": "ERROR"},
    },
}
