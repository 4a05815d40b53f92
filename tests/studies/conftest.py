import pytest

from triangle_app.studies.selectors import study_named


@pytest.fixture
def make_study(triangle, spaces):
    def make(*options, name="study"):
        triangle("study", "create", name, "--corpus", "news", "--models", "lda-3,lda-8", *options)
        return study_named(name)

    return make


@pytest.fixture
def study(make_study):
    return make_study("--design", "graded", "--questions", 4, "--evaluators", 3)


@pytest.fixture
def link(study):
    return study.evaluators.first().get_absolute_url()
