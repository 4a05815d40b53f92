import pytest

from tests.support.api import Caller


@pytest.fixture
def reader(triangle):
    return Caller(triangle("token", "create", "site")["token"])


@pytest.fixture
def writer(triangle):
    return Caller(triangle("token", "create", "newsroom", "--write")["token"])
