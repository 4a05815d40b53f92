import json
from smtplib import SMTPDataError, SMTPServerDisconnected

import pytest
from django.core import serializers
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.mail.backends.locmem import EmailBackend

from evaluation.errors import Refusal
from tests.support.evaluators import answer_all
from triangle_app.jobs.models import Job
from triangle_app.studies.models import Evaluator
from triangle_app.studies.selectors import study_named

PEOPLE = b"name,email\nAnn Lee,ann@example.org\nBo,bo@example.org\nCy,cy@example.org\n"


@pytest.fixture
def named(researcher, run_jobs, study):
    """The study's three people, named from an upload. Returns the upload's key in storage."""
    researcher.post(
        f"{study.get_absolute_url()}links/", {"form": "people", "file": SimpleUploadedFile("p.csv", PEOPLE)}
    )
    return run_jobs()[0].arguments["file"]["key"]


@pytest.fixture
def failing(monkeypatch):
    """The error with which the mail server meets each address."""
    errors, send = {}, EmailBackend.send_messages

    def send_messages(backend, messages):
        if error := errors.get(messages[0].to[0]):
            raise error
        return send(backend, messages)

    monkeypatch.setattr(EmailBackend, "send_messages", send_messages)
    return errors


def test_one_refused_message_stops_no_mailing_and_a_failure_names_its_person(triangle, named, failing, mailoutbox):
    failing["ann@example.org"] = SMTPDataError(554, b"Message rejected")
    failing["cy@example.org"] = SMTPServerDisconnected("Connection closed")
    with pytest.raises(Refusal, match=r"after 1 message, at cy@example.org \(Connection closed\)"):
        triangle("study", "invite", "study")
    del failing["cy@example.org"]
    with pytest.raises(Refusal, match=r"Sent 1 message, .* refused ann@example.org \(554 Message rejected\)"):
        triangle("study", "invite", "study")
    assert [mail.to for mail in mailoutbox] == [["bo@example.org"], ["cy@example.org"]]


def test_an_erased_person_is_left_in_no_copy_job_or_upload(
    triangle, researcher, client, study, named, failing, mailoutbox, django_capture_on_commit_callbacks
):
    triangle("study", "copy", "study", "again")
    twin = study_named("again").evaluators.get(name="Ann Lee")
    answer_all(client, twin.get_absolute_url(), most=2)
    failing["ann@example.org"] = SMTPDataError(554, b"No")
    with pytest.raises(Refusal):
        triangle("study", "invite", "study")
    page = f"/studies/evaluators/{study.evaluators.get(name='Ann Lee').pk}/"
    assert ">again<" in researcher.get(page).text

    with django_capture_on_commit_callbacks(execute=True):
        researcher.post(f"{page}erase/", {"sure": "yes"})
    stored = json.loads(serializers.serialize("json", [*Evaluator.objects.all(), *Job.objects.all()]))
    assert "ann@" not in str(stored)
    assert "Ann Lee" not in str(stored)
    assert not default_storage.exists(named)
    assert twin.answers.count() == 2
    mailoutbox.clear()
    assert triangle("study", "invite", "again")["sent"] == 2


def test_a_pasted_header_row_is_nobody(researcher, study):
    pasted = "Name\tE-mail\tDesk\nAnn\tann@example.org\tSport"
    page = researcher.post(f"{study.get_absolute_url()}links/", {"form": "people", "people": pasted}, follow=True)
    assert "Named 1 evaluator." in page.text
    assert list(study.evaluators.values_list("name", flat=True)) == ["Ann", "e2", "e3"]
