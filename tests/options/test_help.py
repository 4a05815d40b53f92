import os
import subprocess
import sys
from pathlib import Path

from triangle_app.management import commands
from triangle_app.management.main import usage


def test_the_help_lists_every_command_and_none_of_djangos():
    listed = [line.split()[1] for line in usage().splitlines() if line.startswith("  triangle ")]
    assert listed == sorted(path.stem for path in Path(commands.__file__).parent.glob("[a-z]*.py"))
    assert {"serving", "feed"} <= set(listed)


def test_a_command_can_print_under_an_ascii_locale(tmp_path, news_file):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TRIANGLE_HOME": str(tmp_path / "home")}
    command = [sys.executable, Path(__file__).parents[2] / "manage.py", "corpus", "import", "news", news_file]
    assert b"Added 120 articles" in subprocess.check_output(command, env=os.environ | ascii_only)
