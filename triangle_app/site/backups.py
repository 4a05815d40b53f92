"""One zip that holds a whole installation, whichever database it ran on. docs/deploying.md gives the format."""

import base64
import io
import json
import secrets
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import orjson
from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.exceptions import FieldDoesNotExist
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import IntegrityError, connection, models, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import F
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.corpora import search_index
from triangle_app.corpora.models import Corpus
from triangle_app.database import exclusively, insert_rows, interactive_transaction, table_name, widen_cache
from triangle_app.feeds.models import Feed
from triangle_app.jobs.commit import committing
from triangle_app.jobs.models import Job
from triangle_app.jobs.processes import start_module
from triangle_app.scoring.models import ScoreReport
from triangle_app.storage import delete_stored, is_lasting, lasting_keys
from triangle_app.studies.models import Study
from triangle_app.tokens.models import Token

FORMAT = 1
APP = "triangle_app"
# These describe running processes and open browsers, which a backup does not bring back.
NOT_CARRIED = {"job", "worker", "submission"}
ROWS_AT_ONCE = 500
BYTES_AT_ONCE = 2**22
# What reading a damaged backup raises, and the exit status by which the process that upgrades one reports it.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, IntegrityError, FieldDoesNotExist)
DAMAGED_STATUS = 65


def write_backup(target: IO[bytes], progress: Progress = quietly) -> dict[str, int]:
    """Safe while serving: every table is read from one snapshot, and stored files never change."""
    counts: dict[str, int] = {}
    keys = lasting_keys()
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, _snapshot():
        keys |= lasting_keys()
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
    """All or nothing, into an installation that holds only accounts. Those give way to the backup's."""
    try:
        with exclusively("restore"):
            _require_empty()
            with _in_todays_schema(path, progress) as archive:
                manifest = read_manifest(archive)
                with files_restored(archive, manifest["files"], progress):
                    progress("Restoring tables", 0, 0)
                    _replace_tables(archive, manifest["rows"])
    except Refusal:
        raise
    except DAMAGE as error:
        raise Refusal(
            "That file is damaged or is not a Triangle backup, so nothing was restored. Use another."
        ) from error
    return {"rows": sum(manifest["rows"].values()), "files": len(manifest["files"])}


def work_held() -> list[str]:
    """The kinds of work that a restore would erase here. Models, studies and rules all rest on a corpus."""
    kinds: dict[str, models.QuerySet[Any]] = {
        "corpora": Corpus.objects.filter(version__gt=0),
        "feeds": Feed.objects.all(),
        "scored files": ScoreReport.objects.all(),
        "API tokens": Token.objects.all(),
    }
    return [kind for kind, rows in kinds.items() if rows.exists()]


def _require_empty() -> None:
    if held := work_held():
        raise Refusal(
            f"This installation already holds data ({', '.join(held)}), which a restore would erase. "
            "Delete it first, or restore into a new TRIANGLE_HOME or database."
        )


def read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    manifest = json.loads(archive.read("manifest.json"))
    if manifest["format"] > FORMAT or (APP, manifest["migration"]) not in MigrationLoader(None).graph.nodes:
        raise Refusal("This backup was made by a newer Triangle. Upgrade Triangle to restore it.")
    # The first release backed up whatever else was in its bucket.
    return manifest | {"files": list(filter(is_lasting, manifest["files"]))}


def _carried(registry: Any) -> list[type[models.Model]]:
    tables = registry.get_app_config(APP).get_models(include_auto_created=True)
    return [table for table in tables if table._meta.model_name not in NOT_CARRIED and table._meta.managed]


def _latest_migration() -> str:
    return MigrationLoader(None).graph.leaf_nodes(APP)[0][1]


@contextmanager
def _snapshot() -> Iterator[None]:
    """A reading transaction. Django's own would take SQLite's write lock, and keep evaluators waiting."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            Corpus.objects.exists()  # The first read fixes the snapshot.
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


def _write_table(table: type[models.Model], archive: zipfile.ZipFile) -> int:
    columns, count = [field.name for field in table._meta.concrete_fields], 0
    with archive.open(f"tables/{table._meta.label_lower}.jsonl", "w", force_zip64=True) as member:
        member.write(orjson.dumps(columns, option=orjson.OPT_APPEND_NEWLINE))
        rows, key = table._base_manager.order_by("pk").values_list(*columns), columns.index(table._meta.pk.name)
        # By key, since behind a pooler an iterator holds the whole table in memory.
        batch = list(rows[:ROWS_AT_ONCE])
        while batch:
            member.write(
                b"".join(orjson.dumps(row, default=_base64, option=orjson.OPT_APPEND_NEWLINE) for row in batch)
            )
            count += len(batch)
            batch = list(rows.filter(pk__gt=batch[-1][key])[:ROWS_AT_ONCE])
    return count


def _base64(binary: bytes | memoryview) -> str:
    return base64.b64encode(binary).decode()


@contextmanager
def _in_todays_schema(path: Path, progress: Progress) -> Iterator[zipfile.ZipFile]:
    with zipfile.ZipFile(path) as archive:
        if read_manifest(archive)["migration"] == _latest_migration():
            yield archive
            return
    progress("Upgrading the backup", 0, 0)
    with tempfile.TemporaryDirectory(dir=settings.TRIANGLE_HOME, prefix=".backup-") as scratch:
        upgraded = Path(scratch) / "upgraded.zip"
        apart = {"TRIANGLE_HOME": scratch, "DATABASE_URL": "", "TRIANGLE_S3_BUCKET": "", "CELERY_BROKER_URL": ""}
        apart["DJANGO_SETTINGS_MODULE"] = "triangle_app.settings"
        with start_module("triangle_app.site.upgrading", str(path), str(upgraded), environment=apart) as process:
            if process.wait() == DAMAGED_STATUS:
                raise ValueError("it does not fit its own schema")
        if process.returncode:
            raise Refusal(
                "The backup could not be upgraded, so nothing was restored. The log has the cause. "
                "Upgrading needs free disk space for two unpacked copies."
            )
        with zipfile.ZipFile(upgraded) as archive:
            yield archive


@contextmanager
def files_restored(archive: zipfile.ZipFile, keys: list[str], progress: Progress = quietly) -> Iterator[None]:
    """A file that is already there stays, even on failure: the bucket may be the backed-up installation's own."""
    written = []
    try:
        for done, key in enumerate(keys):
            progress("Restoring files", done, len(keys))
            member = archive.getinfo(f"files/{key}")
            if not default_storage.exists(key) or default_storage.size(key) < member.file_size:
                written.append(key)
                delete_stored(key)  # What a restore that was killed left of it.
                with archive.open(member) as source:
                    default_storage.save(key, File(source))
        yield
    except BaseException:
        for key in written:
            delete_stored(key)
        raise


def _replace_tables(archive: zipfile.ZipFile, counts: dict[str, int]) -> None:
    widen_cache()
    with interactive_transaction(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":  # As on SQLite, nothing may be added between the check and the deletion.
            cursor.execute(f"LOCK TABLE {', '.join(map(table_name, _carried(apps)))} IN EXCLUSIVE MODE")
        _require_empty()
        load_tables(archive, apps, counts)
        search_index.clear()
        # Running servers remember studies by their edition, and may have seen these numbers before.
        Study.objects.update(edition=F("edition") + secrets.randbelow(2**20) + 2**10)
        with committing():
            Session.objects.all().delete()
            Job.objects.update(owner=None)
            # This transaction has held back every heartbeat, and no job should be taken for dead because of it.
            Job.objects.filter(state=Job.State.RUNNING).update(heartbeat_at=timezone.now())


def load_tables(archive: zipfile.ZipFile, registry: Any, counts: dict[str, int]) -> None:
    """Replace the rows of the tables that this registry of models describes. Call it in a transaction."""
    tables = _carried(registry)
    with connection.cursor() as cursor:
        for table in tables:
            cursor.execute(f"DELETE FROM {table_name(table)}")
            with archive.open(f"tables/{table._meta.label_lower}.jsonl") as member:
                lines = io.BufferedReader(member)  # type: ignore[type-var]
                names = orjson.loads(lines.readline())
                readers = [_reader(table._meta.get_field(name)) for name in names]
                while batch := lines.readlines(BYTES_AT_ONCE):
                    columns = zip(*map(orjson.loads, batch), strict=True)
                    values = [
                        [None if value is None else read(value) for value in column] if read else column
                        for read, column in zip(readers, columns, strict=True)
                    ]
                    insert_rows(table, names, zip(*values, strict=True), size=len(batch))
            if table._base_manager.count() != counts[table._meta.label_lower]:
                raise ValueError("rows are missing")
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)


def _reader(field: Any) -> Callable[[Any], Any] | None:
    """What turns a value of the backup into one for this database, where they differ."""
    if isinstance(field, models.DateTimeField):
        adapt = connection.ops.adapt_datetimefield_value
        return lru_cache(1)(lambda text: adapt(datetime.fromisoformat(text)))  # An import's rows share one time.
    if isinstance(field, models.BinaryField):
        return base64.b64decode
    return json.dumps if isinstance(field, models.JSONField) else None
