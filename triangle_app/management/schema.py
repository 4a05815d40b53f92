"""Bringing the database up to date before a command uses it."""

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from evaluation.errors import Refusal
from triangle_app.database import exclusively, file_lock
from triangle_app.storage import check_storage


def ensure_migrated() -> None:
    """Costs two small queries when there is nothing to do, where Django's own check loads every migration."""
    check_storage()
    if _is_current():
        return
    with exclusively("migrate"):
        if not _is_current():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _is_current() -> bool:
    shipped = {path.stem for path in (settings.PACKAGE / "migrations").glob("0*.py")}
    with file_lock("connect"):  # Switching a new SQLite file to WAL fails, without waiting, if two try at once.
        connection.ensure_connection()
    recorder = MigrationRecorder(connection)
    if not recorder.has_table():
        return False
    applied = set(recorder.migration_qs.values_list("app", "name"))
    ours = {name for app, name in applied if app == "triangle_app"}
    if ours - shipped:
        raise Refusal("This database was written by a newer Triangle. Upgrade Triangle to open it.")
    return ours == shipped and {"sessions", "axes"} <= {app for app, _ in applied}
