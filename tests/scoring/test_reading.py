"""Files and pasted texts that were once scored wrongly without a word."""

import io

import pytest
from django.core.management import call_command

from evaluation.metrics.matches import what_matched
from evaluation.metrics.rouge import rouge


@pytest.mark.parametrize("name", ["reference summary", "gold", "target_", "Reference"])
def test_every_numbered_column_of_references_is_read(triangle, rows_file, name):
    path = rows_file(f"candidate,{name} 1,{name} 2\nrain all day,sun at noon,rain all day\n", "rows.csv")
    assert triangle("rouge", path)["mean"]["rouge1"]["f"] == 1


def test_sentence_tags_end_sentences_and_are_no_words():
    assert rouge(["<t> rain falls </t>"], ["<t> sun shines </t>"]).mean["rouge1"].f == 0
    tagged, plain = "<t> a b </t> <t> c d </t>", "a b\nc d"
    assert rouge([tagged], ["c d<n>a b"]).mean == rouge([plain], ["c d\na b"]).mean
    assert [tagged[start:end] for start, end in what_matched(tagged, "t d", "rouge1").candidate] == ["d"]
    assert "<t>" in rouge([tagged], [plain], tokenizer="rouge-score").warnings[0]


def test_a_comma_stays_in_its_phrase_where_the_column_has_another_separator(triangle, rows_file):
    rows = 'predictions,references\nwind; sun,wind; sun\n"Washington, D.C.","Washington, D.C.; rain"\n'
    assert triangle("keyphrases", rows_file(rows, "rows.csv"), "--embedding", "none")["items"][1]["ap"] == 0.5


def test_a_pasted_phrase_keeps_its_comma(researcher, run_jobs):
    fields = {"output": "Washington, D.C.", "references": "Washington, D.C.\nrain", "embedding": "none"}
    researcher.post("/scoring/keyphrases/", fields)
    assert "<mark>Washington, D.C.</mark>" in researcher.get(run_jobs()[0].result["url"] + "items/1/").text


def test_pasted_text_is_not_dropped_for_a_file(researcher, rows_file):
    with rows_file([{"candidate": "a", "reference": "a"}]).open("rb") as file:
        response = researcher.post("/scoring/", {"output": "my summary", "references": "a", "file": file})
    assert (
        response.status_code == 400 and "both pasted text and a file" in response.text and "my summary" in response.text
    )


def test_the_headline_follows_the_shared_documents(db, rows_file):
    def row(system, document, kept):
        words = [f"w{document}x{number}" for number in range(10)]
        return {"system": system, "doc_id": document, "candidate": " ".join(words[:kept]), "reference": " ".join(words)}

    rows = [row(system, document, kept) for document in range(8) for system, kept in (("lucky", 2), ("better", 4))]
    rows += [row("lucky", document, 10) for document in range(8, 40)]
    call_command("rouge", rows_file(rows), stdout=(printed := io.StringIO()))
    assert "better is ahead of lucky on ROUGE-1, on the documents that they share" in " ".join(
        printed.getvalue().split()
    )
