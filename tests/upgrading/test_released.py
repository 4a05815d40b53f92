"""A home and a backup made by the first release open whole, and its open study carries on."""

import json
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.installation import Installation
from tests.support.services import wait_until

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "released/expected.json").read_text())


def check_whole(site):
    command = [sys.executable, HERE / "observe.py", json.dumps(EXPECTED["keys"])]
    done = subprocess.run(command, env=site.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    seen = json.loads(done.stdout)
    for subject, expected in EXPECTED["seen"].items():
        assert seen[subject] == expected, subject


def test_a_released_home_opens_whole(fresh):
    with zipfile.ZipFile(HERE / "released/home.zip") as archive:
        archive.extractall(fresh.home)
    check_whole(fresh)


def test_a_released_home_keeps_its_options_and_runs_its_queued_jobs(fresh):
    with zipfile.ZipFile(HERE / "released/home.zip") as archive:
        archive.extractall(fresh.home)
    (fresh.home / "files/uploads/edit.jsonl").write_text('{"id": "n0-000", "text": "Rewritten."}')
    file = {"key": "uploads/edit.jsonl", "name": "edit.jsonl"}
    queued = {
        1: ("corpora.import_files", {"corpus": "news", "files": [file], "update": True}),
        2: ("recommendations.poll_due_feeds", {}),
    }
    with closing(sqlite3.connect(fresh.home / "triangle.sqlite3")) as database:
        with database:
            database.execute("UPDATE triangle_app_study SET allow_unsure = 1 WHERE name = 'open'")
            database.executemany(
                "UPDATE triangle_app_job SET kind = ?, arguments = ?, state = 'queued', from_command = 0 WHERE id = ?",
                [(kind, json.dumps(arguments), key) for key, (kind, arguments) in queued.items()],
            )
        fresh.start()
        ended = "SELECT state, result FROM triangle_app_job WHERE id <= 2 AND state NOT IN ('queued', 'running')"
        wait_until(lambda: len(database.execute(ended).fetchall()) == 2, what="the jobs")
        (imported, report), (polled, _) = database.execute(f"{ended} ORDER BY id")
    assert (imported, json.loads(report)["updated"], polled) == ("done", 1, "done")
    code = "print(sorted((study.name, study.recipe['allow_unsure']) for study in Study.objects.all()))"
    stored = fresh.shell(f"from triangle_app.studies.models import Study; {code}")
    assert stored == "[('closed', False), ('draft', False), ('open', True)]"


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_released_backup_restores_whole(request, tmp_path, database):
    url = request.getfixturevalue("postgres").new_database() if database == "postgres" else ""
    site = Installation(tmp_path / "new", DATABASE_URL=url)
    site.json("restore", HERE / "released/backup.zip")
    check_whole(site)
