import re

import pytest

from tests.support.api import Caller
from triangle_app.tokens.models import Token


@pytest.fixture
def operations(reader):
    paths = reader("GET", "openapi.json")["paths"]
    return [(method.upper(), re.sub(r"{\w+}", "1", path)) for path, methods in paths.items() for method in methods]


def test_every_operation_is_closed_without_a_good_token(operations, admin):
    assert len(operations) > 20
    for method, path in operations:
        assert "needs a token" in Caller(None)(method, path, status=401)["detail"]
        assert "unknown or revoked" in Caller("triangle_wrong")(method, path, status=401)["detail"]
        assert admin.generic(method, path).status_code == 401


def test_a_read_only_token_can_change_nothing_and_see_no_links(operations, reader):
    for method, path in operations:
        if (method != "GET" and not path.endswith("/recommendations")) or path.endswith("/links"):
            assert "read-only" in reader(method, path, status=403)["detail"]


def test_a_revoked_token_stops_at_once_even_for_a_remembered_answer(triangle, spaces, reader):
    path = "models/lda-3/recommendations?article=n0-000"
    assert reader.ids(path) == reader.ids(path)
    triangle("token", "revoke", "site")
    reader("GET", path, status=401)


def test_only_a_hash_of_a_token_is_kept(triangle):
    secret = triangle("token", "create", "site")["token"]
    assert secret[-20:] not in str(list(Token.objects.values())) + str(triangle("token", "list"))


def test_the_docs_are_for_signed_in_people_and_load_nothing_from_elsewhere(client, researcher):
    assert client.get("/api/docs").url.startswith("/login/")
    assert client.get("/api/openapi.json").status_code == 401
    page = researcher.get("/api/docs").text
    document = researcher.get("/api/openapi.json").json()
    assert "/api/models/{model}/recommendations" in document["paths"]
    assert "distance" in document["components"]["schemas"]["Recommendation"]["properties"]
    assert all(client.get(script).status_code == 200 for script in re.findall(r'src="([^"]+)"', page))
    assert not re.search(r'(src|href)="(https?:)?//', page)


def test_a_wrong_path_or_method_gets_a_sentence(reader):
    assert reader("GET", "nothing", status=404)["detail"]
    assert "GET" in reader("PUT", "corpora", status=405)["detail"]
