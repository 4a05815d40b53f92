from urllib.parse import urlsplit

import pytest
from django.test import Client

from evaluation.errors import Refusal
from triangle_app.accounts.models import Invitation, User
from triangle_app.accounts.services import first_admin_link

PASSWORD = "a-long-test-password"


def accept(link, username, password=PASSWORD):
    return Client().post(urlsplit(link).path, {"username": username, "password1": password, "password2": password})


def test_the_first_link_makes_one_admin_and_spoils_every_other(db):
    old, link = first_admin_link(), first_admin_link()
    assert accept(link, "first").status_code == 302
    for spent in (link, old):
        response = accept(spent, "second")
        assert (response.status_code, "get a new link" in response.text) == (410, True)
    assert [user.role for user in User.objects.all()] == ["admin"]
    assert first_admin_link() is None


def test_neither_a_look_nor_a_weak_password_spends_a_link(triangle, client):
    link = triangle("people", "invite")["url"]
    assert link.split("/")[-2] not in Invitation.objects.get().key_hash
    assert client.get(urlsplit(link).path).status_code == 200
    assert accept(link, "someone", "password12").status_code == 400
    assert accept(link, "someone").status_code == 302
    assert User.objects.get().role == "researcher"


def test_guessing_locks_that_name_and_nobody_else(triangle, client):
    for name in ("one", "two"):
        accept(triangle("people", "invite")["url"], name)
    for _ in range(5):
        client.post("/login/", {"username": "one", "password": "wrong"})
    assert client.post("/login/", {"username": "one", "password": PASSWORD}).status_code == 429
    assert client.post("/login/", {"username": "two", "password": PASSWORD}).status_code == 302


def test_a_password_link_sets_a_new_password(triangle, researcher):
    link = urlsplit(triangle("people", "reset", "researcher")["url"]).path
    Client().post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert User.objects.get().check_password(PASSWORD)
    assert researcher.get("/").status_code == 302


def test_suspending_somebody_signs_them_out_but_the_last_admin_stays(triangle, admin, researcher):
    admin.post(f"/people/{researcher.user.pk}/", {"change": "suspend"})
    assert researcher.get("/").status_code == 302
    with pytest.raises(Refusal, match="only admin"):
        triangle("people", "change", "admin", "--role", "researcher")
