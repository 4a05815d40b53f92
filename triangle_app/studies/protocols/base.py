from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from evaluation.errors import OptionRefusal, Refusal
from evaluation.progress import Progress
from triangle_app.studies.judges import BaseJudge, measures_of

if TYPE_CHECKING:
    import numpy as np

    from triangle_app.studies.eligible import EligibleArticles
    from triangle_app.studies.judges import Measure
    from triangle_app.studies.models import Study
    from triangle_app.studies.recipe import Recipe

NO_TEXT = 0  # Pads the rows of questions that have fewer texts than others.


@dataclass
class Sheet:
    """Questions before they are stored."""

    texts: list[list[int]]  # Each question's text_ids.
    contested: set[int] = field(default_factory=set)  # Question numbers.
    checks: set[int] = field(default_factory=set)
    pool: dict[str, Any] = field(default_factory=dict)
    # Head to head: each question's judge_a and judge_b.
    pairs: dict[int, tuple[int, int]] = field(default_factory=dict)

    def add(self, source: Sheet, numbers: Iterable[int]) -> Sheet:
        """Append these questions of another sheet."""
        for number in numbers:
            place = len(self.texts)
            self.texts.append(source.texts[number])
            self.contested.update({place} if number in source.contested else ())
            self.checks.update({place} if number in source.checks else ())
            self.pairs.update({place: source.pairs[number]} if number in source.pairs else {})
        return self

    def unasked(self, asked: Sheet) -> list[int]:
        """Its questions that another sheet lacks, those with an anchor that is new to their pair of judges first."""
        questions = {(asked.pairs.get(number), frozenset(texts)) for number, texts in enumerate(asked.texts)}
        anchors = {(asked.pairs.get(number), texts[0]) for number, texts in enumerate(asked.texts)}
        fresh = [n for n, texts in enumerate(self.texts) if (self.pairs.get(n), frozenset(texts)) not in questions]
        return sorted(fresh, key=lambda number: (self.pairs.get(number), self.texts[number][0]) in anchors)


class PlanningInput(NamedTuple):
    """How much a study's judges differ, as a plan needs it."""

    by_pair: np.ndarray
    contested_share: float
    in_words: str
    questions: float = math.inf  # How many different ones there are to ask.


@dataclass(frozen=True)
class Response:
    """What an evaluator said, in terms of the question's text_ids."""

    choice: int | None = None
    place: int | None = None
    ratings: list[float | None] | None = None
    skip: str = ""
    note: str = ""


class Protocol:
    name: str
    design = ""
    label: str
    summary: str  # When to use it, in one line.
    template: str
    columns: tuple[str, ...]  # Of a file of the owner's own questions.
    places: tuple[str, ...]  # What the form and the export call the places on the screen.
    orders: tuple[str, ...]  # Every arrangement.
    options: frozenset[str]  # The protocol-specific recipe options that it accepts.
    phrases: ClassVar[Mapping[str, str]] = {}  # Where its questionnaire's words differ from a triplet's.
    # The values of the options that a recipe left open.
    defaults: ClassVar[Mapping[str, Any]] = {"rule": "fixed", "show": "whole", "gap": 0.05}

    # What follows when a fixed study is stopped early, or continued after its verdict (optional stopping).
    after_optional_stopping = "the sequential rule decides, which needs stronger evidence to name a winner"

    when_too_close = "Models that differ by so little are too close to matter here; compare their links head to head."
    # The keys of the phrases that its screen uses, of those that not every screen does. "neither" makes that an answer.
    own_phrases: tuple[str, ...] = ("choose", "keys")
    # What the rest of the app may ask, so that nothing tests for a protocol by name.
    shows_anchor = False
    gives_triplets = False  # Answers say which of two candidates is closer, so a model can learn from them.
    # A question sets two judges' links against each other, so no other judge can be scored on it.
    compares_links = False
    needs_judges = True
    has_gaps = False  # A judge that has no distance for some text of a question can still be scored on the others.
    takes_texts = False  # A file of questions may hold whole texts in place of ids.

    @property
    def analysis(self) -> Any:
        """The class ``Analysis`` of its folder's ``analysis.py``, which is loaded late because it needs scipy."""
        return import_module(f"{type(self).__module__}.analysis").Analysis

    def check_judges(self, judges: Sequence[BaseJudge]) -> None:
        """Refuse judges with which its questions cannot be drawn."""
        for judge in judges:
            if not judge.knows_every_pair:
                raise OptionRefusal(
                    f"“{judge.name}” only has lists of links, and says nothing of other articles. "
                    "Compare it head to head, or leave it out.",
                    "design",
                )
        if not any(judge.has_vectors for judge in judges):
            raise Refusal("Drawing questions takes at least one trained model. Add one, or upload your own questions.")

    def next_pair(self, study: Study, rng: Random, exhausted: Collection[tuple[int, int]]) -> tuple[int, int] | None:
        """Where questions belong to pairs of judges: the pair to ask about next, if any has questions left."""
        return None

    def count_to_draw(self, recipe: Recipe, places: int) -> int:
        from evaluation.design.assignment import questions_to_draw

        return questions_to_draw(places, recipe.each, everyone_answers_all=bool(recipe.everyone_answers_all))

    def draw(self, eligible: EligibleArticles, recipe: Recipe, count: int, rng: np.random.Generator) -> Sheet:
        raise NotImplementedError

    def draw_further(
        self, eligible: EligibleArticles, recipe: Recipe, asked: Sheet, count: int, rng: np.random.Generator
    ) -> Sheet:
        drawn = self.draw(eligible, recipe, count + len(asked.texts), rng)
        return Sheet([]).add(drawn, drawn.unasked(asked)[:count])

    def replacements(
        self, eligible: EligibleArticles, recipe: Recipe, sheet: Sheet, numbers: list[int], rng: np.random.Generator
    ) -> dict[int, list[int]]:
        """New texts for these questions of a draft, each of the same kind, as far as the corpus has any."""
        drawn = self.draw(eligible, recipe, min(len(eligible.ids), len(sheet.texts) + len(numbers)), rng)
        return {number: drawn.texts[fresh] for number, fresh in zip(numbers, drawn.unasked(sheet), strict=False)}

    def predictions(
        self, study: Study, judges: Sequence[BaseJudge], sheet: Sheet, progress: Progress
    ) -> list[np.ndarray]:
        """Each judge's distances for these questions; NaN where it cannot place one of the texts."""
        import numpy as np

        padded = np.full((len(sheet.texts), max(map(len, sheet.texts))), NO_TEXT, dtype=np.int64)
        for row, ids in zip(padded, sheet.texts, strict=True):
            row[: len(ids)] = ids
        predictions = []
        for done, measure in enumerate(measures_of(judges, study, progress)):
            progress("Recording each model's predictions", done, len(judges))
            predictions.append(self.predict(padded, measure))
        return predictions

    def predict(self, texts: np.ndarray, measure: Measure) -> np.ndarray:
        """A judge's distances, a row per question: by default, from the first text to each of the others."""
        import numpy as np

        anchors, others = np.broadcast_arrays(texts[:, :1], texts[:, 1:])
        distances = np.full(others.shape, np.nan)
        present = others != NO_TEXT
        distances[present] = measure(anchors[present], others[present])
        return distances

    def for_review(self, texts: list[int]) -> list[int]:
        """A question's texts, in an order that does not give the judges' choices away."""
        return texts

    def count_arrangements(self, texts: int) -> int:
        return len(self.orders)

    def arrange(self, index: int, texts: int, rng: np.random.Generator) -> str:
        return self.orders[index]

    def index_of(self, arrangement: str) -> int:
        return self.orders.index(arrangement)

    def texts_on_screen(self, recipe: Recipe) -> int:
        return 3

    def disagreement(self, eligible: EligibleArticles, recipe: Recipe, rng: np.random.Generator) -> PlanningInput:
        """A quick estimate. Only a protocol with the option "gap" needs it."""
        raise NotImplementedError

    def gap_in_words(self, gap: float) -> str:
        return f"a {100 * gap:g}-point gap"

    def advice(self) -> tuple[str, int | None]:
        """How many people to ask, in words and as a number, where no gap between models decides that."""
        return "", None

    def read(self, posted: Sequence[str], arrangement: str) -> Response | None:
        """Understand the form's ``choice`` values, or return None if they are not a whole answer."""
        if len(posted) != 1 or posted[0] not in self.places:
            return None
        place = self.places.index(posted[0])
        return Response(choice=int(arrangement[place]), place=place)

    def screened_out(self, study: Study) -> dict[int, str]:
        """The evaluators whom the protocol itself excludes, by primary key, and why."""
        return {}

    @property
    def export_columns(self) -> tuple[str, ...]:
        return (*self.columns, "choice", "side")

    def export(self, answer: Any, articles: list[str]) -> list[list[Any]]:
        """An answer's rows in the export, given the article id of each of its question's texts."""
        choice = answer.skip or articles[answer.choice]
        return [[*articles, choice, None if answer.place is None else self.places[answer.place]]]
