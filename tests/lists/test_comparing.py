import numpy as np
import pytest

from evaluation.errors import Refusal
from evaluation.recommending.retrieval import recall_and_ndcg
from tests.results.crowd import import_model
from triangle_app.spaces.models import Space


@pytest.fixture
def editors(triangle, corpus, tmp_path):
    """Editors who pick the three links that "truth" ranks first."""
    import_model(triangle, tmp_path, "truth", 0)
    import_model(triangle, tmp_path, "rough", 0.9)
    triangle("serving", "export", "truth", tmp_path / "picks.csv", "-n", 3)
    triangle("model", "import", "news", "editors", tmp_path / "picks.csv", "--lists")
    return Space.objects.get(name="editors")


def test_scores_equal_their_definitions():
    rng = np.random.default_rng(0)
    for _ in range(200):
        shown, picked = (rng.permutation(12)[: rng.integers(1, 8)].tolist() for _ in range(2))
        gain = sum(1 / np.log2(rank + 2) for rank, link in enumerate(shown) if link in picked)
        ideal = sum(1 / np.log2(rank + 2) for rank in range(len(picked)))
        found = recall_and_ndcg(*(np.array([links + [-1] * (8 - len(links))]) for links in (shown, picked)))
        assert np.ravel(found) == pytest.approx([len({*shown} & {*picked}) / len(picked), gain / ideal])


def test_the_model_that_editors_follow_finds_all_their_links(triangle, editors):
    found = triangle("model", "compare", "rough,truth", "--against", "editors")
    truth, rough = found["models"]
    assert (truth["name"], truth["recall"], truth["ndcg"], found["anchors"]) == ("truth", 1, pytest.approx(1), 120)
    assert rough["recall_interval"][0] < rough["recall"] < rough["recall_interval"][1] < 0.7
    assert all(pair["a"] == "truth" and pair["interval"][0] > 0 and pair["p"] < 0.001 for pair in found["comparisons"])
    assert "ahead of rough" in found["text"]
    assert triangle("model", "compare", "truth", "--against", "editors", "--top", 1)["models"][0][
        "recall"
    ] == pytest.approx(1 / 3)


def test_models_are_compared_on_the_articles_that_all_cover(triangle, editors, tmp_path):
    import_model(triangle, tmp_path, "half", 0, articles=60)
    found = triangle("model", "compare", "truth,half", "--against", "editors")
    assert (found["anchors"], found["left_out"]) == (60, 60)


@pytest.mark.parametrize(("models", "against"), [("rough", "truth"), ("editors", "editors")])
def test_only_other_models_are_scored_and_only_on_lists(triangle, editors, models, against):
    with pytest.raises(Refusal, match="is not"):
        triangle("model", "compare", models, "--against", against)


def test_the_page_scores_models(researcher, editors, run_jobs):
    researcher.post(editors.get_absolute_url(), {"models": ["truth", "rough"], "top": 5})
    page = researcher.get(run_jobs()[-1].get_absolute_url()).text
    assert "truth shows 100% of the links of editors" in page and "truth − rough" in page
