"""A home and a backup made by the first release open whole, and its open study carries on."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.installation import Installation

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "released/expected.json").read_text())


def check_whole(site):
    command = [sys.executable, HERE / "observe.py", json.dumps(EXPECTED["keys"])]
    done = subprocess.run(command, env=site.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    seen = json.loads(done.stdout)
    for subject, expected in EXPECTED["seen"].items():
        assert seen[subject] == expected, subject


def test_a_released_home_opens_whole(embedded):
    with zipfile.ZipFile(HERE / "released/home.zip") as archive:
        archive.extractall(embedded.home)
    check_whole(embedded)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_released_backup_restores_whole(request, tmp_path, database):
    url = request.getfixturevalue("postgres").new_database() if database == "postgres" else ""
    site = Installation(tmp_path / "new", DATABASE_URL=url)
    site.json("restore", HERE / "released/backup.zip")
    check_whole(site)
