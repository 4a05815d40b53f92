"""Triangle on a company's own systems: Postgres that drops connections, PgBouncer, Celery and a shared bucket."""

import json
import zipfile
from contextlib import closing

import psycopg2
import pytest

from tests.support import news
from tests.support.installation import Installation
from tests.support.services import pgbouncer, s3_bucket, wait_until

OTHERS = [
    "uploads/logo.png",
    "uploads/507f1f77bcf86cd799439011-front.jpg",
    "uploads/2024/report.pdf",
    "models/fraud/weights.bin",
    "scoring/credit.jsonl",
    "invoices/1.pdf",
]
DROP_IDLE = """
import time
from django.db import connection
from triangle_app.database import exclusively, interactive_transaction

def drop(state):
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
    other = connection.copy()
    with other.cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND state = %s",
            [state],
        )
    time.sleep(1.1)

with exclusively("test"):
    drop("idle")
    print(User.objects.count())
    with interactive_transaction():
        User.objects.create(username="kept")
    drop("idle in transaction")
    try:
        with interactive_transaction():
            User.objects.create(username="made without the lock")
    except Exception as error:
        print(type(error).__name__)
print(*User.objects.values_list("username", flat=True))
"""


def query(url, sql):
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()


def test_a_dropped_idle_connection_is_replaced_but_a_lost_lock_stops_the_change(tmp_path, postgres):
    site = Installation(tmp_path, DATABASE_URL=postgres.new_database())
    site.json("study", "list")
    assert site.shell(DROP_IDLE).split("\n") == ["0", "OperationalError", "kept"]


def test_everything_works_through_pgbouncer_in_transaction_mode(tmp_path, postgres, news_file):
    database = postgres.new_database()
    with pgbouncer(database) as url:
        site = Installation(tmp_path / "home", DATABASE_URL=url)
        site.json("corpus", "import", "news", news_file)
        site.json("model", "train", "news", "m", "--topics", "3,5")
        later = news.write_jsonl(tmp_path / "later.jsonl", news.articles(3, seed=1))
        assert site.json("corpus", "import", "news", later)["articles"] == 123
        assert len(site.json("recommend", "m-5", "n1-001")["recommendations"]) == 10
        assert site.json("backup", tmp_path / "backup.zip")["rows"] > 123
        assert query(database, "SELECT * FROM pg_locks WHERE locktype = 'advisory'") == []


@pytest.fixture
def bucket():
    with s3_bucket() as (client, settings):
        for key in OTHERS:
            client.put_object(Bucket="shared", Key=key, Body=b"not Triangle's")
        yield lambda: {item["Key"] for item in client.list_objects_v2(Bucket="shared")["Contents"]}, settings


def test_a_wrong_bucket_is_named_in_one_line(tmp_path, bucket):
    done = Installation(tmp_path, **bucket[1] | {"TRIANGLE_S3_BUCKET": "missing"}).run("study", "list")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "“missing” cannot be used" in done.stderr


def test_cancel_backup_sweep_and_restore_with_celery_and_a_shared_bucket(bucket, scaled_out, postgres, news_file):
    site, (keys, settings) = scaled_out, bucket
    site.environment |= settings

    def enqueue(kind, arguments):
        code = f"from triangle_app.jobs.services import enqueue; print(enqueue({kind!r}, 'Test', {arguments!r}).pk)"
        return site.shell(code)

    def job(pk, column):
        return query(site.environment["DATABASE_URL"], f"SELECT {column} FROM triangle_app_job WHERE id = {pk}")[0][0]

    def result_of(pk):
        wait_until(lambda: job(pk, "finished_at"), what="the job")
        assert job(pk, "state") == "done", site.log.read_text()
        return job(pk, "result")

    site.json("corpus", "import", "news", news_file)
    site.json("model", "train", "news", "m", "--topics", 3)
    before = site.json("recommend", "m", "n0-001")
    site.start_worker()
    stored = result_of(enqueue("site.backup", {}))
    backup = site.shell(f"from triangle_app.storage import local_path; print(local_path({stored['key']!r}))")
    with zipfile.ZipFile(backup) as archive:
        assert set(json.loads(archive.read("manifest.json"))["files"]) == keys() - {*OTHERS, stored["key"]} != set()

    # Into a new database on the same bucket. The first try is held at the restore's lock, and cancelled there.
    site.stop()
    site.environment["DATABASE_URL"] = postgres.new_database()
    site.json("study", "list")
    site.start_worker()
    upload, whole = {"file": {"key": stored["key"], "name": "backup.zip"}}, keys()
    with closing(psycopg2.connect(site.environment["DATABASE_URL"])) as holder:
        holder.cursor().execute("SELECT pg_advisory_lock(hashtextextended('restore', 0))")
        cancelled = enqueue("site.restore", upload)
        waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        wait_until(lambda: query(site.environment["DATABASE_URL"], waiting), what="the restore to start")
        site.shell("from triangle_app.jobs.services import cancel_job; assert cancel_job(Job.objects.get())")
    # A second restore would be refused if the first had gone through.
    assert result_of(enqueue("site.restore", upload))["files"] == len(whole) - len(OTHERS) - 1
    assert (job(cancelled, "state"), keys()) == ("cancelled", whole)
    assert site.json("recommend", "m", "n0-001") == before

    site.shell("from triangle_app.jobs import worker; worker.KEEP_UPLOADS *= -1; worker.tidy()")
    assert keys() == whole - {stored["key"]}
    site.json("model", "delete", "m")
    assert keys() == set(OTHERS)
