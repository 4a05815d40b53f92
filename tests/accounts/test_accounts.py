import re
from urllib.parse import urlsplit

import pytest
from django.test import Client

from evaluation.errors import Refusal
from triangle_app.accounts.models import Invitation, User
from triangle_app.accounts.services import change_person, first_admin_link, invite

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


@pytest.mark.parametrize("change", [{"is_active": False}, {"role": "researcher"}])
def test_the_links_of_a_former_admin_stop_working_and_other_admins_links_do_not(admin, researcher, change):
    other = User.objects.create(username="other", role="admin")
    links = [
        link_in(admin.post("/people/", {"role": "admin"})),
        link_in(admin.post(f"/people/{researcher.user.pk}/", {"change": "password"})),
        invite(role="admin", made_by=other),
    ]
    change_person(admin.user, **change)
    assert [Client().get(urlsplit(link).path).status_code for link in links] == [410, 410, 200]


def link_in(response):
    return re.search(r"/invite/[\w-]+/", response.text)[0]


def test_lifting_a_suspension_revives_no_session(researcher):
    for is_active in (False, True):
        change_person(researcher.user, is_active=is_active)
    assert researcher.get("/").status_code == 302


def test_only_the_right_password_learns_of_a_suspension(triangle, client):
    accept(triangle("people", "invite")["url"], "one")
    triangle("people", "change", "one", "--suspend")
    assert "is suspended" in client.post("/login/", {"username": "one", "password": PASSWORD}).text
    assert "suspended" not in client.post("/login/", {"username": "one", "password": "wrong"}).text


def sign_in_from(address, password):
    form = {"username": "one", "password": password}
    return Client().post("/login/", form, headers={"X-Forwarded-For": address}).status_code


def test_behind_a_proxy_wrong_passwords_lock_only_their_own_address(triangle):
    accept(triangle("people", "invite")["url"], "one")
    for claimed in range(5):
        sign_in_from(f"192.0.2.{claimed}, 198.51.100.7", "wrong")
    assert (sign_in_from("198.51.100.7", PASSWORD), sign_in_from("192.0.2.1", PASSWORD)) == (429, 302)


def test_guessing_from_ever_new_addresses_has_a_limit_too(triangle, monkeypatch):
    monkeypatch.setattr("triangle_app.accounts.lockout.MOST_ADDRESSES", 3)
    accept(triangle("people", "invite")["url"], "one")
    for claimed in range(3):
        sign_in_from(f"192.0.2.{claimed}", "wrong")
    assert sign_in_from("192.0.2.99", PASSWORD) == 429


def test_giving_up_ones_own_role_lands_on_a_page_that_says_so(admin):
    User.objects.create(username="other", role="admin")
    page = admin.post(f"/people/{admin.user.pk}/", {"change": "researcher"}, follow=True)
    assert (page.status_code, "admin is researcher now" in page.text) == (200, True)


def test_a_changed_password_is_confirmed(triangle, client):
    accept(triangle("people", "invite")["url"], "one")
    client.post("/login/", {"username": "one", "password": PASSWORD})
    form = {"old_password": PASSWORD, "new_password1": PASSWORD * 2, "new_password2": PASSWORD * 2}
    assert "Your password is changed" in client.post("/password/", form, follow=True).text


def test_revoking_a_link_that_was_used_says_so(admin):
    accept(invite(role="admin"), "quick")
    page = admin.post(f"/people/invitations/{Invitation.objects.get().pk}/revoke/", follow=True).text
    assert "had already been used" in page
