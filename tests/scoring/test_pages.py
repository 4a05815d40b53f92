import json

import pytest
from django.core.files.storage import default_storage

from tests.support.outputs import system_outputs
from triangle_app.jobs.services import retry_job
from triangle_app.scoring.highlights import pieces
from triangle_app.scoring.models import ScoreReport


@pytest.fixture
def report(admin, rows_file, run_jobs):
    with rows_file(system_outputs()).open("rb") as file:
        admin.post("/scoring/", {"file": file, "stem": "on"})
    run_jobs()
    return ScoreReport.objects.get()


def test_pasted_texts_are_scored_against_the_closest_reference(researcher):
    pasted = {"output": "<b>Hot</b> green tea", "references": "milk\r\n---\r\nhot green coffee", "types": "rouge1"}
    page = researcher.post("/scoring/", pasted).text
    assert "&lt;b&gt;<mark>Hot</mark>&lt;/b&gt; <mark>green</mark> tea" in page
    assert "Reference 2 of 2" in page and "0.667" in page


def test_pasted_keyphrases_show_what_matched_and_name_the_embedding(researcher):
    page = researcher.post(
        "/scoring/keyphrases/", {"output": "Solar panels\nwind", "references": "solar panel; battery"}
    ).text
    assert "<mark>Solar panels</mark>" in page and "<mark>solar panel</mark>" in page
    assert "all-MiniLM-L6-v2" in page.partition('<form method="post" enctype')[0]


def test_pasted_keyphrases_go_to_a_job_when_they_name_an_embedding(researcher, run_jobs):
    researcher.post("/scoring/keyphrases/", {"output": "wind", "references": "wind", "embedding": "none"})
    (job,) = run_jobs()
    assert "<mark>wind</mark>" in researcher.get(job.result["url"] + "items/1/").text


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"references": ""}, "There is no reference"),
        ({"types": "bleu"}, "not a ROUGE type"),
        ({"beta": "0"}, "Beta must"),
    ],
)
def test_a_refusal_keeps_what_was_typed(researcher, fields, cause):
    response = researcher.post("/scoring/", {"output": "my summary", "references": "a"} | fields)
    assert response.status_code == 400
    assert cause in response.text and "my summary" in response.text


def test_an_uploaded_file_gives_what_the_command_gives(report, researcher, triangle, rows_file):
    downloaded = researcher.get(f"{report.get_absolute_url()}scores.json").getvalue()
    assert json.loads(downloaded) == triangle("rouge", rows_file(system_outputs()), "--stem")
    assert len(researcher.get(f"{report.get_absolute_url()}scores.csv").getvalue().splitlines()) == 37


def test_a_report_compares_systems_and_leads_to_each_item(report, researcher):
    url = report.get_absolute_url()
    page = researcher.get(url, {"metric": "rouge2", "page": 2}).text
    assert "close is ahead of every other system on ROUGE-2." in page
    assert f'href="{url}items/36/">Row 36' in page and "Row 25<" not in page
    assert "<mark>" in researcher.get(f"{url}items/36/").text
    assert researcher.get(f"{url}items/37/").status_code == 404


def test_a_file_with_unknown_columns_is_asked_about(researcher, rows_file, run_jobs):
    with rows_file([{"ours": "a b", "references": "a"}]).open("rb") as file:
        researcher.post("/scoring/", {"file": file})
    (asking,) = run_jobs()
    retry_job(asking, owner=researcher.user, answer="ours")
    run_jobs()
    assert ScoreReport.objects.get().summary["mean"]["rouge1"]["precision"] == 0.5


def test_only_its_owner_or_an_admin_deletes_a_report(report, researcher, admin):
    assert researcher.post(f"{report.get_absolute_url()}delete/").status_code == 403
    admin.post(f"{report.get_absolute_url()}delete/")
    assert not ScoreReport.objects.exists() and not default_storage.exists(report.details_key)


def test_highlighting_keeps_the_whole_text_when_tokens_share_a_character():
    assert pieces("a b, ½ d", [(0, 1), (2, 3), (5, 6), (5, 6)]) == [
        ("a b", True),
        (", ", False),
        ("½", True),
        (" d", False),
    ]
