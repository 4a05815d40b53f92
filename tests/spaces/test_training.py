from datetime import timedelta

import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.spaces import SUGGESTED_CANDIDATES, Settings
from tests.support import news
from tests.support.services import wait_until
from triangle_app.jobs.commit import Interrupted
from triangle_app.jobs.models import Job
from triangle_app.jobs.services import enqueue
from triangle_app.names import UnknownName
from triangle_app.spaces import job_requests, stored, tasks, training
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import StillTraining, space_named
from triangle_app.spaces.texts import CountsCache, TrainingSet

SMALL = [("a", Settings(topics=3)), ("b", Settings(topics=4))]


def vectors(space):
    return stored.trained_matrix(space).points.vectors


def test_each_number_of_topics_makes_a_named_model(triangle, spaces):
    listed = triangle("model", "list")["models"]
    assert [(model["name"], model["dimensions"], model["distance"]) for model in listed] == [
        ("lda-3", 3, "kl"),
        ("lda-8", 8, "kl"),
    ]


def test_the_suggested_candidates_come_from_one_command(triangle, corpus, tiny_embedding):
    made = triangle("model", "train", "news", "try", "--suggested")["models"]
    assert made == [f"try-{name}" for name in SUGGESTED_CANDIDATES]


def test_a_model_records_how_it_was_made(triangle, train):
    train("model", "--topics", "4", "--runs", "2", "--seed", "7", "--language", "en", "--stop-words", "goal, bank")
    shown = triangle("model", "show", "model")
    assert (shown["settings"]["seed"], shown["dimensions"], shown["articles"]) == (7, 8, 120)
    assert shown["settings"]["preprocessing"]["stop_words"] == ["bank", "goal"]
    assert shown["versions"]["numpy"] == np.__version__
    topics = triangle("model", "topics", "model", "--words", "200")["topics"]
    assert len(topics) == 8
    assert not {"goal", "bank"} & {word for topic in topics for word in topic["words"]}


def test_the_fingerprint_follows_the_articles_and_not_the_corpus(triangle, train, news_file, publish):
    first = train("first").record["fingerprint"]
    triangle("corpus", "import", "twin", news_file)
    triangle("model", "train", "twin", "twin", "--topics", "3")
    publish(news.articles()[0] | {"text": "A storm and a flood."})
    assert space_named("twin").record["fingerprint"] == first != train("edited").record["fingerprint"]


def test_a_second_training_reads_no_text_and_gives_the_same_vectors(train, monkeypatch):
    first = train("first")
    monkeypatch.setattr(TrainingSet, "read", lambda snapshot: pytest.fail("the corpus was read again"))
    assert np.array_equal(vectors(train("second")), vectors(first))


def test_damaged_word_counts_are_counted_again(train, corpus):
    first = train("first")
    (cached,) = CountsCache(TrainingSet.of(corpus)).folder.iterdir()
    cached.write_bytes(cached.read_bytes()[:100])
    assert np.array_equal(vectors(train("second")), vectors(first))


def test_only_plain_arrays_and_json_are_stored_and_the_matrix_is_mapped(train):
    space = train()
    paths = list(stored.local_path(space.folder).iterdir())
    assert {path.suffix for path in paths} == {".npy", ".json"}
    assert not any(np.load(path, allow_pickle=False).dtype.hasobject for path in paths if path.suffix == ".npy")
    assert isinstance(stored.trained_matrix(space).points.table.base, np.memmap)


def test_missing_files_are_named_as_the_cause(triangle, train):
    stored.delete_folder(train().folder)
    stored._open_model.cache_clear()
    with pytest.raises(Refusal, match="missing or damaged"):
        triangle("model", "topics", "model")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--topics", "many"], "not a number of topics"),
        (["--topics", "1000000"], "from 2 to 1,000"),
        (["--topics", "4,4"], "only once"),
        (["--kind", "tfidf", "--topics", "4,5"], "no number of topics"),
        (["--kind", "lsa", "--distance", "kl"], "does not apply"),
        (["--kind", "magic"], "invalid choice: .magic."),
        (["--suggested", "--runs", "2"], "only a seed"),
    ],
)
def test_bad_settings_are_refused_before_any_work(triangle, corpus, options, cause):
    with pytest.raises((Refusal, CommandError), match=cause):
        triangle("model", "train", "news", "model", *options)
    assert not Job.objects.filter(kind="spaces.train").exists()


def test_a_name_in_use_is_refused(train):
    train()
    with pytest.raises(Refusal, match="already a model named “model”"):
        train()


def test_cancelling_the_second_model_leaves_nothing_of_the_first(corpus):
    def cancel_at_b(step, done, total):
        if step.startswith("b:"):
            raise Interrupted

    before = stored.stored_folders()
    with pytest.raises(Interrupted):
        training.train_models(corpus, SMALL, progress=cancel_at_b)
    assert not Space.objects.exists()
    assert stored.stored_folders() == before


def test_a_name_taken_during_training_fails_all_of_the_models(corpus):
    def take_b(step, done, total):
        Space.objects.get_or_create(name="b", corpus=corpus)

    with pytest.raises(Refusal, match="already a model named “b”"):
        training.train_models(corpus, SMALL, progress=take_b)
    assert not Space.objects.filter(name="a").exists()


def test_a_job_that_is_run_again_after_publishing_succeeds(corpus):
    arguments = job_requests.training_request(corpus, SMALL).arguments
    results = [tasks.train(lambda *report: None, **arguments) for _ in range(2)]
    assert results[0] == results[1]
    assert Space.objects.count() == 2


def test_a_waiting_model_is_still_training_until_its_job_falls_silent(corpus):
    enqueue(*job_requests.training_request(corpus, SMALL))
    with pytest.raises(StillTraining):
        space_named("a")
    Job.objects.filter(kind="spaces.train").update(state="running", heartbeat_at=timezone.now() - timedelta(minutes=5))
    with pytest.raises(UnknownName):
        space_named("a")


def test_only_the_files_of_dead_attempts_are_cleared(corpus, train):
    folders = {}
    for state in ("failed", "running", "of another database"):
        request = job_requests.training_request(corpus, SMALL)
        if state in Job.State.values:
            Job.objects.create(kind=request.kind, arguments=request.arguments, state=state)
        folders[state] = stored.new_folder(request.arguments["ticket"])
        default_storage.save(f"{folders[state]}/vectors.npy", ContentFile(b"half"))
    train("a")
    left = [state for state, folder in folders.items() if folder in stored.stored_folders()]
    assert left == ["running", "of another database"]


def test_a_killed_command_leaves_no_model_and_frees_its_name(embedded, news_file):
    embedded.json("corpus", "import", "news", news_file)
    training = embedded.spawn("model", "train", "news", "m", "--topics", "2,100", "--runs", "20", "--passes", "500")
    wait_until(lambda: "Pass" in embedded.log.read_text(), what="training")
    embedded.kill(training)
    assert embedded.json("model", "list") == {"models": []}
    assert embedded.json("model", "train", "news", "m-2", "--topics", "2")["models"] == ["m-2"]


def test_models_work_from_storage_that_is_not_a_local_folder(triangle, train, settings):
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "django.core.files.storage.InMemoryStorage"}}
    space = train()
    assert len(triangle("model", "article", "model", "n0-000")["closest"]) == 6
    triangle("model", "delete", "model")
    assert not stored.cache_folder(space.folder).exists()
