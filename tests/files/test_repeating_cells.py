"""Large tables whose cells repeat are read a block at a time, and must come out as they do row by row."""

import random

import pytest

from evaluation.errors import Refusal
from triangle_app.files import grid
from triangle_app.files.options import Upload
from triangle_app.files.reading import read_batches, read_records
from triangle_app.files.records import Coded, Column

COLUMNS = [Column("evaluator"), Column("choice")]
CELLS = [
    "a",
    "007",
    "",
    "NA",
    " b ",
    '"q"',
    '""',
    '"x""y"',
    ' "s"',
    "'=1",
    " '=2",
    "é",
    "e\u0301",
    "\0",
    "\ufeffz",
    '5"',
]
ODD_CELLS = ['"two\nlines"', '"a{0}b"', '"a{0}"', '"{0}"', '"open', '"We won" he said', "one{0}more", '\ufeff"m"', "\\"]
ODD_ROWS = ["", " ", "short", "evaluator{0}choice{0}note", "```", "{0}{0}", '"a{0}b"{0}c', '"a{0}b{0}c\nd{0}e"{0}f']


def outcome(path):
    try:
        return list(read_records(Upload.at(path), COLUMNS))
    except Refusal as refusal:
        return str(refusal)


@pytest.mark.parametrize("seed", range(150))
def test_blocks_and_rows_give_the_same_records_and_the_same_refusals(saved, monkeypatch, seed):
    rng = random.Random(seed)
    mark, usual = rng.choice(",;\t"), rng.sample(CELLS, 4)
    rows = [mark.join(rng.choices(usual if row > 250 else "ab", k=3)) for row in range(900)]
    for _ in range(rng.randrange(3)):
        odd = rng.choice([rng.choice(ODD_ROWS), "{0}".join(rng.sample(["a", "b", rng.choice(ODD_CELLS)], 3))])
        rows[rng.randrange(250, len(rows))] = odd.format(mark)
    end = rng.choice(["\n", "\r\n"])
    path = saved("t.csv", end.join([mark.join(["evaluator", "choice", "note"]), *rows]) + rng.choice(["", end]))
    by_row = outcome(path)
    monkeypatch.setattr(grid, "BLOCK_CHARACTERS", rng.randrange(300, 2000))
    assert outcome(path) == by_row


@pytest.mark.parametrize("quote", ["", '"'])
def test_answers_as_pandas_and_r_write_them_are_read_in_blocks(saved, quote):
    rows = "".join(f"{quote}p{row % 50}{quote},{quote}a{row % 7}{quote}\n" for row in range(200_000))
    batches = list(read_batches(Upload.at(saved("t.csv", "evaluator,choice\n" + rows)), COLUMNS))
    assert isinstance(batches[-1].values["choice"], Coded)
    assert [cell for batch in batches for cell in batch.values["choice"]] == [f"a{row % 7}" for row in range(200_000)]
    assert batches[-1].numbers[-1] == 200_001
