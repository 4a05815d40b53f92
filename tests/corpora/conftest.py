import pytest

from tests.support import news
from tests.support.api import Caller


@pytest.fixture
def put(triangle, tmp_path):
    """Import rows into the corpus "c", and return the command's report."""
    return lambda rows, *options: triangle(
        "corpus", "import", "c", news.write_jsonl(tmp_path / "in.jsonl", rows), *options
    )


@pytest.fixture
def api(triangle):
    return Caller(triangle("token", "create", "newsroom", "--write")["token"])
