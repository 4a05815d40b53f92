import threading
import time
from datetime import timedelta
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.spaces import Settings
from tests.support import news
from tests.support.api import Caller
from triangle_app.corpora.deletion import delete_corpus
from triangle_app.database import interactive_transaction
from triangle_app.jobs.models import Job
from triangle_app.jobs.services import cancel_job, enqueue
from triangle_app.recommendations.models import Serving
from triangle_app.spaces import job_requests, services, stored, training, usage
from triangle_app.spaces.models import Space
from triangle_app.spaces.texts import clear_caches

SMALL = [("a", Settings(topics=3))]


@pytest.mark.django_db(transaction=True)
def test_a_deletion_waits_for_a_promotion_under_way_and_is_then_refused(train):
    space, held = train(), threading.Event()

    def promote_slowly():
        with interactive_transaction():
            services.hold(space)
            held.set()
            time.sleep(0.2)
            Serving.objects.update_or_create(corpus=space.corpus, defaults={"live": space})
        connection.close()

    (other := threading.Thread(target=promote_slowly)).start()
    held.wait()
    with pytest.raises(Refusal, match="is used by"):
        services.delete_space(space)
    other.join()
    assert Serving.objects.get().live.ready


def test_nothing_can_come_to_rest_on_a_deleted_model(spaces):
    services.delete_space(Space.objects.get(pk=spaces[0].pk))
    with pytest.raises(Refusal, match="“lda-3” has been deleted"):
        services.create_blend("mix", [(space, 1, None) for space in spaces])
    assert list(Space.objects.all()) == [spaces[1]]


def test_a_hidden_model_that_is_still_pointed_at_does_not_stop_other_deletions(spaces):
    Serving.objects.update_or_create(corpus=spaces[0].corpus, defaults={"live": spaces[0]})
    Space.objects.filter(pk=spaces[0].pk).update(ready=False, name=f"deleted/{spaces[0].pk}")
    services.delete_space(spaces[1])
    assert list(Space.objects.all()) == [spaces[0]]


@pytest.mark.parametrize("moment", ["a: Reading articles", "a: Saving"])
def test_deleting_the_corpus_during_training_leaves_no_model(corpus, moment):
    clear_caches(corpus.pk)

    def delete_it(step, done, total):
        if step == moment and type(corpus).objects.exists():
            delete_corpus(type(corpus).objects.get())

    before = stored.stored_folders()
    with pytest.raises(Refusal, match="was deleted"):
        training.train_models(corpus, SMALL, progress=delete_it)
    assert not Space.objects.exists()
    assert stored.stored_folders() == before


def test_a_training_cancelled_at_the_last_moment_publishes_nothing(corpus, run_jobs, monkeypatch):
    job = enqueue(*job_requests.training_request(corpus, SMALL))
    monkeypatch.setattr(stored, "save_model", lambda *arguments: cancel_job(job))
    run_jobs()
    assert Job.objects.get(pk=job.pk).state == "cancelled"
    assert not Space.objects.exists()


def test_a_loss_is_shown_and_must_be_accepted(triangle, researcher, train, monkeypatch):
    url = f"/models/{train().pk}/delete/"
    monkeypatch.setattr(usage, "_finders", [lambda space: [usage.Use("A rollback needs it.", blocks=False)]])
    page = researcher.get(url).text
    assert "A rollback needs it." in page and "rests on it" not in page
    researcher.post(url)  # From a page that was opened before the loss arose.
    with pytest.raises(Refusal, match=r"A rollback needs it\. Delete it anyway: pass --force"):
        triangle("model", "delete", "model")
    researcher.post(url, {"force": "1"})
    assert not Space.objects.exists()


def test_an_older_blend_is_not_tied_to_a_study_that_reused_the_name(spaces, study_of):
    study = study_of(spaces[0])
    for name, days in (("before", -1), ("after", 1)):
        made = timezone.now() + timedelta(days=days)
        Space.objects.create(name=name, corpus=study.corpus, kind="blend", tuned_on=study.name, created_at=made)
    (migration,) = Path(apps.get_app_config("triangle_app").path).glob("migrations/*_tuned_on_by_key.py")
    import_module(f"triangle_app.migrations.{migration.stem}").identify_studies(apps, None)
    assert [Space.objects.get(name=name).learned_from for name in ("before", "after")] == [set(), {study.pk}]


def test_a_read_only_token_sees_no_word_that_only_embargoed_articles_have(triangle, corpus, publish, train):
    publish(news.articles()[0] | {"id": "secret", "text": "zebra " * 300 + "goal", "published": "2999-01-01"})
    train()

    def words(*options):
        caller = Caller(triangle("token", "create", f"token{len(options)}", *options)["token"])
        topics = caller("GET", "models/model/topics?words=100")["topics"]
        return {word for topic in topics for word in topic["words"]}

    assert words("--write") - words() == {"zebra"}
