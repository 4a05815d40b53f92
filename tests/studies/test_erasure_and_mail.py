import json

import pytest
from django.core import serializers
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from evaluation.errors import Refusal
from tests.support.evaluators import answer_all
from tests.support.mail import mail_server  # noqa: F401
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


def test_a_refused_message_stops_no_mailing_and_its_person_is_named(triangle, named, mail_server):  # noqa: F811
    mail_server.refuse_message = {"ann@example.org": "554 5.7.1 Rejected"}
    mail_server.refuse_recipient = {"bo@example.org": "550 Unknown"}
    refused = r"refused ann@example.org \(554 5.7.1 Rejected\), bo@example.org \(550 Unknown\)"
    with pytest.raises(Refusal, match=f"Sent 1 message, but the mail server {refused}"):
        triangle("study", "invite", "study")
    mail_server.refuse_message, mail_server.refuse_recipient = {}, {}
    assert triangle("study", "invite", "study")["sent"] == 2
    assert [message["To"][:2] for message in mail_server.messages] == ["cy", "an", "bo"]


def test_an_erased_person_is_left_in_no_copy_job_or_upload(
    triangle,
    researcher,
    client,
    study,
    named,
    mail_server,  # noqa: F811
    django_capture_on_commit_callbacks,
):
    triangle("study", "copy", "study", "again")
    twin = study_named("again").evaluators.get(name="Ann Lee")
    answer_all(client, twin.get_absolute_url(), most=2)
    mail_server.refuse_message = {"ann@example.org": "554 No"}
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
    assert triangle("study", "invite", "again")["sent"] == 2


def test_a_pasted_header_row_is_nobody(researcher, study):
    pasted = "Name\tE-mail\tDesk\nAnn\tann@example.org\tSport"
    page = researcher.post(f"{study.get_absolute_url()}links/", {"form": "people", "people": pasted}, follow=True)
    assert "Named 1 evaluator." in page.text
    assert list(study.evaluators.values_list("name", flat=True)) == ["Ann", "e2", "e3"]


def test_typed_people_are_not_dropped_for_a_file(researcher, study):
    both = {"form": "people", "people": "Di", "file": SimpleUploadedFile("p.csv", PEOPLE)}
    assert "Either type the people or" in researcher.post(f"{study.get_absolute_url()}links/", both).text


def test_erasing_follows_a_corrected_address_into_copies_and_spares_mere_labels(triangle, make_study, study, named):
    triangle("study", "copy", "study", "again")
    study.evaluators.filter(name="Ann Lee").update(email="lee@example.org")
    triangle("study", "evaluator", "again", "Ann Lee", "--exclude", "Ann Lee rushed")
    triangle("study", "evaluator", "study", "Ann Lee", "--erase")
    assert "Ann" not in serializers.serialize("json", Evaluator.objects.all())

    for each in (study, other := make_study(name="other")):
        each.evaluators.filter(pk=each.evaluators.last().pk).update(name="rater2")
    triangle("study", "evaluator", "study", "rater2", "--erase")
    assert other.evaluators.filter(name="rater2").exists()
