from collections import Counter

import numpy as np
import pytest
from scipy.special import rel_entr

from evaluation.errors import Refusal
from tests.support import news
from tests.support.evaluators import answer_all
from triangle_app.studies import judges, judging
from triangle_app.studies.building import read_sheet
from triangle_app.studies.models import Assignment, Question, Study
from triangle_app.studies.selectors import study_named


def test_the_published_design_gives_everyone_the_same_questions_in_their_own_order(make_study):
    study = make_study("--design", "graded")
    orders = [
        tuple(person.assignments.order_by("position").values_list("question", flat=True))
        for person in study.evaluators.all()
    ]
    assert len(set(orders)) == 10
    assert {frozenset(order) for order in orders} == {frozenset(study.questions.values_list("pk", flat=True))}
    assert set(Counter(Assignment.objects.values_list("question", "arrangement")).values()) == {5}
    assert set(Counter(Assignment.objects.values_list("evaluator", "arrangement")).values()) == {8}


def test_the_contested_design_gives_most_questions_to_one_person(make_study, client):
    study = make_study("--design", "contested", "--questions", 8, "--evaluators", 5)
    first, second = (judge.distances.argmin(axis=1) for judge in study.judges.all())
    assert study.design == "contested"
    assert read_sheet(study).contested == set(np.flatnonzero(first != second))
    assert (first != second).mean() >= 0.8 > study.contested_share
    for person in study.evaluators.all():
        answer_all(client, person.get_absolute_url())
    assert Counter(Counter(Assignment.objects.values_list("question")).values()) == {1: 32, 2: 4}


def test_a_prediction_is_kl_from_the_anchor(triangle, study, tmp_path):
    triangle("model", "export", "lda-8", tmp_path / "model.npz")
    exported = np.load(tmp_path / "model.npz")
    topics = dict(zip(exported["ids"], exported["vectors"].astype(float), strict=True))
    for question in study.questions.all():
        anchor, *candidates = (topics[text.article_id] for text in (question.anchor, question.a, question.b))
        stored = study.judges.get(name="lda-8").distances[question.number]
        assert stored == pytest.approx(
            [rel_entr(anchor, candidate).sum() for candidate in candidates], rel=1e-4, abs=1e-6
        )


def test_the_same_seed_draws_the_same_questions(make_study):
    one, again, other = (read_sheet(make_study("--seed", seed, name=f"s{n}")) for n, seed in enumerate([1, 1, 2]))
    assert one.texts == again.texts != other.texts


def test_no_question_holds_two_copies(triangle, tmp_path):
    rows = news.articles(30)
    rows += [row | {"id": f"copy-{row['id']}", "title": "Again", "text": row["text"].upper()} for row in rows]
    triangle("corpus", "import", "twins", news.write_jsonl(tmp_path / "twins.jsonl", rows))
    triangle("model", "train", "twins", "m", "--kind", "lda", "--topics", "3,5")
    triangle("study", "create", "s", "--corpus", "twins", "--models", "m-3,m-5")
    assert all(len({q.anchor.digest, q.a.digest, q.b.digest}) == 3 for q in Question.objects.all())


def test_editing_the_corpus_changes_no_question(triangle, study, client, link, tmp_path):
    client.post(link, {"start": "yes"})
    shown = lambda: client.get(link).text.split('id="anchor"')[1]  # noqa: E731
    before = shown()
    edited = [row | {"text": row["text"] + " Corrected."} for row in news.articles()]
    triangle("corpus", "import", "news", news.write_jsonl(tmp_path / "edited.jsonl", edited), "--update")
    assert shown() == before


def test_a_draft_question_can_be_replaced_until_launch(triangle, make_study):
    study = make_study("--design", "contested", "--draft", "--questions", 4, "--evaluators", 2)
    before, distances = read_sheet(study), study.judges.first().distances
    triangle("study", "replace", "study", 2)
    after = read_sheet(study)
    assert [old == new for old, new in zip(before.texts, after.texts, strict=True)].count(False) == 1
    assert after.contested == before.contested
    assert np.flatnonzero((study.judges.first().distances != distances).any(axis=1)).tolist() == [1]
    triangle("study", "launch", "study")
    with pytest.raises(Refusal, match="frozen at launch"):
        triangle("study", "replace", "study", 2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--models", "lda-3,lda-9"], "no model named “lda-9”"),
        (["--models", "lda-3,lda-3"], "named twice"),
        (["--corpus", "nwes"], "no corpus named “nwes”; choose from news"),
        (["--questions", 0], "must be from 1 to 2,000"),
        (["--questions", 2000, "--evaluators", 10], "too few articles"),
        (["--repeats", 2, "--questions", 4], "at least 10"),
        (["--protocol", "rating", "--design", "contested"], "only where “What to ask” is triplet"),
    ],
)
def test_a_bad_request_names_its_cause_and_leaves_nothing(make_study, options, cause):
    with pytest.raises(Refusal, match=cause):
        make_study(*options)
    assert not Study.objects.exists()


def test_own_triplets_become_the_questions_and_rouge_can_judge_them(triangle, make_study, tmp_path):
    file = tmp_path / "own.csv"
    file.write_text("Anchor;A;B\nn0-000;n0-006;n0-001\nn0-002;n0-003;n0-008\n")
    study = make_study("--from", file, "--models", "lda-8,rouge1")
    assert triangle("study", "preview", "study")["questions"][1]["articles"] == ["n0-002", "n0-003", "n0-008"]
    assert study.judges.get(name="rouge1").distances.argmin(axis=1).tolist() == [0, 1]
    file.write_text("anchor,a,b\nn0-000,n0-006,missing\n")
    with pytest.raises(Refusal, match="Row 2 names the article “missing”"):
        make_study("--from", file, name="other")


def test_an_article_and_its_rewrite_make_an_odd_one_out_study(triangle, spaces, tmp_path):
    file = tmp_path / "pairs.csv"
    file.write_text(
        "original,rewrite\nThe storm hit the coast.,A gale hit the coast.\nBank shares fell.,Bank shares rose.\n"
    )
    triangle(
        "study", "create", "s", "--protocol", "odd-one-out", "--from", file, "--evaluators", 6, "--models", "lda-8"
    )
    study = study_named("s")
    assert study.judges.get().distances.shape == (2, 1)
    assert set(Counter(Assignment.objects.values_list("question", "arrangement")).values()) == {1}
    assert [corpus["name"] for corpus in triangle("corpus", "list")["corpora"]] == ["news"]


def test_a_later_model_is_marked_and_a_second_round_takes_it_from_the_start(triangle, study):
    triangle("model", "train", "news", "words", "--kind", "tfidf")
    triangle("study", "add-model", "study", "words")
    triangle("study", "wording", "study", "--set", "title", "Bonjour")
    triangle("study", "copy", "study", "second")
    triangle("study", "copy", "study", "same", "--same-questions")
    second = study_named("second")
    assert study.judges.get(name="words").added_afterwards
    assert not second.judges.get(name="words").added_afterwards
    assert second.wording == {"title": "Bonjour"}
    assert read_sheet(second).texts != read_sheet(study).texts == read_sheet(study_named("same")).texts


def test_the_planner_asks_for_fewer_answers_with_the_contested_design(triangle, spaces):
    plan = ["study", "plan", "--corpus", "news", "--models", "lda-3,lda-8", "--evaluators", 60, "--gap", 15]
    contested, graded = triangle(*plan, "--design", "contested"), triangle(*plan, "--design", "graded")
    assert f"about {contested['answers']:,} answers" in contested["text"]
    assert contested["answers"] * 5 < graded["answers"]


def test_deleting_a_study_with_answers_must_be_meant(triangle, study, client, link):
    client.post(link, {"start": "yes"})
    client.post(link, {"position": 1, "choice": "left"})
    with pytest.raises(Refusal, match="destroys its 1 answer "):
        triangle("study", "delete", "study")
    triangle("study", "delete", "study", "--yes")
    assert not Study.objects.exists()
    assert client.get(link).status_code == 404


def test_a_new_kind_of_judge_takes_one_class(triangle, spaces, client, monkeypatch):
    class Length(judges.BaseJudge):
        kind = "length"

        @classmethod
        def claims(cls, name):
            return name == "length"

        def measure(self, study, progress, anchors, candidates):
            length = {pk: len(text) for pk, text in study.corpus.revisions.values_list("pk", "text")}
            return np.array([abs(length[a] - length[b]) for a, b in zip(anchors, candidates, strict=True)], float)

    for module in (judges, judging):
        monkeypatch.setattr(module, "JUDGES", {"length": Length, **judges.JUDGES})
    triangle("study", "create", "s", "--corpus", "news", "--models", "lda-3,length", "--evaluators", 1)
    study = study_named("s")
    answer_all(client, study.evaluators.get().get_absolute_url())
    first = study.questions.get(number=0)
    expected = [abs(len(first.anchor.text) - len(other.text)) for other in (first.a, first.b)]
    assert study.judges.get(name="length").distances[0].tolist() == expected
    results = triangle("study", "results", "s")
    assert {(pair["a"], pair["b"]) for pair in results["comparisons"]} == {("lda-3", "length")}
