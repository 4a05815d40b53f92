"""From a file of systems' outputs to questions for people, or to the answers that they already gave."""

import hashlib
import json
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from evaluation.errors import Refusal
from evaluation.text.sentences import without_sentence_tags
from triangle_app.files.columns import listed, plain_name
from triangle_app.files.options import NO_COLUMN, Ambiguity, Choice, shortened
from triangle_app.files.records import Column, Record
from triangle_app.files.values import as_number
from triangle_app.scoring.items import (
    DOCUMENT,
    KEYPHRASES,
    REFERENCES,
    SUMMARY,
    SYSTEM,
    label_of,
    output_of,
    references_of,
    spelled_list,
)
from triangle_app.studies.uploads import PEOPLE

_ABOUT_THE_DOCUMENT = [
    Column("article", ("source", "source text", "text", "body", "abstract"), required=False),
    Column(REFERENCES.name, REFERENCES.synonyms, required=False),
    DOCUMENT,
    Column("evaluator", [f"{who}{suffix}" for who in PEOPLE for suffix in ("", " id", " name")], required=False),
]
_SIDE_NAMES = ("summary", "candidate", "output", "predictions", "keyphrases")
PAIR_COLUMNS = [
    *(Column(side, [f"{name} {side}" for name in _SIDE_NAMES], required=False) for side in "ab"),
    *(Column(f"system_{side}", (f"model {side}",), required=False) for side in "ab"),
    Column("choice", ("preference", "preferred", "winner", "chosen", "selected", "better"), required=False),
    *_ABOUT_THE_DOCUMENT,
]
MOST_OUTPUTS = 200  # For one document.
UNNAMED_EVALUATOR = "the file"


def output_columns(keyphrases: bool) -> list[Column]:
    return [KEYPHRASES if keyphrases else SUMMARY, Column(SYSTEM.name, SYSTEM.synonyms), *_ABOUT_THE_DOCUMENT]


class TrialText(NamedTuple):
    text: str
    system: str = ""  # Empty for an anchor.
    references: tuple[str, ...] = ()  # What metrics compare with, where that is not the anchor's own text.


class Pair(NamedTuple):
    """A question, by the ids of its texts, and perhaps somebody's answer to it."""

    number: int
    anchor: str
    a: str
    b: str
    evaluator: str = ""
    choice: str = ""


@dataclass
class Judgements:
    keyphrases: bool
    show_reference: bool
    texts: dict[str, TrialText] = field(default_factory=dict)
    pairs: list[Pair] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    # For each pair, how many of its choices name nobody.
    unnamed_choices: Counter[tuple[str, ...]] = field(default_factory=Counter)

    def add_pairs(self, records: Iterable[Record]) -> None:
        """Each row holds two outputs, and perhaps which of them somebody chose."""
        for record in records:
            anchor = self._anchor(record)
            systems = [label_of(record, f"system_{side}") or side.upper() for side in "ab"]
            a, b = (self._output(record, side, anchor, name) for side, name in zip("ab", systems, strict=True))
            choice = _choice(record, systems)
            if self._can_be_asked(anchor, a, b):
                evaluator = label_of(record, "evaluator") or self._next_unnamed(anchor, *sorted((a, b)))
                self.pairs.append(Pair(record.number, anchor, a, b, evaluator, choice))

    def _next_unnamed(self, *pair: str) -> str:
        """Only a person's first choice on a pair counts, so choices that name nobody must not share one name."""
        self.unnamed_choices[pair] += 1
        return f"unnamed {self.unnamed_choices[pair]}"

    def add_outputs(self, records: Iterable[Record], rating: str, every_pair: bool, rng: random.Random) -> None:
        """Each row holds one output, and perhaps its rating. Outputs of the same document are paired up."""
        documents: dict[str, dict[str, int]] = defaultdict(dict)
        ratings: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for record in records:
            anchor = self._anchor(record)
            if not (system := label_of(record, "system")):
                raise Refusal(f"Row {record.number} names no system. Fill it in, or remove the row.")
            output = self._output(record, output_columns(self.keyphrases)[0].name, anchor, system)
            if rating and math.isnan(value := _rating(record, rating)):
                self.left_out["outputs without a rating"] += 1
                continue
            documents[anchor].setdefault(output, record.number)
            if rating:
                ratings[output][label_of(record, "evaluator") or UNNAMED_EVALUATOR].append(value)
        for anchor, outputs in documents.items():
            for a, b in self._paired(anchor, list(outputs), every_pair, rng):
                if not rating:
                    self.pairs.append(Pair(outputs[a], anchor, a, b))
                for evaluator in sorted(ratings[a].keys() & ratings[b].keys()):
                    gap = fmean(ratings[a][evaluator]) - fmean(ratings[b][evaluator])
                    choice = "tie" if abs(gap) < 1e-9 else "a" if gap > 0 else "b"
                    self.pairs.append(Pair(outputs[a], anchor, a, b, evaluator, choice))

    def _paired(
        self, anchor: str, outputs: list[str], every_pair: bool, rng: random.Random
    ) -> Iterable[tuple[str, str]]:
        """By default an output is in one question only, because the statistics take questions to be independent."""
        if len(outputs) > MOST_OUTPUTS:
            raise Refusal(
                f"One document has {len(outputs):,} outputs, over the limit of {MOST_OUTPUTS}. Leave some out."
            )
        rng.shuffle(outputs)
        used = set()
        for a, b in combinations(outputs, 2):
            is_free = every_pair or not (a in used or b in used)
            if is_free and self.texts[a].system != self.texts[b].system and self._can_be_asked(anchor, a, b):
                used |= {a, b}
                yield a, b

    def _can_be_asked(self, *ids: str) -> bool:
        texts = {"".join(self.texts[each].text.casefold().split()) for each in ids}
        if "" in texts or len(texts) < len(ids):
            self.left_out["pairs with an empty text" if "" in texts else "pairs with the same text twice"] += 1
            return False
        return True

    def _anchor(self, record: Record) -> str:
        article = label_of(record, "article")
        references = [text for text in references_of(record, self.keyphrases) if text]
        if not references and (self.keyphrases or self.show_reference or not article):
            wanted = "references" if self.keyphrases or self.show_reference else "references and no article"
            raise Refusal(f"Row {record.number} has no {wanted}: give it some to compare with, or remove the row.")
        if article and not self.show_reference:
            text = TrialText(article, references=tuple(references))
        else:
            text = TrialText(_one_a_line(references) if self.keyphrases else _readable(references[0]))
        # Rows that share a document's id must share its texts too, or its systems would silently never meet.
        document = label_of(record, "document")
        key = document[:200] or _digest(text)
        known = self.texts.setdefault(key, text)
        if known is not text and (known.text, set(known.references)) != (text.text, set(text.references)):
            raise Refusal(
                f"Row {record.number} gives the document “{shortened(document)}” another article or other references "
                "than an earlier row. Make them the same, or give it another id."
            )
        return key

    def _output(self, record: Record, column: str, anchor: str, system: str) -> str:
        output = output_of(record, column, self.keyphrases)
        text = TrialText(_one_a_line(output) if self.keyphrases else _readable(output), system)
        key = f"{anchor}:{system[:100]}:{_digest(text)}"
        self.texts[key] = text
        return key


def _digest(text: TrialText) -> str:
    return hashlib.sha256(json.dumps(text).encode()).hexdigest()[:12]


def _one_a_line(phrases: list[str]) -> str:
    return "\n".join(" ".join(phrase.split()) for phrase in phrases if phrase.strip())


def _readable(summary: str) -> str:
    return "\n".join(filter(None, map(str.strip, without_sentence_tags(summary).split("\n"))))


def ask_about_unread_choices(sample: list[Record], file: str) -> None:
    """Under a name that is not known, choices would be dropped and the pairs asked all over again."""
    if "choice" in sample[0].values:
        return
    known = {
        "a",
        "b",
        "tie",
        "left",
        "right",
        *(label_of(record, f"system_{side}").lower() for record in sample for side in "ab"),
    }
    cells = {name: {str(record.extra.get(name, "")).lower() for record in sample} - {""} for name in sample[0].extra}
    likely = [Choice(name, name, sorted(found)[:3]) for name, found in cells.items() if found and found <= known]
    if likely:
        none = Choice(NO_COLUMN, "None: people have still to be asked")
        raise Ambiguity(f"Does a column of {file} say which output was chosen?", "choice_column", [*likely, none])


def _choice(record: Record, systems: list[str]) -> str:
    choice = label_of(record, "choice")
    # A system may itself be called "A" while it stands in column b. There is no telling which was meant.
    by_side = {"a": "a", "b": "b", "tie": "tie", "": ""}.get(choice.lower())
    by_name = "ab"[systems.index(choice)] if systems.count(choice) == 1 else None
    if by_side and by_name and by_side != by_name:
        raise Refusal(f"Row {record.number} has the choice “{choice}”, both a side and a system. Rename the systems.")
    if by_side is None and by_name is None:
        raise Refusal(f"Row {record.number} has the choice “{shortened(choice)}”: write a, b, tie or a system's name.")
    return by_name or by_side or ""


def _rating(record: Record, column: str) -> float:
    """A number, or the mean of a list of numbers, as when each keyphrase was rated. NaN if all are blank."""
    found = [value for name, value in record.extra.items() if plain_name(name) == plain_name(column)]
    if not found:
        raise Refusal(f"Row {record.number} has no column “{column}”: take ratings from {listed(list(record.extra))}.")
    value: Any = record.extra.get(column, found[0])
    if isinstance(value, str) and (spelled := spelled_list(value)) is not None:
        value = spelled
    try:
        numbers = map(as_number, value if isinstance(value, list) else [value])
        return fmean([number for number in numbers if not math.isnan(number)] or [math.nan])
    except (ValueError, OverflowError):
        raise Refusal(
            f"Row {record.number} has “{shortened(value)}” as its {column}: write a number, higher for better."
        ) from None
