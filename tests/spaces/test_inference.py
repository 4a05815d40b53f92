from types import SimpleNamespace

import numpy as np
import pytest

from evaluation.errors import Refusal
from tests.support import news
from triangle_app.spaces import inference, services, stored, vectors
from triangle_app.spaces.inference import read_placements
from triangle_app.spaces.models import Placement, Space

WORDLESS = {"id": "blank", "text": "1984, 1985, 1986."}


@pytest.mark.parametrize("options", [("--topics", "6"), ("--kind", "tfidf"), ("--kind", "lsa", "--topics", "6")])
def test_a_later_article_lies_where_its_twin_was_trained(train, publish, run_jobs, options):
    space = train("model", *options)
    ids = publish(news.articles()[5] | {"id": "twin"}, WORDLESS)
    assert [job.state for job in run_jobs()] == ["done"]
    assert space.placements.count() == 2
    rows = [ids["twin"], ids["n0-000"], ids["blank"], ids["n0-005"], ids["twin"]]
    distances = vectors.geometry(space, rows).between(0, [3, 4, 1])
    assert distances[:2] == pytest.approx(0, abs=1e-6)
    assert distances[2] > 0.1
    assert vectors.usable(space, rows).tolist() == [True, True, False, True, True]


def test_an_edit_is_placed_anew_and_the_old_wording_keeps_its_vector(train, publish):
    space, old = train(), publish()["n0-000"]
    ids = publish(news.articles()[1] | {"id": "n0-000"})
    first, edited, model = vectors.strongest_topics(space, [old, ids["n0-000"], ids["n0-001"]])
    assert first != edited == model


def test_a_wording_replaced_before_training_can_still_be_judged(train, publish):
    old = publish()["n0-000"]
    publish(news.articles()[1] | {"id": "n0-000"})
    space = train()
    assert vectors.usable(space, [old]).all()
    assert not space.placements.exists()
    vectors.place_missing(space, [old, old])
    assert space.placements.get().revision_id == old


def test_readers_catch_up_by_edition_and_nothing_is_placed_twice(train, publish):
    space = train()
    publish(*news.articles(3, seed=1))
    assert (inference.place_new(space), inference.place_new(space)) == (3, 0)
    seen = Space.objects.get().edition
    ids = publish(*news.articles(2, seed=2))
    inference.place_new(space)
    newer = read_placements(space, space.placements.filter(edition__gt=seen))
    assert sorted(newer.revision_ids) == [ids["n2-000"], ids["n2-001"]]
    assert np.array_equal(newer.vectors, vectors.vectors_of(space, newer.revision_ids))


def test_a_model_that_cannot_be_opened_does_not_hold_up_the_others(triangle, spaces, publish):
    stored.delete_folder(spaces[0].folder)
    stored._open_model.cache_clear()
    publish(*news.articles(1, seed=1))
    with pytest.raises(Refusal, match="“lda-3” could not place"):
        triangle("model", "place", "news")
    assert [space.placements.count() for space in spaces] == [0, 1]


def test_empty_articles_are_reported_until_they_are_mended(triangle, corpus, publish):
    publish(WORDLESS)
    assert "1 article has no usable vector" in triangle("model", "train", "news", "model", "--topics", "3")["message"]
    assert triangle("model", "show", "model")["empty_articles"] == ["blank"]
    with pytest.raises(Refusal, match="no usable vector for “blank”"):
        triangle("model", "explain", "model", "n0-000", "blank")
    publish(WORDLESS | {"text": "A storm and a flood."})
    assert triangle("model", "show", "model")["empty_articles"] == []


def test_a_blend_sums_the_weighted_distances_of_its_parts(spaces, publish):
    ids = list(publish(*news.articles(2, seed=1)).values())[-5:]
    taste, later = SimpleNamespace(pk=4, name="taste"), SimpleNamespace(pk=7, name="later")
    inner = services.create_blend("inner", [(spaces[0], 2, None), (spaces[1], 1, np.ones(8))], tuned_on=taste)
    outer = services.create_blend("outer", [(inner, 0.5, None), (spaces[1], 0, None)])
    roots = np.sqrt(vectors.vectors_of(spaces[1], ids))
    expected = vectors.geometry(spaces[0], ids).between(0, range(5)) + 0.5 * ((roots - roots[0]) ** 2).sum(axis=1)
    assert vectors.geometry(outer, ids).between(0, range(5)) == pytest.approx(expected, abs=1e-5)
    assert outer.tuned_on == "taste"
    assert services.create_blend("again", [(outer, 1, None)], tuned_on=later).learned_from == {4, 7}


def test_loose_texts_are_measured_without_being_stored(spaces):
    blend = services.create_blend("blend", [(space, 1, None) for space in spaces])
    geometry, usable = vectors.text_geometry(blend, ["storm flood", "storm flood rain", "bank shares", "1984"])
    assert usable.tolist() == [True, True, True, False]
    assert geometry.between(0, 1) < geometry.between(0, 2)
    assert not Placement.objects.exists()


@pytest.mark.parametrize(("weight", "by_topic"), [(0, None), (-1, None), (float("nan"), None), (1, [1, 1])])
def test_weights_that_make_no_distance_are_refused(spaces, weight, by_topic):
    with pytest.raises(Refusal, match="weight"):
        services.create_blend("blend", [(spaces[0], weight, by_topic)])


def test_deleting_removes_rows_and_files_and_frees_the_name(triangle, train, publish):
    space = train()
    publish(*news.articles(1, seed=1))
    inference.place_new(space)
    triangle("model", "delete", "model")
    assert not Placement.objects.exists()
    assert space.folder not in stored.stored_folders()
    assert train().pk != space.pk


def test_deleting_names_everything_that_rests_on_a_model(triangle, spaces, study_of):
    from triangle_app.recommendations.models import Serving

    study_of(spaces[0])
    services.create_blend("mix", [(spaces[0], 1, None)])
    Serving.objects.update_or_create(corpus=spaces[0].corpus, defaults={"live": spaces[0]})
    with pytest.raises(Refusal, match=r"recommendations.*the blend “mix”.*the study “taste”"):
        triangle("model", "delete", "lda-3")
    assert Space.objects.get(name="lda-3").ready
