import pytest
from django.utils import timezone

from triangle_app.corpora.services import store_articles
from triangle_app.files.articles import ArticleRecord
from triangle_app.studies.building import ABANDONED_AFTER, building, clear_abandoned
from triangle_app.studies.models import Study


@pytest.mark.django_db(transaction=True)
def test_a_build_that_died_is_cleared_and_one_that_is_only_slow_is_not():
    corpus = store_articles("c", [ArticleRecord(id="a", text="Rain.")]).corpus
    Study.objects.create(name="/died", corpus=corpus, planned_answers=0)
    with building(Study(name="slow", corpus=corpus, planned_answers=0), [], Study.State.CLOSED):
        Study.objects.update(created_at=timezone.now() - 2 * ABANDONED_AFTER)
        clear_abandoned()
    assert list(Study.objects.values_list("name", "state")) == [("slow", "closed")]
