import csv
import io

import pytest
from django.core.management import call_command

from evaluation.encoders import EncoderUnavailable
from evaluation.errors import Refusal
from tests.support.outputs import system_outputs
from triangle_app.scoring import reports


def printed(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output)
    return output.getvalue()


def test_rouge_prints_the_mean_and_every_item(triangle, rows_file):
    rows = [
        {"candidate": "The cats were running", "references": ["dogs", "the cat runs"]},
        {"candidate": "...", "references": "rain"},
    ]
    found = triangle("rouge", rows_file(rows), "--types", "rouge1,rougeSU4", "--stem")
    assert list(found["items"][0]) == ["rouge1", "rougeSU4"]
    assert found["items"][0]["rouge1"] == pytest.approx({"precision": 0.75, "recall": 1, "f": 6 / 7})
    assert found["mean"]["rouge1"]["recall"] == 0.5
    assert found["interval"]["rouge1"]["recall"] == [0, 1]
    assert (found["empty"], found["empty_rows"], found["settings"]["stem"]) == (1, [2], True)


@pytest.mark.parametrize(
    "table",
    [
        'candidate,references\nhot tea,"[""cold, milk"", ""hot tea""]"\n',
        "candidate,references\nhot tea,\"['it\\'s cold', 'hot tea']\"\n",
        "candidate,references\nhot tea,\"['cold milk'\n 'hot tea']\"\n",
        "Summary;Reference 1;Reference 2;Reference 3\nhot tea;cold milk;hot tea;\n",
        'candidate,reference\n[hot] [tea],"[hot], [tea]"\n',
    ],
)
def test_a_spreadsheet_can_hold_references_in_several_ways(triangle, rows_file, table):
    assert triangle("rouge", rows_file(table, "rows.csv"))["mean"]["rouge2"]["f"] == 1


@pytest.mark.parametrize(
    ("command", "bad_row", "cause"),
    [
        ("rouge", {"candidate": "a", "references": []}, "Row 2 has no references"),
        ("rouge", {"candidate": "a"}, "Row 2 has no references"),
        ("rouge", {"candidate": ["a"], "references": ["a"]}, "Row 2 has a list or a number"),
        ("rouge", {"candidate": "a", "references": [7]}, "Row 2 has something other than text"),
        ("rouge", {"candidate": "a " * 100_001, "references": ["a"]}, "Row 2 has a text of 100,001 words"),
        ("keyphrases", {"predictions": ["a"], "references": None}, "Row 2 has no references"),
    ],
)
def test_a_bad_row_is_refused_by_its_number(triangle, rows_file, command, bad_row, cause):
    good = {"candidate" if command == "rouge" else "predictions": "a", "references": ["a"]}
    with pytest.raises(Refusal, match=cause):
        triangle(command, rows_file([good, bad_row]))


def test_systems_are_paired_by_their_references_when_there_is_no_document_id(triangle, rows_file):
    rows = system_outputs()
    with_ids = triangle("rouge", rows_file(rows))
    without = triangle("rouge", rows_file([row | {"doc_id": ""} for row in rows]))
    assert with_ids["comparisons"] == without["comparisons"]
    first = without["comparisons"][0]
    assert (first["a"], first["b"], first["documents"]) == ("close", "middling", 12) and first["p"] < 0.01


def test_a_system_that_seems_to_be_spelled_twice_is_pointed_out(triangle, rows_file):
    rows = [{"system": name, "candidate": "a", "references": "a"} for name in ("alpha", "ALPHA")]
    assert "“alpha” and “ALPHA” count as two systems" in triangle("rouge", rows_file(rows))["warnings"][0]


def test_the_terminal_report_names_a_winner_only_when_the_test_does(rows_file):
    assert "close is ahead of every other system on ROUGE-L." in printed(
        "rouge", rows_file(system_outputs()), "--compare", "rougeL"
    )
    assert "is not shown to be ahead of middling, far." in printed("rouge", rows_file(system_outputs(3)))


def test_scores_can_be_saved_for_a_spreadsheet(triangle, rows_file, tmp_path):
    triangle("rouge", rows_file([{"id": "=1+1", "candidate": "a b", "references": "a"}]), "--csv", tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["id"], row["rouge1_precision"], row["rouge1_recall"]) == ("'=1+1", "0.5", "1.0")


def test_keyphrases_in_a_cell_are_split_and_keep_their_order(triangle, rows_file):
    path = rows_file("predictions,references\nwind; Solar panels,solar panel; battery\n", "rows.csv")
    found = triangle("keyphrases", path, "--embedding", "none")
    assert (found["mean"]["ap"], found["mean"]["semrp"], found["embedding"]) == (0.25, None, None)


def test_several_keyphrase_systems_get_the_published_analyses(triangle, rows_file):
    found = triangle("keyphrases", rows_file(system_outputs(20, keyphrases=True)))
    if found["embedding"] is None:
        pytest.skip(found["warnings"][0])
    analyses = found["analyses"]
    assert list(analyses["semrp_by_k"]["far"]) == ["1", "2", "3"]
    assert analyses["variance_explained"]["semrp"] > 0.8
    assert analyses["rank_correlations"]["semrp"]["ap"] > 0.8
    assert len(analyses["factor_loadings"]) == 11


def test_without_the_default_embedding_the_other_scores_still_come(triangle, rows_file, monkeypatch):
    def offline(name):
        raise EncoderUnavailable(f"{name} could not be downloaded.")

    monkeypatch.setattr(reports, "load_encoder", offline)
    path = rows_file([{"predictions": ["wind"], "references": ["wind"]}])
    found = triangle("keyphrases", path)
    assert (found["mean"]["ap"], found["mean"]["semrp"]) == (1, None)
    assert "could not be downloaded" in found["warnings"][0]
    with pytest.raises(Refusal, match="mine could not"):
        triangle("keyphrases", path, "--embedding", "mine")


def test_scoring_a_file_makes_no_database(fresh, rows_file):
    assert fresh.json("rouge", rows_file([{"candidate": "雨", "references": ["雨"]}]))["mean"]["rouge1"]["f"] == 1
    assert not list(fresh.home.rglob("*.sqlite3"))
