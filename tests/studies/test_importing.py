import csv
import random

import pytest

from evaluation.errors import Refusal
from tests.support.evaluators import answer_all
from triangle_app.studies.models import Answer, Study


@pytest.fixture
def import_text(triangle, spaces, tmp_path):
    def run(text, *options):
        (file := tmp_path / "answers.csv").write_text(text)
        return triangle("study", "import", "s", file, "--corpus", "news", "--models", "lda-3,lda-8", *options)

    return run


def test_swapped_candidates_are_one_question_and_ties_and_second_answers_do_not_count(triangle, import_text):
    report = import_text(
        "evaluator,anchor,a,b,choice\n"
        "x,n0-000,n0-006,n0-001,n0-006\ny,n0-000,n0-001,n0-006,B\nz,n0-000,n0-001,n0-006,tie\nx,n0-000,n0-006,n0-001,b\n"
    )
    assert (report["questions"], report["evaluators"]) == (1, 3)
    assert list(Answer.objects.order_by("pk").values_list("choice", "skip", "is_repeat")) == [
        (1, "", False),
        (1, "", False),
        (None, "tie", False),
        (2, "", True),
    ]
    assert triangle("study", "results", "s")["answers"] == 2


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,n0-000,n0-001,n0-002,n0-003", "Row 3 has the choice “n0-003”"),
        ("x,n0-000,n0-001,nowhere,n0-001", "Row 3 names the article “nowhere”"),
        ("x,n0-000,n0-001,n0-001,n0-001", "Row 3 has the same article"),
        (",n0-000,n0-001,n0-002,n0-001", "Row 3 needs an evaluator"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(import_text, row, cause):
    with pytest.raises(Refusal, match=cause):
        import_text(f"evaluator,anchor,a,b,choice\nx,n0-000,n0-001,n0-002,n0-001\n{row}\n")
    assert not Study.objects.exists()


def test_an_export_comes_back_with_the_same_results(triangle, make_study, client, tmp_path):
    study = make_study("--questions", 10, "--evaluators", 6, "--repeats", 1, "--attention-checks", 1, "--allow-unsure")
    rng = random.Random(0)
    for person in study.evaluators.all():
        answer_all(client, person.get_absolute_url(), lambda html: rng.choice(["left", "right"] * 4 + ["unsure"]))
    triangle("study", "evaluator", "study", "e2", "--exclude", "Rushed")
    triangle("study", "export", "study", out := tmp_path / "out.csv")
    rows = list(csv.DictReader(out.open(encoding="utf-8-sig")))
    assert list(rows[0])[:8] == ["evaluator", "anchor", "a", "b", "choice", "side", "position", "weight"]
    assert len(rows) == 72

    triangle("study", "import", "again", out, "--corpus", "news", "--models", "lda-3,lda-8")
    original, again = (triangle("study", "results", name) for name in ("study", "again"))
    assert again["answers"] == original["answers"] == pytest.approx(sum(float(row["weight"] or 0) for row in rows))
    for before, after in zip(original["models"], again["models"], strict=True):
        assert [after["agreement"], *after["interval"]] == pytest.approx([before["agreement"], *before["interval"]])


def test_pair_ratings_are_recognised_rescaled_and_labelled(import_text):
    import_text("rater;doc_a;doc_b;rating\nx;n0-000;n0-006;5\nx;n0-001;n0-000;1\ny;n0-000;n0-006;3,5\n")
    study = Study.objects.get()
    assert (study.protocol, "rescaled from 1–5" in study.provenance) == ("rating", True)
    on_first_screen = study.answers.filter(question__number=0).order_by("pk")
    assert [answer.ratings for answer in on_first_screen] == [[None, 100, 0], [None, 62.5, None]]


def test_the_page_asks_which_column_is_meant(researcher, run_jobs, spaces, tmp_path):
    (file := tmp_path / "answers.csv").write_text("who,anchor,a,b,choice\nx,n0-000,n0-006,n0-001,a\n")
    job_page = researcher.post("/studies/import/", {"name": "s", "models": ["lda-3"], "file": file.open()}).url
    run_jobs()
    assert "Which of its columns" in researcher.get(job_page).text
    researcher.post(f"{job_page}retry/", {"answer": "who"})
    run_jobs()
    assert Answer.objects.get().evaluator.name == "x"


def test_a_rating_export_marks_who_was_screened_out_and_imports_back(triangle, make_study, client, tmp_path):
    study = make_study("--protocol", "rating", "--questions", 1, "--evaluators", 2)
    for person, for_the_reference in zip(study.evaluators.all(), [100, 40], strict=True):
        ratings = [10 * int(text) or for_the_reference for text in person.assignments.get().arrangement]
        client.post(person.get_absolute_url(), {"start": "yes"})
        client.post(person.get_absolute_url(), {"position": 1, "choice": ratings})
    triangle("study", "export", "study", out := tmp_path / "out.csv")
    rows = csv.DictReader(out.open(encoding="utf-8-sig"))
    assert {(row["evaluator"], row["weight"], bool(row["exclusion"])) for row in rows} == {
        ("e1", "1.0", False),
        ("e2", "", True),
    }
    triangle("study", "import", "again", out, "--corpus", "news", "--models", "lda-3")
    assert triangle("study", "results", "again")["evaluators"] == 1


def test_a_file_in_which_nobody_chose_is_refused(import_text):
    with pytest.raises(Refusal, match="No row chooses an article"):
        import_text("evaluator,anchor,a,b,choice\nx,n0-000,n0-001,n0-002,\n")
