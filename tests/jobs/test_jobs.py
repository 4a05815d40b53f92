import errno
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.jobs.models import Job
from triangle_app.jobs.running import Attempt, claim
from triangle_app.jobs.services import cancel_job, enqueue
from triangle_app.jobs.worker import sweep, tidy

pytestmark = pytest.mark.django_db


def fall_silent():
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=1))
    sweep()


def test_a_job_is_claimed_once():
    job = enqueue("site.demo", "Demo", {})
    assert [bool(claim(job.pk)) for _ in range(2)] == [True, False]


def test_a_burst_makes_one_job_which_waits_for_the_one_that_runs():
    running = claim(enqueue("site.demo", "Demo", {}, key="k").pk)
    (waiting,) = {enqueue("site.demo", "Demo", {}, key="k").pk for _ in range(5)}
    assert claim(waiting) is None
    Attempt(running).finish(Job.State.DONE)
    assert claim(waiting)


def test_a_dead_workers_job_is_requeued_until_the_cap():
    job, states = enqueue("site.demo", "Demo", {}), []
    for _ in range(3):
        claim(job.pk)
        fall_silent()
        job.refresh_from_db()
        states.append(job.state)
    assert states == ["queued", "queued", "failed"]
    assert "worker that ran this stopped" in job.error


def test_an_attempt_that_lost_its_job_cannot_finish_it():
    job = enqueue("site.demo", "Demo", {})
    stale = Attempt(claim(job.pk))
    fall_silent()
    claim(job.pk)
    stale.finish(Job.State.FAILED, error="late")
    assert Job.objects.get().state == "running"


def test_a_cancelled_job_is_never_claimed():
    cancel_job(job := enqueue("site.demo", "Demo", {}))
    assert claim(job.pk) is None


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (Refusal("No such <b>."), "No such &lt;b&gt;."),
        (OSError(errno.ENOSPC, "full"), "disk is full"),
        (KeyError("secret"), "KeyError"),
    ],
)
def test_a_failure_shows_its_cause_and_a_way_to_retry(researcher, run_jobs, monkeypatch, error, shown):
    def fail(progress):
        raise error

    monkeypatch.setattr("triangle_app.jobs.running.task_for", lambda kind: fail)
    job = enqueue("site.demo", "Demo", {})
    run_jobs()
    page = researcher.get(job.get_absolute_url()).text
    assert shown in page
    assert "Try again" in page
    assert "hx-trigger" not in page


def test_pages_say_when_no_worker_is_alive(researcher):
    assert "No worker is running" in researcher.get("/").text
    sweep()
    assert "No worker is running" not in researcher.get("/").text


def test_a_researcher_cannot_repeat_an_admins_job(researcher):
    cancel_job(job := enqueue("site.backup", "Backup", {}, admins_only=True))
    assert researcher.post(f"{job.get_absolute_url()}retry/").status_code == 403


def test_the_first_releases_uploads_are_swept_only_if_a_job_names_them(monkeypatch):
    ours, theirs = (default_storage.save(f"uploads/{digit * 24}-front.csv", ContentFile(b"a")) for digit in "01")
    cancel_job(enqueue("site.restore", "Restore", {"file": {"key": ours, "name": "ront.csv"}}))
    tidy()
    assert default_storage.exists(ours)
    monkeypatch.setattr("triangle_app.jobs.worker.KEEP_UPLOADS", timedelta(0))
    tidy()
    assert (default_storage.exists(ours), default_storage.exists(theirs)) == (False, True)
