import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from urllib.parse import urlsplit

import pytest
from django.db import connection
from django.test import Client

from triangle_app.accounts import services
from triangle_app.accounts.models import Invitation, Submission, User
from triangle_app.jobs.models import Job

PASSWORD = "a-long-test-password"


def form_on(client, path, **fields):
    return {
        "csrfmiddlewaretoken": re.search(r'"csrfmiddlewaretoken" value="(\w+)"', client.get(path).text)[1],
        **fields,
    }


def send(client, path, form):
    """As a click whose response the browser drops, cookies and all, because the next click came first."""
    twin = Client()
    twin.cookies = deepcopy(client.cookies)
    return twin.post(path, form)


def link_in(response):
    return re.search(r"/invite/([\w-]+)/", response.text)[1]


def test_a_reloaded_form_shows_its_secret_again_which_the_database_does_not_hold(admin):
    form = form_on(admin, "/people/", role="admin")
    first, second = admin.post("/people/", form), admin.post("/people/", form)
    assert link_in(first) == link_in(second)
    assert Invitation.objects.count() == 1
    assert link_in(first).encode() not in bytes(Submission.objects.get().response)
    admin.post("/people/", form_on(admin, "/people/", role="admin"))
    assert Invitation.objects.count() == 2


@pytest.mark.django_db(transaction=True)
def test_a_second_click_waits_for_the_first(admin, monkeypatch):
    invite, form = services.invite, form_on(admin, "/people/", role="admin")
    monkeypatch.setattr(services, "invite", lambda **details: threading.Event().wait(0.3) or invite(**details))

    def click(_):
        try:
            return link_in(send(admin, "/people/", form))
        finally:
            connection.close()

    with ThreadPoolExecutor() as clicks:
        assert len(set(clicks.map(click, range(3)))) == 1
    assert Invitation.objects.count() == 1


def test_a_double_click_on_a_link_that_works_once_still_signs_in(db, client):
    path = urlsplit(services.first_admin_link()).path
    form = form_on(client, path, username="ada", password1=PASSWORD, password2=PASSWORD)
    send(client, path, form)
    assert "Sign out" in client.get(client.post(path, form)["Location"]).text


def test_a_form_acts_again_once_another_came_between(admin, researcher):
    path, form = f"/people/{researcher.user.pk}/", form_on(admin, "/people/")
    for change in ("suspend", "restore", "suspend"):
        admin.post(path, form | {"change": change})
    assert not User.objects.get(username="researcher").is_active


def test_an_upload_is_the_same_only_if_its_bytes_are(admin):
    form = form_on(admin, "/backups/")
    for content in (b"one", b"one", b"two"):
        admin.post("/backups/restore/", form | {"file": io.BytesIO(content)})
    assert Job.objects.count() == 2


def test_a_refused_form_may_be_sent_again(admin, researcher):
    path, form = f"/people/{admin.user.pk}/", form_on(admin, "/people/", change="researcher")
    assert admin.post(path, form).status_code == 400
    services.change_person(researcher.user, role="admin")
    assert admin.post(path, form).status_code == 302


def test_a_failed_sign_in_is_not_kept(db, client):
    client.post("/login/", form_on(client, "/login/", username="nobody", password=PASSWORD))
    assert not Submission.objects.exists()
