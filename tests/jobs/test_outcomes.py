"""What a job's page says happened is what happened."""

from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from evaluation.errors import OptionRefusal, Refusal
from triangle_app.accounts.models import User
from triangle_app.jobs import registry
from triangle_app.jobs.commit import committing, in_steps
from triangle_app.jobs.erasing import erase_from_jobs
from triangle_app.jobs.models import Job
from triangle_app.jobs.questions import NeedsReply, Reply
from triangle_app.jobs.services import enqueue
from triangle_app.jobs.worker import sweep
from triangle_app.storage import save_upload


@pytest.fixture
def start(db, monkeypatch):
    def queue(function, arguments=None, **details):
        monkeypatch.setitem(registry._tasks, "site.test", function)
        return enqueue("site.test", "Test", arguments or {}, **details)

    return queue


def change(name):
    with committing():
        User.objects.create(username=f"made-{name}")


def changes():
    return sorted(name[5:] for name in User.objects.values_list("username", flat=True) if name.startswith("made-"))


def cancel(client):
    return client.post(f"{Job.objects.get().get_absolute_url()}cancel/", follow=True).text


def test_a_cancel_just_before_the_commit_stops_it(start, run_jobs, admin):
    start(lambda progress: cancel(admin) and change("a"))
    assert ([job.state for job in run_jobs()], changes()) == (["cancelled"], [])


def test_a_cancel_just_after_the_commit_is_told_that_it_came_too_late(start, run_jobs, admin):
    start(lambda progress: change("a") or {"page": cancel(admin)})
    (job,) = run_jobs()
    assert (job.state, changes()) == ("done", ["a"])
    assert "was not cancelled" in job.result["page"]


def test_a_job_in_steps_stops_between_them_and_says_what_stays(start, run_jobs, admin):
    def steps(progress):
        with in_steps():
            change("a")
            cancel(admin)
            change("b")

    start(steps)
    (job,) = run_jobs()
    assert (job.state, changes()) == ("cancelled", ["a"])
    assert "What it had saved by then stays" in admin.get(job.get_absolute_url()).text


def test_a_job_that_dies_after_its_commit_is_done_and_not_run_again(start, run_jobs):
    def die(progress):
        change("a")
        raise SystemExit

    start(die)
    with pytest.raises(SystemExit):
        run_jobs()
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=1))
    sweep()
    assert (run_jobs(), Job.objects.get().state) == ([], "done")
    assert "was saved" in Job.objects.get().outcome


def ask(progress, way=""):
    if not way:
        replies = [Reply(way, f"Go {way}", {"way": way}, [f"<{way}>"]) for way in ("left", "right")]
        raise NeedsReply("Pass --way.", question="Which way?", replies=replies)
    change(way)


def test_a_question_is_answered_once(start, run_jobs, admin):
    url = start(ask).get_absolute_url()
    run_jobs()
    page = admin.get(url).text
    assert "Which way?" in page and "&lt;left&gt;" in page and "--way" not in page
    assert admin.post(f"{url}retry/", {"answer": "up"}).status_code == 400
    admin.post(f"{url}retry/", {"answer": "left"})
    assert "already been answered (“Go left”)" in admin.post(f"{url}retry/", {"answer": "right"}, follow=True).text
    run_jobs()
    assert changes() == ["left"]
    assert 'name="answer"' not in admin.get(url).text


@pytest.mark.parametrize(
    ("refusal", "answer", "expected"),
    [
        (OptionRefusal("Bad quotes.", "quote"), "none", lambda got: got["options"]["quote"] == "none"),
        (OptionRefusal("Unknown rows.", "skip", True, "Leave them out"), "yes", lambda got: got["skip"] is True),
        (OptionRefusal("Too many.", "count"), "4", lambda got: got["recipe"] == {"count": 4, "name": "x"}),
    ],
)
def test_a_refusal_that_names_an_option_offers_a_control_for_it(start, run_jobs, admin, refusal, answer, expected):
    def refuse(progress, recipe, options=None, skip=False):
        raise refusal

    url = start(refuse, {"recipe": {"count": 9, "name": "x"}}).get_absolute_url()
    run_jobs()
    page = admin.get(url).text
    assert 'name="answer"' in page and refusal.label in page and "Try again" not in page
    admin.post(f"{url}retry/", {"answer": answer})
    assert expected(Job.objects.get(state="queued").arguments)


def test_a_researcher_is_offered_no_button_that_only_an_admin_may_press(start, run_jobs, researcher):
    url = start(ask, admins_only=True).get_absolute_url()
    assert "/cancel/" not in researcher.get(url).text
    run_jobs()
    assert "/retry/" not in researcher.get(url).text


def test_erasing_a_person_clears_messages_arguments_and_uploads(start, run_jobs, django_capture_on_commit_callbacks):
    def refuse(progress, files):
        raise Refusal("Al <AL@example.org> is listed twice. Also see line 3.")

    upload = save_upload(ContentFile(b"Al,al@example.org", name="people.csv"))
    start(refuse, {"files": [upload]})
    run_jobs()
    with django_capture_on_commit_callbacks(execute=True):
        erase_from_jobs(Job.objects.all(), ["Al", "al@example.org", ""])
    job = Job.objects.get()
    assert job.error == "[erased] <[erased]> is listed twice. Also see line 3."
    assert not default_storage.exists(upload["key"]) and not job.can_run_again


def test_a_job_that_is_one_step_of_a_path_leads_on_even_after_a_question(start, run_jobs, admin):
    url = start(ask, next_url="/onward/").get_absolute_url()
    run_jobs()
    second = admin.post(f"{url}retry/", {"answer": "left"}).url
    run_jobs()
    assert '<a class="button primary" href="/onward/">Continue' in admin.get(second).text
