"""The files that studies take (answers, ratings, questions and people): their columns, and the articles they name."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import corpus_named, current_revisions, known_articles, withdrawn_revisions
from triangle_app.files.columns import plain_name
from triangle_app.files.options import NO_COLUMN, Ambiguity, Choice, Upload, shortened
from triangle_app.files.reading import read_batches, read_records
from triangle_app.files.records import Batch, Column, Record
from triangle_app.files.values import as_id, as_number, without_decimals
from triangle_app.studies.protocols.base import Protocol
from triangle_app.studies.recruiting import Person

# The number of each row, and its cells.
GivenQuestions = Sequence[tuple[int, Sequence[str]]]


def _column(name: str, *synonyms: str, required: bool = True) -> Column:
    """MTurk puts "Input." or "Answer." before the requester's own names."""
    batch_names = [f"{part}.{word}" for word in (name, *synonyms) for part in ("Input", "Answer")]
    return Column(name, (*synonyms, *batch_names), required)


PEOPLE = ("evaluator", "rater", "annotator", "participant", "worker", "judge", "person", "user")
EVALUATOR = Column("evaluator", (*PEOPLE, "name", *(f"{who}_id" for who in PEOPLE), "prolific_pid", "puid"))
ANCHOR = _column("anchor", "anchor_id", "reference", "query", "head")
A = _column("a", "doc_a", "article_a", "candidate_a", "text_a", "a_id", "original", "first")
B = _column("b", "doc_b", "article_b", "candidate_b", "text_b", "b_id", "rewrite", "second")
C = Column("c", ("doc_c", "article_c", "third"))
CHOICE = _column("choice", "chosen", "answer", "winner", "selected", "response")
LOSER = _column("loser")
RATING = _column("rating", "score", "similarity")
QUESTION_COLUMNS = {column.name: column for column in (ANCHOR, A, B, C)}
EXPORTED = ["side", "position", "group", "stratum", "weight", "exclusion", "kind", "rule"]
EXPORTED += ["model_a", "model_b", "baseline"]
STATUS = Column("status", ("AssignmentStatus",), required=False)
EXTRAS = [
    *(Column(name, required=False) for name in EXPORTED),
    *(_column(side, required=False) for side in ("left", "right")),
    Column("seconds", ("WorkTimeInSeconds",), required=False),
    STATUS,
]
RATING_EXTRAS = [*(Column(name, required=False) for name in ("role", "exclusion", "kind")), STATUS]
PERSON_COLUMNS = [
    Column("name", ("evaluator", "full name", "person"), required=False),
    Column("email", ("mail", "address", "email address"), required=False),
    Column("group", ("team", "desk", "department"), required=False),
]


class ImportedRating(NamedTuple):
    number: int  # Its row in the file.
    evaluator: str
    a: str
    b: str
    rating: float
    exclusion: str = ""


def first_record(upload: Upload) -> Record:
    """It shows whether a file holds choices or ratings, and under which columns."""
    needed = (EVALUATOR, ANCHOR, A, B, CHOICE, RATING, LOSER)
    return next(read_records(upload, [*(replace(column, required=False) for column in needed), *EXTRAS]))


def holds_ratings(first: Record) -> bool:
    return "rating" in first.values and not {"anchor", "choice"} & first.values.keys()


def choice_batches(upload: Upload, first: Record, corpus: Corpus) -> tuple[Iterator[Batch], str]:
    """The file's answers, and a sentence if the order of its columns had to be assumed."""
    told, order = upload.options.columns, _assumed_order(first, corpus)
    if not (order or "evaluator" in first.values or told.get("evaluator") == NO_COLUMN) and first.extra:
        spare = [Choice(key, key, [shortened(cell)]) for key, cell in first.extra.items()]
        question = f"{first.file} has no column named “evaluator”. Which of its columns is that?"
        raise Ambiguity(question, "evaluator_column", [*spare, Choice(NO_COLUMN, "None: one person answered")])
    positions = {name: str(position) for position, name in enumerate(order, 1)}
    if "winner" in positions:
        positions["a"], positions["b"] = positions.pop("winner"), positions.pop("loser")
        positions["choice"] = positions["a"]
    # A column that the user named as a or b still says which side it is.
    positions |= {side: key for key in told.values() if (side := plain_name(key)) in ("left", "right")}
    evaluator = replace(EVALUATOR, required="evaluator" in {*first.values, *order})
    a, b = A, B
    if not {"a", "b"} <= first.values.keys() and {"left", "loser"} & first.values.keys():
        # Other tools name the candidates for where they stood, or for how they fared.
        roles = ("left", "right") if "left" in first.values else ("winner", "loser")
        a, b = (replace(own, synonyms=(role, *_column(role).synonyms)) for own, role in zip((A, B), roles, strict=True))
    assumed = replace(upload, options=replace(upload.options, columns={**positions, **told}))
    batches = read_batches(assumed, [evaluator, ANCHOR, CHOICE, a, b, *EXTRAS])
    return batches, f"The file has no header, so its columns were read as {', '.join(order)}." if order else ""


def read_ratings(upload: Upload) -> Iterator[ImportedRating]:
    for record in read_records(upload, [EVALUATOR, A, B, RATING, *RATING_EXTRAS]):
        cells = {name: as_id(value) for name, value in record.values.items()}
        # The controls in Triangle's own export test the evaluator, not the models.
        is_control = cells.get("role") in ("hidden reference", "low anchor")
        counts = not is_control and cells.get("kind") != "late" and cells.get("status", "").lower() != "rejected"
        if counts and not math.isnan(rating := number_in(cells["rating"], "rating", record.number)):
            pair = cells["evaluator"], cells["a"], cells["b"]
            yield ImportedRating(record.number, *pair, rating, cells.get("exclusion", ""))


def read_questions(upload: Upload, protocol: Protocol) -> GivenQuestions:
    if not (columns := protocol.columns):
        raise Refusal(f"{protocol.label} screens are always drawn from the corpus. Leave the file out.")
    records = read_records(upload, [QUESTION_COLUMNS[name] for name in columns])
    return [(record.number, [as_id(record.values[name]) for name in columns]) for record in records]


def read_people(upload: Upload) -> list[Person]:
    records = read_records(upload, PERSON_COLUMNS)
    return [Person(**{name: as_id(value) for name, value in record.values.items()}) for record in records]


def _assumed_order(first: Record, corpus: Corpus) -> list[str]:
    """The columns of a file of answers that has no header, where its first row leaves no doubt."""
    if first.values or list(first.extra) != [f"column {number + 1}" for number in range(len(first.extra))]:
        return []
    cells = list(map(as_id, first.extra.values()))
    known = known_articles(corpus.pk, corpus.version, cells)
    match [cell in known for cell in cells]:
        case [True, True, True]:
            return ["anchor", "winner", "loser"]
        case [False, True, True, True]:
            return ["evaluator", "anchor", "winner", "loser"]
        case [True, True, True, True] if cells[3] in cells[1:3]:
            return ["anchor", "a", "b", "choice"]
        case [_, True, True, True, _] if cells[4].lower() in (*map(str.lower, cells[2:4]), "a", "b"):
            return ["evaluator", "anchor", "a", "b", "choice"]
    raise Refusal(
        f"{first.file} has no header, and its first row does not show which column is which. "
        "Add a row that names them: evaluator, anchor, a, b and choice, or evaluator, head, winner and loser."
    )


def is_people_header(cells: Sequence[str]) -> bool:
    known = {plain_name(name) for column in PERSON_COLUMNS for name in (column.name, *column.synonyms)}
    found = [plain_name(cell) in known for cell in cells if cell]
    return not any("@" in cell for cell in cells) and (found[:1] == [True] or sum(found) > 1)


def number_in(cell: str, column: str, row: int) -> float:
    try:
        return as_number(cell)
    except ValueError:
        raise Refusal(f"Row {row} has “{shortened(cell)}” as its {column}, which is not a number. Mend it.") from None


def study_corpus(name: str) -> Corpus:
    """A corpus by name, including the unlisted ones that hold a study's own texts."""
    return Corpus.objects.filter(name=name, listed=False, version__gt=0).first() or corpus_named(name)


class ArticleIndex:
    """The latest revision of each article, withdrawn or not: people may have judged it before it went."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        rows = [
            row
            for revisions in (withdrawn_revisions(corpus), current_revisions(corpus))
            for row in revisions.values_list("article_id", "pk", "digest")
        ]
        self.revisions = {article_id: pk for article_id, pk, _ in rows}
        self.digests = {pk: digest for _, pk, digest in rows}

    def find(self, article_id: str) -> int:
        """Its revision, or 0."""
        return self.revisions.get(article_id) or self.revisions.get(without_decimals(article_id), 0)

    def revision(self, article_id: str, row: int) -> int:
        if found := self.find(article_id):
            return found
        if not article_id:
            raise Refusal(f"Row {row} lacks an article's id. Fill it in, or remove the row.")
        raise Refusal(
            f"Row {row} names the article “{shortened(article_id)}”, which “{self.corpus.name}” lacks. "
            "Import that article first, or choose the corpus that has it."
        )
