import numpy as np
import pytest
from scipy import stats

from evaluation.errors import Refusal
from tests.results import crowd
from triangle_app.results.services import current_results
from triangle_app.studies.services import set_exclusion


def odd_one(screen):
    return int(min(screen.arrangement, key=screen.arrangement.count))


def test_ten_right_of_fifteen_tell_a_pair_apart(create):
    study = create("--protocol", "odd-one-out", "--questions", 1, "--evaluators", 15)
    crowd.answer(study, lambda screen, *_: {"choice": odd_one(screen)}, limit=10)
    unfinished = current_results(study)
    assert (unfinished["verdict"]["outcome"], unfinished["pairs"][0]["d_prime"]) == ("collecting", None)
    crowd.answer(study, lambda screen, *_: {"choice": 1 - odd_one(screen)})
    results = current_results(study)
    figures = [results["pairs"][0][key] for key in ("p", "chi2", "p_chi2", "discriminators", "d_prime")]
    assert figures == pytest.approx([0.00850427, 7.5, 0.0061699, 0.5, 2.32138], rel=1e-4)
    assert results["verdict"]["text"].startswith("People can tell the two texts apart")


def test_a_known_threshold_comes_back_and_one_click_makes_it_the_near_duplicate_rule(create, work, researcher):
    study = create("--protocol", "odd-one-out", "--questions", 40, "--evaluators", 30, models="truth")
    crowd.answer(study, crowd.spot_odd_text)
    (model,) = current_results(study)["models"]
    threshold = model["threshold"]
    assert threshold["value"] == pytest.approx(1, abs=0.15)
    assert threshold["interval"][0] < 1 < threshold["interval"][1]
    work()
    page = researcher.get(f"{study.get_absolute_url()}results/").text
    assert f'name="distance" value="{threshold["value"]!r}"' in page
    rule = {"model": model["space"], "distance": threshold["value"]}
    assert "now count as near-duplicates" in researcher.post("/serving/near-duplicates/", rule, follow=True).text


def test_the_odd_one_of_three_is_scored_against_a_third(create, triangle, tmp_path):
    study = create("--protocol", "odd-of-three", "--questions", 50, "--evaluators", 6)
    answers = crowd.answer(study, crowd.spot_odd_article)
    truth = study.judges.first().distances
    results = current_results(study)
    share = np.mean([truth[answer.question.number].argmin() == answer.choice for answer in answers])
    assert results["models"][0]["agreement"] == pytest.approx(share)
    assert results["models"][0]["chi2"] == pytest.approx(300 * (share - 1 / 3) ** 2 / (2 / 9))
    assert results["verdict"]["leader"] == "truth"
    with pytest.raises(Refusal, match="not triplets"):
        triangle("study", "arrays", "trial", tmp_path / "out.npz")


@pytest.fixture
def rated(create):
    study = create("--protocol", "rating", "--questions", 24, "--evaluators", 7)
    crowd.answer(study, crowd.rate_carelessly, people=[study.evaluators.first()])
    crowd.answer(study, crowd.rate)
    return study


def test_screening_excludes_by_default_and_can_be_overruled(rated):
    results = current_results(rated)
    assert [person["excluded"] for person in results["people"]] == [True] + [False] * 6
    assert "hidden reference" in results["people"][0]["reason"]
    assert results["evaluators"] == 6 and results["verdict_without_exclusions"]
    set_exclusion(rated.evaluators.first(), False)
    assert current_results(rated)["evaluators"] == 7


def test_ratings_give_means_correlations_and_derived_triplets(rated):
    results, truth = current_results(rated), rated.judges.first().distances
    kept = rated.answers.exclude(evaluator=rated.evaluators.first()).order_by("question__number")
    values = np.array([answer.ratings for answer in kept]).reshape(24, 6, -1)
    first = results["screens"][0]["candidates"]
    assert [candidate["role"] for candidate in first] == ["hidden reference", *["candidate"] * 4, "low anchor"]
    assert [candidate["mean"] for candidate in first] == pytest.approx(values[0].mean(axis=0))
    assert first[1]["interval"] == pytest.approx(stats.ttest_1samp(values[0, :, 1], 0).confidence_interval())

    real = values[:, :, 1:-1]
    rho = [stats.spearmanr(real[screen].mean(axis=0), -truth[screen, :4]).statistic for screen in range(24)]
    assert results["models"][0]["rank_correlation"]["mean"] == pytest.approx(np.mean(rho))
    higher = real[..., :, None] > real[..., None, :]
    nearer = (truth[:, :4, None] < truth[:, None, :4])[:, None]
    assert results["derived_triplets"] == higher.sum()
    assert results["models"][0]["agreement"] == pytest.approx((higher & nearer).sum() / higher.sum())
    assert results["verdict"]["winner"] == "truth" and "derived from ratings" in results["verdict"]["text"]


def test_imported_ratings_show_how_people_rated_each_models_top_picks(add_model, triangle, tmp_path):
    add_model("truth", 0)
    add_model("rough", 2)
    distances = np.linalg.norm(crowd.true_vectors()[:20, None] - crowd.true_vectors()[:20], axis=2)
    rated = (5 - distances).clip(1).round(1)
    rows = [f"ann,{crowd.IDS[a]},{crowd.IDS[b]},{rated[a, b]}" for a in range(20) for b in range(a)]
    (file := tmp_path / "ratings.csv").write_text("\n".join(["rater,doc_a,doc_b,rating", *rows]))
    triangle("study", "import", "rated", file, "--corpus", "news", "--models", "rough,truth")
    results = triangle("study", "results", "rated")
    best, other = results["top_picks"]
    nearest = np.take_along_axis(rated, distances.argsort(axis=1), axis=1)[:, 1:6]
    assert (best["name"], best["behind"]) == ("truth", None)
    assert [best["first"]["mean"], best["top_five"]["mean"]] == pytest.approx([nearest[:, 0].mean(), nearest.mean()])
    assert other["behind"]["mean"] == pytest.approx(best["first"]["mean"] - other["first"]["mean"])
    assert results["opening"].startswith("People rated truth's first pick highest")
