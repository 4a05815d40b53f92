from collections import Counter

import pytest

from evaluation.errors import Refusal
from tests.support.outputs import system_outputs
from triangle_app.corpora.models import Corpus
from triangle_app.studies.models import Study


def agreements(triangle, study):
    return {model["name"]: model["agreement"] for model in triangle("study", "results", study)["models"]}


def choices(**changes):
    """Everybody prefers the system that ROUGE prefers, whichever column it stands in."""
    rows = system_outputs()
    made = []
    for number, (close, far) in enumerate(zip(rows[::3], rows[2::3], strict=True)):
        a, b = (close, far) if number % 2 else (far, close)
        pair = {
            "summary_a": a["candidate"],
            "summary_b": b["candidate"],
            "system_a": a["system"],
            "system_b": b["system"],
        }
        for evaluator, choice in (("e1", "ba"[number % 2]), ("e2", "close"), ("e3", "tie")):
            made.append(pair | {"reference": a["references"][0], "evaluator": evaluator, "choice": choice} | changes)
    return made


def test_outputs_become_an_open_study_of_different_systems_on_one_document(triangle, rows_file):
    made = triangle("judge", "trial", rows_file(system_outputs()), "--evaluators", 3, "--questions", 4)
    study = Study.objects.get()
    assert (made["state"], made["evaluators"], made["answers"]) == ("open", 3, 0)
    assert [person.assignments.count() for person in study.evaluators.all()] == [4, 4, 4]
    for question in study.questions.all():
        assert question.anchor.text.startswith("Report") and question.a.category != question.b.category
        assert question.a.article_id.split(":")[0] == question.b.article_id.split(":")[0] == question.anchor.article_id
    assert study.judges.count() == 4 and not study.corpus.listed


def test_one_evaluator_is_not_called_several(triangle, rows_file):
    made = triangle("judge", "trial", rows_file(system_outputs()), "--evaluators", 1, "--questions", 1)
    assert made["message"] == "“trial” has 1 question for 1 evaluator."


def test_metrics_compare_with_the_references_while_people_see_the_article(triangle, rows_file):
    triangle("judge", "trial", rows_file(system_outputs()), "--rating", "quality", "--metrics", "rouge1-recall")
    assert agreements(triangle, "trial") == {"rouge1-recall": 1}
    assert "derived from the ratings" in Study.objects.get().provenance


def test_people_can_be_shown_the_reference_instead(triangle, rows_file):
    rows = system_outputs()
    triangle("judge", "trial", rows_file(rows), "--anchor", "reference")
    assert {q.anchor.text for q in Study.objects.get().questions.all()} == {row["references"][0] for row in rows}


def test_a_rating_feeds_one_question_unless_every_pair_is_asked_for(triangle, rows_file):
    path = rows_file(system_outputs())
    triangle("judge", "once", path, "--rating", "quality")
    uses = Counter(text for question in Study.objects.get().questions.all() for text in question.text_ids[1:])
    assert set(uses.values()) == {1} and len(uses) == 24
    assert triangle("judge", "all", path, "--rating", "quality", "--every-pair")["questions"] == 36
    assert "too narrow" in Study.objects.get(name="all").provenance


def test_choices_name_a_side_or_a_system_and_ties_do_not_count(triangle, rows_file):
    made = triangle("judge", "trial", rows_file(choices()), "--metrics", "rouge1,rougeL")
    assert (made["state"], made["questions"], made["evaluators"]) == ("closed", 12, 3)
    assert agreements(triangle, "trial") == {"rouge1": 1, "rougeL": 1}
    assert Study.objects.get().answers.filter(skip="tie").count() == 12


@pytest.mark.parametrize("blank", ["", "NA", "nan", None, []])
def test_an_output_without_a_rating_is_left_out_however_the_blank_is_spelled(triangle, rows_file, blank):
    first, *others = system_outputs()
    made = triangle("judge", "trial", rows_file([first | {"quality": blank}, *others]), "--rating", "quality")
    assert made["notes"] == ["Left out outputs without a rating: 1."]


def test_keyphrase_lists_are_judged_on_the_mean_of_their_ratings(triangle, rows_file):
    rows = [row | {"ratings": [0, -row["quality"], "NA"]} for row in system_outputs(keyphrases=True)]
    triangle("judge", "trial", rows_file(rows), "--keyphrases", "--rating", "ratings", "--metrics", "ndcg")
    assert agreements(triangle, "trial") == {"ndcg": 0}
    assert "\n" in Study.objects.get().questions.first().a.text


def test_pairs_that_nobody_could_judge_are_left_out_and_counted(triangle, rows_file):
    rows = choices()
    rows[0]["summary_a"], rows[1]["summary_a"] = "", rows[1]["summary_b"].upper()
    made = triangle("judge", "trial", rows_file(rows))
    assert made["answers"] == 34 and len(made["notes"]) == 2


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (system_outputs()[::3], [], "no two different outputs"),
        (system_outputs(), ["--rating", "stars"], "no column “stars”"),
        ([row | {"quality": "good"} for row in system_outputs()], ["--rating", "quality"], "Row 1 has “good”"),
        ([row | {"doc_id": "d"} for row in system_outputs()], [], "Row 4 gives the document “d” another article"),
        (system_outputs(), ["--metrics", "semrp"], "not a metric for summaries"),
        (system_outputs(), ["--metrics", "rouge1,rouge1"], "named twice"),
        (choices(choice="left"), [], "Row 1 has the choice “left”"),
        (choices(system_a="b", system_b="a"), [], "both a side and a system"),
        (choices(reference=""), [], "Row 1 has no references"),
    ],
)
def test_a_refusal_leaves_nothing_behind(triangle, rows_file, rows, options, cause):
    with pytest.raises(Refusal, match=cause):
        triangle("judge", "trial", rows_file(rows), *options)
    assert not Study.objects.exists() and not Corpus.objects.exists()


def test_the_page_creates_the_study_and_refuses_a_taken_name(researcher, rows_file, run_jobs):
    def post():
        with rows_file(system_outputs()).open("rb") as file:
            fields = {"name": "trial", "material": "summaries", "anchor": "article", "evaluators": 2}
            return researcher.post("/scoring/judge/", fields | {"file": file})

    post()
    assert run_jobs()[0].result["url"] == Study.objects.get(owner=researcher.user).get_absolute_url()
    assert "already a study named" in post().text


def renamed(rows, old, new):
    return [{new if name == old else name: value for name, value in row.items() if new or name != old} for row in rows]


@pytest.mark.parametrize(("old", "new"), [("evaluator", "judge"), ("evaluator", ""), ("choice", "chosen")])
def test_every_choice_counts_whatever_its_columns_are_called(triangle, rows_file, old, new):
    triangle("judge", "trial", rows_file(renamed(choices(), old, new)))
    assert triangle("study", "results", "trial")["answers"] == 24
    assert ("does not say who chose" in Study.objects.get().provenance) == (not new)


def test_choices_under_an_unknown_name_are_asked_about(triangle, rows_file):
    path = rows_file(renamed(choices(), "choice", "overall"))
    with pytest.raises(Refusal, match=r"which output was chosen.*overall"):
        triangle("judge", "trial", path)
    assert triangle("judge", "read", path, "--choice-column", "overall")["answers"] == 36
    assert triangle("judge", "unread", path, "--choice-column", "none")["answers"] == 0
