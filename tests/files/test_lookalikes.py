"""Text and dates that look like something else, and were once dropped for it."""

import pytest

from triangle_app.files.articles import read_articles
from triangle_app.files.dates import parse_date, unknown_zone

OPENING = "The ferry stayed in port all day, because the wind in the sound never dropped below a full gale."
RULE = "_" * 60
EXPORTS = {
    "UPDATE: It sails at noon": "1 of 1 DOCUMENTS\n\nThe Isle Times\n\nMarch 4, 2024 Monday\n\nFerry stays\n\n"
    "LENGTH: 30 words\n\n{}\n\nLOAD-DATE: March 5, 2024\n",
    "Classification": "Ferry stays\nThe Isle Times\nMarch 4, 2024 Monday\nLength: 30 words\nBody\n{}\n"
    "Load-Date: March 5, 2024\nEnd of Document\n",
    "Location: North pier": f"{RULE}\n\nFerry stays\n\nFull text: {{}}\n\nTitle: Ferry stays\n\n"
    f"ProQuest document ID: 1\n\n{RULE}\n",
}


@pytest.mark.parametrize("line", EXPORTS)
def test_a_line_that_looks_like_a_label_does_not_end_an_exported_article(saved, line):
    body = f"{OPENING}\n\n{line}\n\nTickets stay valid."
    assert [article.text for article in read_articles(saved("export.txt", EXPORTS[line].format(body)))] == [body]


def test_front_matter_needs_no_fence(saved):
    saved("posts/a.md", f"Title: Ferry stays\nDate: 2024-03-04\n\n{OPENING}")
    folder = saved("posts/b.md", f"Title: Secret\nStatus: draft\n\n{OPENING}").parent
    assert [(one.title, one.published.day, one.text) for one in read_articles(folder)] == [("Ferry stays", 4, OPENING)]


@pytest.mark.parametrize(
    "spelled",
    [
        "14:30 25/03/2024",
        "25 mars 2024 à 14h30",
        "25. März 2024, 14.30 Uhr",
        "2024-03-25 15:30:00 Europe/Berlin",
        "2024-03-25T15:30:00+01:00[Europe/Berlin]",
        "25 Mar 2024 15:30 cet",
    ],
)
def test_the_time_of_day_is_kept(spelled):
    assert str(parse_date(spelled)) == "2024-03-25 14:30:00+00:00"


def test_an_unknown_zone_before_the_year_is_noticed():
    assert unknown_zone("Mon Jul 01 10:00:00 IRST 2024") == "IRST"


def test_a_western_file_with_a_line_of_utf8_asks(saved, asks):
    content = "id,text\n1,At the café\n".encode() + ("2," + "“Quite so,” he said. " * 12 + "\n").encode("cp1252")
    with asks("encoding"):
        list(read_articles(saved("mixed.csv", content)))
