"""One zip that holds a whole installation, whichever database it ran on. docs/deploying.md gives the format."""

import base64
import json
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import orjson
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import IntegrityError, connection, models, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import F
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.corpora.models import Corpus
from triangle_app.database import exclusively, insert_rows, interactive_transaction
from triangle_app.jobs.models import Job
from triangle_app.storage import UPLOADS, delete_stored, stored_keys
from triangle_app.studies.models import Study

FORMAT = 1
APP = "triangle_app"
# These describe running processes, which a backup does not bring back.
NOT_CARRIED = {"job", "worker", "submission"}

Table = type[models.Model]


def write_backup(target: IO[bytes], progress: Progress = quietly) -> dict[str, int]:
    """Safe while serving: every table is read as of one moment, and stored files never change."""
    counts: dict[str, int] = {}
    keys = set(stored_keys())
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, _one_moment():
        keys = {key for key in keys | set(stored_keys()) if not key.startswith(f"{UPLOADS}/")}
        for done, key in enumerate(sorted(keys)):
            progress("Saving files", done, len(keys))
            _copy_file(key, archive)
        tables = _carried(apps)
        for done, table in enumerate(tables):
            progress("Saving tables", done, len(tables))
            counts[table._meta.label_lower] = _write_table(table, archive)
        manifest = {"format": FORMAT, "migration": _latest_migration(), "made_at": timezone.now().isoformat()}
        archive.writestr("manifest.json", json.dumps(manifest | {"rows": counts, "files": sorted(keys)}, indent=1))
    return {"rows": sum(counts.values()), "files": len(keys)}


def restore_backup(path: Path, progress: Progress = quietly) -> dict[str, int]:
    """All or nothing, into an installation without corpora. Its accounts give way to the backup's."""
    try:
        with exclusively("restore"), zipfile.ZipFile(path) as archive:
            _require_empty()
            manifest = json.loads(archive.read("manifest.json"))
            with _schema_as_of(manifest) as tables, _files_restored(archive, manifest["files"], progress):
                _load_tables(archive, tables, manifest["rows"], progress)
    except Refusal:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, IntegrityError) as error:
        raise Refusal(
            "That file is damaged or is not a Triangle backup, so nothing was restored. Use another."
        ) from error
    return {"rows": sum(manifest["rows"].values()), "files": len(manifest["files"])}


def _require_empty() -> None:
    if Corpus.objects.filter(version__gt=0).exists():
        raise Refusal(
            "This installation already holds data. Restore into an empty one: a new TRIANGLE_HOME or database."
        )


def _carried(registry: Any) -> list[Table]:
    tables = registry.get_app_config(APP).get_models(include_auto_created=True)
    return [table for table in tables if table._meta.model_name not in NOT_CARRIED and table._meta.managed]


def _latest_migration() -> str:
    return MigrationLoader(None).graph.leaf_nodes(APP)[0][1]


@contextmanager
def _one_moment() -> Iterator[None]:
    """A reading transaction. Django's own would take SQLite's write lock, and keep evaluators waiting."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            Corpus.objects.exists()  # The first read fixes the moment.
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")
        try:
            Corpus.objects.exists()
            yield
        finally:
            cursor.execute("ROLLBACK")


def _copy_file(key: str, archive: zipfile.ZipFile) -> None:
    # Stored as they are: deflating floating-point numbers takes long and saves little.
    try:
        with (
            default_storage.open(key) as source,
            archive.open(zipfile.ZipInfo(f"files/{key}"), "w", force_zip64=True) as copy,
        ):
            shutil.copyfileobj(source, copy)
    except FileNotFoundError:
        raise Refusal("A model was deleted while the backup was being made, so there is none. Run it again.") from None


def _write_table(table: Table, archive: zipfile.ZipFile) -> int:
    columns, count = [field.name for field in table._meta.concrete_fields], 0
    with archive.open(f"tables/{table._meta.label_lower}.jsonl", "w", force_zip64=True) as member:
        member.write(orjson.dumps(columns, option=orjson.OPT_APPEND_NEWLINE))
        for row in table._base_manager.order_by("pk").values_list(*columns).iterator(500):
            member.write(orjson.dumps(row, default=_base64, option=orjson.OPT_APPEND_NEWLINE))
            count += 1
    return count


def _base64(binary: bytes | memoryview) -> str:
    return base64.b64encode(binary).decode()


@contextmanager
def _schema_as_of(manifest: dict[str, Any]) -> Iterator[list[Table]]:
    """An older backup is loaded into the tables that it was made from, and then migrated like any old database."""
    loader, node = MigrationLoader(None), (APP, manifest["migration"])
    if manifest["format"] > FORMAT or node not in loader.graph.nodes:
        raise Refusal("This backup was made by a newer Triangle. Upgrade Triangle to restore it.")
    if manifest["migration"] == _latest_migration():
        yield _carried(apps)
        return
    call_command("migrate", *node, verbosity=0, skip_checks=True)
    try:
        yield _carried(loader.project_state(node).apps)
    finally:
        call_command("migrate", verbosity=0, skip_checks=True)


@contextmanager
def _files_restored(archive: zipfile.ZipFile, keys: list[str], progress: Progress) -> Iterator[None]:
    if any(key.startswith("/") or ".." in key.split("/") for key in keys):
        raise ValueError("a file outside the storage")
    try:
        for done, key in enumerate(keys):
            progress("Restoring files", done, len(keys))
            delete_stored(key)
            with archive.open(f"files/{key}") as source:
                default_storage.save(key, File(source))
        yield
    except BaseException:
        for key in keys:
            delete_stored(key)
        raise


def _load_tables(archive: zipfile.ZipFile, tables: list[Table], counts: dict[str, int], progress: Progress) -> None:
    progress("Restoring tables", 0, 0)
    with interactive_transaction(), connection.cursor() as cursor:
        _require_empty()
        Session.objects.all().delete()
        Job.objects.update(owner=None)
        for table in tables:
            table._base_manager.all()._raw_delete(connection.alias)
            with archive.open(f"tables/{table._meta.label_lower}.jsonl") as member:
                columns = orjson.loads(member.readline())
                readers = [_reader(table._meta.get_field(column)) for column in columns]
                rows = (
                    [
                        value if read is None or value is None else read(value)
                        for read, value in zip(readers, orjson.loads(line), strict=True)
                    ]
                    for line in member
                )
                insert_rows(table, columns, rows, size=500)
            if table._base_manager.count() != counts[table._meta.label_lower]:
                raise ValueError("rows are missing")
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)
        # Running servers remember studies by their edition, and may have seen these numbers before.
        Study.objects.update(edition=F("edition") + secrets.randbelow(2**20) + 2**10)
        # This transaction has held back every heartbeat, and no job should be taken for dead because of it.
        Job.objects.filter(state=Job.State.RUNNING).update(heartbeat_at=timezone.now())


def _reader(field: Any) -> Callable[[Any], Any] | None:
    """What turns a value of the backup into one for this database, where they differ."""
    if isinstance(field, models.DateTimeField):
        return lambda text: connection.ops.adapt_datetimefield_value(datetime.fromisoformat(text))
    if isinstance(field, models.BinaryField):
        return base64.b64decode
    return json.dumps if isinstance(field, models.JSONField) else None
