from pathlib import Path

from triangle_app.management import commands
from triangle_app.management.main import usage


def test_the_help_lists_every_command_and_none_of_djangos():
    listed = [line.split()[1] for line in usage().splitlines() if line.startswith("  triangle ")]
    assert listed == sorted(path.stem for path in Path(commands.__file__).parent.glob("[a-z]*.py"))
    assert {"serving", "feed"} <= set(listed)
