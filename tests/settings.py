"""The product's settings, cut off from the developer's own installation."""

import atexit
import os
import shutil
import tempfile

os.environ["TRIANGLE_HOME"] = tempfile.mkdtemp(prefix="triangle-test-")
atexit.register(shutil.rmtree, os.environ["TRIANGLE_HOME"], ignore_errors=True)
for name in ("DATABASE_URL", "CELERY_BROKER_URL", "TRIANGLE_URL", "EMAIL_URL", "TRIANGLE_S3_BUCKET"):
    os.environ.pop(name, None)

if os.environ.get("TRIANGLE_TEST_POSTGRES"):
    from tests.support.services import Postgres

    postgres = Postgres()
    atexit.register(postgres.remove)
    os.environ["DATABASE_URL"] = postgres.new_database()

from triangle_app.settings import *  # noqa: E402, F403
from triangle_app.settings import DATABASES, TRIANGLE_HOME  # noqa: E402

os.environ.pop("DATABASE_URL", None)
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, so that tests with threads meet the locking that users meet.
    DATABASES["default"]["TEST"] = {"NAME": TRIANGLE_HOME / "test.sqlite3"}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
MAIL_IS_SET_UP = True
