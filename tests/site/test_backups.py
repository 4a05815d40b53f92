import io
import json
import zipfile

import pytest
from django.core.files.base import ContentFile

from evaluation.errors import Refusal
from tests.support import news
from tests.support.evaluators import fetch, hidden_fields
from tests.support.installation import Installation
from triangle_app.accounts.models import User
from triangle_app.jobs.models import Job
from triangle_app.jobs.services import cancel_job
from triangle_app.site import backups
from triangle_app.site.backups import restore_backup, write_backup
from triangle_app.storage import lasting_keys, stored_keys

pytestmark = pytest.mark.django_db(transaction=True)


def fill(site, news_file, tmp_path):
    site.json("corpus", "import", "news", news_file)
    site.json("model", "train", "news", "lda", "--kind", "lda", "--topics", "3,8")
    site.json("corpus", "import", "news", news.write_jsonl(tmp_path / "later.jsonl", news.articles(3, seed=1)))
    site.json("study", "create", "s", "--corpus", "news", "--models", "lda-3,lda-8", "--evaluators", 2)
    return site.json("study", "links", "s")["links"][0]["path"]


def answer(site, path, count):
    page = fetch(site.url + path, {"start": "yes"})
    for _ in range(count):
        page = fetch(site.url + path, hidden_fields(page) | {"choice": "left"})
    return page


def contents(site, tmp_path):
    site.json("study", "export", "s", tmp_path / "answers.csv")
    site.json("corpus", "export", "news", tmp_path / "articles.jsonl")
    return (
        (tmp_path / "answers.csv").read_text(),
        (tmp_path / "articles.jsonl").read_text(),
        site.json("study", "results", "s")["models"],
        site.json("recommend", "lda-8", "n1-001"),
        site.json("corpus", "search", "news", "referee"),
    )


@pytest.mark.parametrize("target", ["second_embedded", "scaled_out"])
def test_a_backup_made_while_serving_carries_everything(request, embedded, news_file, tmp_path, target):
    new = request.getfixturevalue(target)
    path = fill(embedded, news_file, tmp_path)
    answer(embedded.start(), path, 5)
    before = contents(embedded, tmp_path)
    embedded.json("backup", backup := tmp_path / "backup.zip")
    assert backup.stat().st_mode & 0o077 == 0

    new.json("restore", backup)
    assert contents(new, tmp_path) == before
    new.start_web()
    assert "Question 7 of 16" in answer(new, path, 1)
    assert "already holds data" in new.run("restore", backup).stderr


@pytest.fixture
def second_embedded(tmp_path):
    installation = Installation(tmp_path / "second")
    yield installation
    installation.stop()


def rewritten(tmp_path, change):
    original, path = io.BytesIO(), tmp_path / "changed.zip"
    write_backup(original)
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, change(name, source.read(name)))
    return path


def test_a_damaged_backup_restores_nothing(tmp_path):
    User.objects.create(username="saved")
    path = rewritten(tmp_path, lambda name, data: data.splitlines()[0] if name.endswith("user.jsonl") else data)
    User.objects.update(username="present")
    with pytest.raises(Refusal, match="damaged"):
        restore_backup(path)
    assert User.objects.get().username == "present"


def test_a_backup_from_a_later_release_says_so(tmp_path):
    def from_the_future(name, data):
        return json.dumps(json.loads(data) | {"migration": "9999_later"}) if name == "manifest.json" else data

    with pytest.raises(Refusal, match="newer Triangle"):
        restore_backup(rewritten(tmp_path, from_the_future))


def test_an_admin_backs_up_and_restores_by_page(admin, run_jobs):
    admin.post("/backups/")
    (job,) = run_jobs()
    backup = io.BytesIO(b"".join(admin.get(f"/backups/{job.pk}.zip").streaming_content))
    User.objects.create(username="later")
    admin.post("/backups/restore/", {"file": backup})
    assert [job.state for job in run_jobs()] == ["done"]
    assert list(User.objects.values_list("username", flat=True)) == ["admin"]
    assert "The backup was restored" in admin.get("/", follow=True).text


@pytest.mark.parametrize("kind", ["scored files", "API tokens"])
def test_a_restore_erases_no_work(tmp_path, admin, triangle, run_jobs, kind):
    path = rewritten(tmp_path, lambda name, data: data)
    if kind == "API tokens":
        triangle("token", "create", "site")
    else:
        admin.post("/scoring/", {"file": ContentFile(b"candidate,references\na b,a c\n", name="rows.csv")})
        run_jobs()
    page = admin.get("/backups/").text
    assert kind in page and "Restore it" not in page
    with pytest.raises(Refusal, match=kind):
        restore_backup(path)


def test_a_restore_that_is_cancelled_at_the_last_moment_changes_nothing(tmp_path, admin, run_jobs, monkeypatch):
    with rewritten(tmp_path, lambda name, data: data).open("rb") as file:
        admin.post("/backups/restore/", {"file": file})
    User.objects.create(username="later")
    replace = backups._replace_tables
    monkeypatch.setattr(backups, "_replace_tables", lambda *rest: cancel_job(Job.objects.get()) and replace(*rest))
    assert [job.state for job in run_jobs()] == ["cancelled"]
    assert User.objects.filter(username="later").exists()


def test_a_backup_holds_every_file_that_was_stored(triangle, corpus, admin, run_jobs, settings, tmp_path):
    """Fails when a new kind of file has a key that storage.py does not know as Triangle's own."""
    settings.MEDIA_ROOT = tmp_path / "files"
    for kind in ("lda", "tfidf", "lsa"):
        triangle("model", "train", "news", kind, "--kind", kind)
    admin.post("/scoring/", {"file": ContentFile(b"candidate,references\na b,a c\n", name="rows.csv")})
    run_jobs()
    stored = {str(file.relative_to(settings.MEDIA_ROOT)) for file in settings.MEDIA_ROOT.rglob("*") if file.is_file()}
    assert len(stored) > 10 and stored == lasting_keys() | set(stored_keys("uploads"))
