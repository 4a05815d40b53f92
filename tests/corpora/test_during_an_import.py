"""Changes that arrive while a large import is being written."""

import threading
import time

import pytest
from django.db import connection

from evaluation.errors import Refusal
from tests.corpora.stored import revision, stored
from triangle_app.corpora import merging, versions
from triangle_app.corpora.merging import OnConflict
from triangle_app.corpora.models import Body, Corpus, Revision
from triangle_app.corpora.selectors import corpus_named
from triangle_app.corpora.services import edit_article, store_articles, withdraw_articles
from triangle_app.corpora.tasks import enqueue_maintenance
from triangle_app.files.articles import ArticleRecord
from triangle_app.jobs.models import Job
from triangle_app.jobs.services import cancel_job, enqueue


def records(**texts):
    return [ArticleRecord(id=id, text=text) for id, text in texts.items()]


@pytest.fixture
def single_batches(monkeypatch):
    monkeypatch.setattr(merging, "BATCH_ARTICLES", 1)


def interrupted(meanwhile):
    """An archive whose rows a, b and new are written when `meanwhile` runs, and whose rows c and d are not."""
    yield from records(a="Archive a", b="Archive b", new="Archive new", twin="Twin words", filler="Filler")
    meanwhile()
    yield from records(c="Archive c", d="Archive d", e="Archive e")


def newsroom():
    for id in "ac":
        edit_article(revision(id), {"text": f"Fresh {id}"})
    withdraw_articles(corpus_named("c"), ["b", "d"])
    for record in records(new="Breaking", flash="Twin words"):
        store_articles("c", [record])
    assert stored() == {"a": "Fresh a", "c": "Fresh c", "e": "Old e", "new": "Breaking", "flash": "Twin words"}


@pytest.fixture
def old(db):
    store_articles("c", records(**{id: f"Old {id}" for id in "abcde"}))


def test_they_are_published_at_once_and_the_import_leaves_them_alone(old, single_batches):
    report = store_articles("c", interrupted(newsroom), on_conflict=OnConflict.REPLACE)
    changed = {"a": "Fresh a", "c": "Fresh c", "new": "Breaking", "flash": "Twin words"}
    assert stored() == changed | {"e": "Archive e", "twin": "Twin words", "filler": "Filler"}
    assert (report.added, report.updated, report.changed_meanwhile, report.withdrawn) == (2, 1, 4, 1)
    assert report.articles == 7 and sum(stored("is_copy").values()) == 1


def test_they_outlast_an_import_that_fails(old, single_batches):
    def newsroom_then_fault():
        newsroom()
        raise Refusal("A bad row.")

    with pytest.raises(Refusal, match="A bad row"):
        store_articles("c", interrupted(newsroom_then_fault), on_conflict=OnConflict.REPLACE)
    assert stored() == {"a": "Fresh a", "c": "Fresh c", "e": "Old e", "new": "Breaking", "flash": "Twin words"}
    assert not Body.objects.filter(text__startswith="Archive").exists() and corpus_named("c").article_count == 5


@pytest.mark.parametrize("cleaner", ["a worker", "a later change"])
def test_a_killed_import_is_never_published(old, single_batches, monkeypatch, run_jobs, cleaner):
    monkeypatch.setattr(versions, "VERSIONS_AHEAD", 3)
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(versions, "_drop_unpublished", lambda corpus: None)
        store_articles("c", interrupted(lambda: 1 / 0), on_conflict=OnConflict.REPLACE)
    if cleaner == "a worker":
        enqueue_maintenance()
        run_jobs()
        assert Revision.objects.count() == 5
    for number in range(4):
        edit_article(revision("e"), {"title": f"Edit {number}"})
    assert stored() == {id: f"Old {id}" for id in "abcde"} and corpus_named("c").pending_version is None


@pytest.mark.django_db(transaction=True)
def test_a_publish_lands_promptly_from_another_connection_and_a_large_one_is_refused_at_once(old, api):
    begun, stop = threading.Event(), threading.Event()

    def endless():
        for number in range(200_000):
            yield ArticleRecord(id=f"archive {number}", text=f"Archive {number}")
            if number == 3000:
                begun.set()
            if stop.is_set():
                return

    def importing():
        store_articles("c", endless(), progress=lambda *_: None)
        connection.close()

    (thread := threading.Thread(target=importing)).start()
    try:
        assert begun.wait(60)
        started = time.monotonic()
        assert api("POST", "corpora/c/articles", [{"id": "flash", "text": "Breaking"}])["articles"] == 6
        api("DELETE", "corpora/c/articles/a")
        assert time.monotonic() - started < 4 and thread.is_alive()
        api("POST", "corpora/c/articles", [{"id": n, "text": "Many"} for n in range(1001)], status=409)
    finally:
        stop.set()
        thread.join()
    assert "flash" in stored() and "a" not in stored() and len(stored()) == corpus_named("c").article_count


@pytest.mark.parametrize("kind", ["corpora.import_files", "corpora.delete"])
def test_a_job_that_is_cancelled_before_it_commits_changes_nothing(old, admin, run_jobs, monkeypatch, tmp_path, kind):
    from triangle_app.corpora import deletion
    from triangle_app.jobs.commit import committing

    def cancelled_just_before():
        assert cancel_job(Job.objects.get())
        return committing()

    for module in (versions, deletion):
        monkeypatch.setattr(module, "committing", cancelled_just_before)
    if kind == "corpora.delete":
        enqueue(kind, "Delete", {"corpus": corpus_named("c").pk})
    else:
        (file := tmp_path / "a.csv").write_text("id,text\nz,New words\n")
        admin.post("/corpora/upload/", {"name": "c", "file": file.open()})
    assert [job.state for job in run_jobs()] == ["cancelled"] and len(stored()) == 5


def test_a_change_that_races_a_delete_is_refused(old, triangle):
    article = revision("a")
    assert article.corpus.name == "c"
    triangle("corpus", "delete", "c", "--yes")
    with pytest.raises(Refusal, match="deleted meanwhile"):
        edit_article(article, {"text": "Late"})
    assert not Corpus.objects.exists() and not Body.objects.exists()


def test_storing_a_studys_own_texts_does_not_commit_its_job(db):
    from triangle_app.jobs.commit import running_job

    job = Job.objects.create(kind="studies.create", state=Job.State.RUNNING)
    outer = running_job.set(Job.objects.filter(pk=job.pk))
    try:
        assert store_articles("own", records(a="A summary"), listed=False).added == 1
    finally:
        running_job.reset(outer)
    assert cancel_job(job)
