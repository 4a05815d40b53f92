"""Taking turns to write, so that an import never keeps an evaluator waiting.

SQLite has one writer, and whoever finds it busy sleeps and tries again, which a stream of bulk batches would starve.
Writers therefore queue on a file lock, and bulk writers pause whenever an interactive transaction is waiting.
On Postgres nobody queues.
"""

import fcntl
import io
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any, TypeVar

import orjson
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections, models, transaction
from django.db import Error as DatabaseFailure

Item = TypeVar("Item")

BATCH_ROWS = 4000
ROWS_PER_STATEMENT = 250
KEYS_PER_QUERY = 900
ROWS_PER_READ = 20_000
# While people are answering, bulk work takes at most a quarter of the writer's time.
PAUSE_FACTOR = 3

# Without an adapter, sqlite3 searches for one each time, and takes four times as long over every NULL or boolean.
sqlite3.register_adapter(type(None), lambda none: none)
sqlite3.register_adapter(bool, int)

_lock_holders: ContextVar[tuple[Any, ...]] = ContextVar("lock_holders", default=())


@contextmanager
def file_lock(name: str, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    """Hold a lock shared by this machine's processes. The kernel frees it if its holder dies."""
    descriptor = os.open(settings.TRIANGLE_HOME / f".{name}.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def exclusively(name: str, *, wait: bool = True) -> Iterator[None]:
    """Hold a lock across the whole installation; it dies with its holder. Raises BlockingIOError if it may not wait."""
    if connection.vendor != "postgresql":
        with file_lock(name, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB)):
            yield
        return
    # The lock belongs to a transaction, on a connection of its own. A pooler would leak one that belonged to a session.
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as holder:
        holder.set_autocommit(False)
        with holder.cursor() as cursor:
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            cursor.execute(f"SELECT pg_{'' if wait else 'try_'}advisory_xact_lock(hashtextextended(%s, 0))", [name])
            if cursor.fetchone()[0] is False:
                raise BlockingIOError
        outer = _lock_holders.set((*_lock_holders.get(), holder))
        try:
            yield
        finally:
            _lock_holders.reset(outer)
            with suppress(DatabaseFailure):
                holder.rollback()


def _must_queue() -> bool:
    return connection.vendor == "sqlite" and not connection.in_atomic_block


@contextmanager
def interactive_transaction() -> Iterator[None]:
    """A short transaction that somebody is waiting for."""
    if not _must_queue():
        with transaction.atomic():
            yield
            if not all(holder.is_usable() for holder in _lock_holders.get()):
                raise OperationalError("the connection that held a lock was dropped")
        return
    with file_lock("waiting", fcntl.LOCK_SH), file_lock("writer"), transaction.atomic():
        yield


@contextmanager
def bulk_transaction() -> Iterator[None]:
    """A write that nobody waits for, such as one batch of an import. Keep it under 200 ms.

    It is not flushed to disk at once. The ``interactive_transaction`` that publishes it does that.
    """
    if not _must_queue():
        outermost = not connection.in_atomic_block
        with transaction.atomic(), connection.cursor() as cursor:
            if outermost:
                cursor.execute("SET LOCAL synchronous_commit = off")
            yield
        return
    with file_lock("writer"):
        started = time.monotonic()
        with _set_for_bulk(), transaction.atomic():
            yield
        took = time.monotonic() - started
        contended = _somebody_is_waiting()
    if contended:
        time.sleep(min(1.0, PAUSE_FACTOR * took))


def widen_cache() -> None:
    """A bulk write touches pages all over its indexes. With SQLite's usual 2 MB they would go to disk and back."""
    if _must_queue():
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA cache_size=-32768")
            cursor.execute("PRAGMA temp_store=MEMORY")


@contextmanager
def _set_for_bulk() -> Iterator[None]:
    widen_cache()
    # The next batch changes many of the same pages, so the log is copied to the database at 48 MB instead of 4.
    with _pragma("synchronous", "NORMAL", usual="FULL"), _pragma("wal_autocheckpoint", 12_000, usual=1000):
        yield


@contextmanager
def unchecked() -> Iterator[None]:
    """Skip SQLite's foreign keys and CHECKs, a third of the cost of a narrow row. NOT NULL and uniqueness still hold.

    It is for rows that Triangle worked out itself. The caller answers for their parents.
    """
    if not _must_queue():
        yield
        return
    connection.ensure_connection()
    with _pragma("foreign_keys", "OFF", usual="ON"), _pragma("ignore_check_constraints", "ON", usual="OFF"):
        yield


@contextmanager
def _pragma(name: str, value: object, *, usual: object) -> Iterator[None]:
    connection.connection.execute(f"PRAGMA {name}={value}")
    try:
        yield
    finally:
        connection.connection.execute(f"PRAGMA {name}={usual}")


def _somebody_is_waiting() -> bool:
    try:
        with file_lock("waiting", fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


def table_name(model: type[models.Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def overwrite_log() -> None:
    """Empty SQLite's write-ahead log, which still holds what was just erased. A long reader, such as a backup, wins."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with file_lock("writer"), closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=1)) as own:
            own.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def fetch_rows(sql: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()


class _JSONList(models.Aggregate):
    function, output_field = "json_group_array", models.TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="json_agg(%(expressions)s)::text")


def last_key(rows: models.QuerySet[Any]) -> int:
    return rows.aggregate(last=models.Max("pk"))["last"] or 0


def column_batches(rows: models.QuerySet[Any], fields: Sequence[Any], last: int) -> Iterator[list[list[Any]]]:
    """A list of JSON values for each field, by key up to ``last``. It is twice as quick as fetching rows.

    Cast a float to text, since JSON has no infinity.
    """
    lists = {f"list_{at}": _JSONList(field) for at, field in enumerate(["pk", *fields])}
    done = 0
    while done < last:
        rest = rows.filter(pk__gt=done).order_by("pk")
        done = min(last, rest.values_list("pk", flat=True)[ROWS_PER_READ - 1 :].first() or last)
        texts = rest.filter(pk__lte=done).aggregate(**lists).values()
        keys, *columns = (orjson.loads(text or "[]") for text in texts)
        if keys != sorted(keys):  # An aggregate meets rows as they lie on disk.
            order = sorted(range(len(keys)), key=keys.__getitem__)
            columns = [[column[row] for row in order] for column in columns]
        yield columns


def batches(items: Iterable[Item], size: int = BATCH_ROWS) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def among(rows: Any, field: str, keys: Iterable[Any]) -> Iterator[Any]:
    """Those of a query set's rows whose field has one of these values, however many there are."""
    for batch in batches(keys, KEYS_PER_QUERY):
        yield from rows.filter(**{f"{field}__in": batch})


def insert_rows(
    model: type[models.Model], fields: Sequence[str], rows: Iterable[Sequence[Any]], size: int = BATCH_ROWS, **same: Any
) -> None:
    """Insert rows of database-ready values in bulk batches, several times faster than building model instances.

    ``same`` gives the fields that have one value in all of them.
    """
    quote = connection.ops.quote_name
    column_of = {field.name: str(field.column) for field in model._meta.concrete_fields}
    table = f"{table_name(model)} ({', '.join(quote(column_of[name]) for name in (*same, *fields))})"
    insert = _copy_into_postgres if connection.vendor == "postgresql" else _insert_into_sqlite
    for batch in batches(rows, size):
        with bulk_transaction(), connection.wrap_database_errors:
            insert(table, list(same.values()), batch)


def _insert_into_sqlite(table: str, same: list[Any], rows: list[Sequence[Any]]) -> None:
    """Many rows to a statement, so that other threads run for all of it instead of between rows.

    A statement that may have to be undone by itself copies every page that it changes, which takes half as long again.
    A failure undoes the whole transaction here, so OR FAIL will do.
    """
    marks = f"({','.join('?' * len(rows[0]))})"
    for part in batches(rows, ROWS_PER_STATEMENT):
        values = ",".join([marks] * len(part))
        sql = f"INSERT OR FAIL INTO {table} SELECT {'?, ' * len(same)}* FROM (VALUES {values})"
        connection.connection.execute(sql, list(chain(same, *part)))


def _copy_into_postgres(table: str, same: list[Any], rows: list[Sequence[Any]]) -> None:
    start = "".join(f"{_for_copy(value)}," for value in same)
    lines = "".join([start + ",".join(map(_for_copy, row)) + "\n" for row in rows])
    with connection.cursor() as cursor:
        cursor.copy_expert(f"COPY {table} FROM STDIN (FORMAT csv)", io.BytesIO(lines.encode()), 2**20)


def _for_copy(value: Any) -> str:
    """Postgres tells NULL from an empty string by the quotes, which this Python's csv module cannot be made to do."""
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    return "" if value is None else str(value)


def delete_rows(rows: models.QuerySet[Any], size: int = 2000) -> None:
    """Delete in bulk batches. Nothing cascades: delete the rows that point at these first."""
    key = connection.ops.quote_name(str(rows.model._meta.pk.column))
    while keys := list(rows.values_list("pk", flat=True)[:size]):
        with bulk_transaction(), connection.cursor() as cursor:
            cursor.execute(
                f"DELETE FROM {table_name(rows.model)} WHERE {key} IN ({','.join(['%s'] * len(keys))})", keys
            )
