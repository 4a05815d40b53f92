import pytest

from evaluation import encoders
from tests.support import news
from tests.support.embeddings import write_embedding
from triangle_app.corpora.selectors import corpus_named, current_revisions
from triangle_app.spaces.selectors import space_named


@pytest.fixture
def train(triangle, corpus):
    def train_one(name="model", *options):
        triangle("model", "train", "news", name, *(options or ("--topics", "6")))
        return space_named(name)

    return train_one


@pytest.fixture
def tiny_embedding(tmp_path, monkeypatch):
    """In place of the default one, which would have to be downloaded."""
    stand_in = encoders.load_encoder(str(write_embedding(tmp_path / "tiny")))
    monkeypatch.setattr(encoders, "load_encoder", lambda name, int8: stand_in)


@pytest.fixture
def publish(triangle, tmp_path):
    """Add or edit articles, and return the revision keys of the whole corpus by article id."""

    def publish_articles(*articles):
        if articles:
            triangle("corpus", "import", "news", news.write_jsonl(tmp_path / "more.jsonl", articles), "--update")
        return dict(current_revisions(corpus_named("news")).order_by("pk").values_list("article_id", "pk"))

    return publish_articles


@pytest.fixture
def study_of(corpus):
    """A study that a model judges, with one question for each anchor."""
    from triangle_app.studies.models import Question, Study, StudyJudge

    def create(space, anchors=()):
        study = Study.objects.create(name="taste", corpus=corpus, state="open")
        StudyJudge.objects.create(study=study, name=space.name, space=space, packed_distances=b"")
        for number, anchor in enumerate(anchors):
            Question.objects.create(study=study, number=number, anchor_id=anchor, a_id=anchor, b_id=anchor)
        return study

    return create
