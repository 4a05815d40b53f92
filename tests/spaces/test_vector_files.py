import numpy as np
import pytest
from django.core.management import CommandError

from evaluation.errors import Refusal
from tests.support import news
from triangle_app.spaces import exporting, services, vectors
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import space_named


@pytest.fixture
def bring(triangle, corpus, tmp_path):
    def import_vectors(rows, *options):
        np.savez(tmp_path / "own.npz", ids=list(rows), vectors=list(rows.values()))
        return triangle("model", "import", "news", "own", tmp_path / "own.npz", *options)

    return import_vectors


@pytest.mark.parametrize(
    ("kind", "file", "most_dense"),
    [("lda", "out.npz", 10**6), ("lda", "out.csv", 10**6), ("tfidf", "out.npz", 10**6), ("tfidf", "out.npz", 0)],
)
def test_exported_vectors_come_back_with_the_same_distances(
    triangle, train, publish, tmp_path, monkeypatch, kind, file, most_dense
):
    monkeypatch.setattr(exporting, "MOST_DENSE_VALUES", most_dense)
    space = train("model", "--kind", kind, "--topics", "5")
    ids = list(publish(*news.articles(2, seed=1)).values())
    assert triangle("model", "export", "model", tmp_path / file)["articles"] == 122
    triangle("model", "import", "news", "back", tmp_path / file, "--distance", space.distance)
    before, after = (vectors.geometry(one, ids).between(121, range(122)) for one in (space, space_named("back")))
    assert after == pytest.approx(before, abs=1e-12)


def test_rows_are_matched_by_id_and_keep_their_precision(triangle, bring, tmp_path):
    bring({"n0-002": [0.1, -3.0], "n0-000": [1 / 3, 2.0]})
    triangle("model", "export", "own", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as saved:
        assert saved["ids"].tolist() == ["n0-000", "n0-002"]
        assert saved["vectors"].tolist() == [[1 / 3, 2.0], [0.1, -3.0]]


@pytest.mark.parametrize(("distance", "zeros_count"), [("cosine", False), ("euclidean", True)])
def test_articles_without_a_usable_row_are_left_out(bring, publish, distance, zeros_count):
    result = bring({"n0-000": [1, 0], "n0-001": [0, 1], "n0-002": [0, 0]}, "--distance", distance)
    assert f"{118 - zeros_count} articles have no usable vector" in result["message"]
    assert vectors.usable(space_named("own"), list(publish().values())[:4]).tolist() == [True, True, zeros_count, False]


def test_an_imported_vector_survives_a_new_category_but_not_a_new_text(bring, publish):
    bring({"n0-000": [1.0, 2.0], "n0-001": [3.0, 4.0]})
    first, second = news.articles(2)
    ids = publish(first | {"category": "other"}, second | {"text": "Rewritten."})
    assert vectors.usable(space_named("own"), [ids["n0-000"], ids["n0-001"]]).tolist() == [True, False]
    assert vectors.vectors_of(space_named("own"), [ids["n0-000"]]).tolist() == [[1.0, 2.0]]


def test_unknown_ids_are_refused_unless_they_are_to_be_skipped(bring, publish):
    rows = {"n0-001": [1.0, 2.0], "stranger": [5.0, 5.0], "n0-000": [3.0, 4.0]}
    with pytest.raises(Refusal, match=r"“stranger”.*--skip-unknown"):
        bring(rows)
    bring(rows, "--skip-unknown")
    assert vectors.vectors_of(space_named("own"), [publish()["n0-001"]]).tolist() == [[1.0, 2.0]]


@pytest.mark.parametrize(
    ("row", "distance", "cause"),
    [([-1, 2], "kl", "negative"), ([0, 0], "cosine", "at least two"), ([1, 2], "far", "invalid choice")],
)
def test_vectors_that_give_no_distances_are_refused(bring, row, distance, cause):
    with pytest.raises((Refusal, CommandError), match=cause):
        bring({"n0-000": [1, 1], "n0-001": row}, "--distance", distance)
    assert not Space.objects.exists()


def test_a_blend_has_no_vectors_to_export(triangle, spaces, tmp_path):
    services.create_blend("mix", [(spaces[0], 1, None)])
    with pytest.raises(Refusal, match="Export its parts"):
        triangle("model", "export", "mix", tmp_path / "out.npz")
    assert not (tmp_path / "out.npz").exists()
