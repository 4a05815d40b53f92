import csv
import random

import pytest

from evaluation.errors import Refusal
from tests.support import news
from tests.support.evaluators import answer_all
from triangle_app.corpora.models import Revision
from triangle_app.corpora.versions import delete_revisions
from triangle_app.files import grid
from triangle_app.studies import importing
from triangle_app.studies.judging import record_predictions
from triangle_app.studies.models import Answer, Question, Study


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


@pytest.mark.parametrize(
    ("text", "evaluators", "remark"),
    [
        ("worker_id,head,winner,loser\nw,101,105,103\nv,102,106,104", 2, ""),
        ("head,winner,loser\n101,105,103\n102,106,104", 1, "names no evaluators"),
        ("101,105,103\n102,106,104", 1, "read as anchor, winner, loser"),
        ("w,101,105,103\nv,102,106,104", 2, "read as evaluator, anchor, winner, loser"),
        ("puid,head,left,right,winner,loser,score\nw,101,105,103,105,103,1\nw,102,104,106,106,104,2", 1, ""),
        ("evaluator,anchor,a,b,choice\nw,101,105,103,105.0\nw,101,102,103,\nw,102,104,106,106.0", 1, ""),
        (
            "evaluator,anchor,a,b,choice,seconds,exclusion\nw,101,105,103,a,NA,NA\nw,101,102,103,NA,2,NA\n"
            "w,102,104,106,b,3,NA",
            1,
            "",
        ),
        ("evaluator,anchor,left,right,choice\nw,101,105,103,left\nw,102,104,106,Right", 1, ""),
        ("evaluator,anchor,a,b,left,right,choice\nw,101,105,103,103,105,right\nw,102,104,106,106,104,left", 1, ""),
        ("evaluator,anchor,a,b,choice\nw,101,105,103,left\nw,102,104,106,right", 1, "“left” was taken to mean a"),
        ("evaluator,anchor,a,b,choice\nRater1,101,105,103,a\nrater1,102,104,106,b", 1, "only in letter case"),
        (
            "HITId,WorkerId,AssignmentStatus,Input.anchor,Input.a,Input.b,Answer.choice\nh,W1,Approved,101,105,103,a\n"
            "h,W2,Rejected,101,105,103,b\ni,W1,Submitted,102,104,106,b",
            1,
            "Left out 1 rejected row.",
        ),
    ],
)
def test_answers_from_other_tools_are_read_as_they_were_meant(triangle, tmp_path, text, evaluators, remark):
    articles = [article | {"id": str(number)} for number, article in enumerate(news.articles()[:8], 101)]
    triangle("corpus", "import", "numbered", news.write_jsonl(tmp_path / "numbered.jsonl", articles))
    (file := tmp_path / "answers.csv").write_text(text)
    report = triangle("study", "import", "s", file, "--corpus", "numbered", "--models", "rouge1")
    counted = Answer.objects.filter(skip="", evaluator__excluded_at=None).order_by("pk")
    chosen = [
        (answer.question.anchor, [None, answer.question.a, answer.question.b][answer.choice]) for answer in counted
    ]
    assert [(anchor.article_id, winner.article_id) for anchor, winner in chosen] == [("101", "105"), ("102", "106")]
    assert report["evaluators"] == evaluators
    assert remark in report["message"]


def test_a_head_to_head_export_comes_back_with_the_same_verdict_after_a_withdrawal(
    triangle, make_study, client, admin, tmp_path
):
    triangle("model", "train", "news", "tfidf", "--kind", "tfidf")
    models = ["--models", "lda-3,lda-8,tfidf"]
    study = make_study(
        *models, "--design", "head-to-head", "--baseline", "lda-8", "--evaluators", 3, "--attention-checks", 1
    )
    rng = random.Random(0)
    for person in study.evaluators.all():
        answer_all(client, person.get_absolute_url(), lambda html: rng.choice(["left", "right"] * 3 + ["neither"]))
    triangle("study", "export", "study", out := tmp_path / "out.csv")
    rows = list(csv.DictReader(out.open(encoding="utf-8-sig")))
    assert {row["choice"] for row in rows} > {"neither"}
    assert {row["model_a"] + row["model_b"] == "" for row in rows if row["kind"] == "normal"} == {False}
    admin.post(f"{study.answers.first().question.a.get_absolute_url()}withdraw/")

    with pytest.raises(Refusal, match="compare the links of “tfidf”"):
        triangle("study", "import", "again", out, "--corpus", "news", "--models", "lda-3,lda-8")
    triangle("study", "import", "again", out, "--corpus", "news", *models)
    original, again = (triangle("study", "results", name) for name in ("study", "again"))
    assert again["verdict"] == original["verdict"]
    for before, after in zip(original["comparisons"], again["comparisons"], strict=True):
        assert [after[key] for key in ("a", "b", "a_preferred", "answers", "neither")] == [
            before[key] for key in ("a", "b", "a_preferred", "answers", "neither")
        ]


def test_left_means_the_column_named_left_whichever_candidate_that_is(import_text):
    text = "evaluator,anchor,left,right,choice\nx,n0-000,n0-001,n0-002,left\n"
    import_text(text, "--a-column", "right", "--b-column", "left")
    answer = Answer.objects.get()
    assert (answer.question.b.article_id, answer.choice, answer.place) == ("n0-001", 2, 0)


@pytest.mark.django_db(transaction=True)
def test_an_article_that_vanishes_during_an_import_leaves_nothing_behind(import_text, monkeypatch):
    def predict_and_lose_an_article(*arguments):
        record_predictions(*arguments)
        delete_revisions(Revision.objects.filter(article_id="n0-006"))

    monkeypatch.setattr(importing, "record_predictions", predict_and_lose_an_article)
    with pytest.raises(Refusal, match="The corpus changed"):
        import_text("evaluator,anchor,a,b,choice\nx,n0-000,n0-006,n0-001,a\n")
    assert (Study.objects.count(), Question.objects.count()) == (0, 0)


def test_a_file_that_is_read_in_blocks_gives_the_same_answers(triangle, import_text, monkeypatch):
    rng = random.Random(0)
    choices = ["a", "B", "n0-006", "tie", "left"]
    rows = [f"p{rng.randrange(5)},n0-00{rng.randrange(2, 5)},n0-006,n0-001,{rng.choice(choices)}," for _ in range(600)]
    text = "evaluator,anchor,a,b,choice,seconds,status\n"
    text += "".join(f"{row}{rng.choice(['1.5', ''])},{rng.choice(['Approved', 'Rejected'])}\n" for row in rows)
    found = []
    for size in (grid.BLOCK_CHARACTERS, 3000):
        monkeypatch.setattr(grid, "BLOCK_CHARACTERS", size)
        import_text(text)
        fields = ["evaluator__name", "question__number", "choice", "place", "skip", "seconds", "is_repeat"]
        found.append(list(Answer.objects.order_by("pk").values_list(*fields)))
        triangle("study", "delete", "s", "--yes")
    assert found[0] == found[1] and len(found[0]) > 250
