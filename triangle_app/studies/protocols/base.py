from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly

if TYPE_CHECKING:
    import numpy as np

    from triangle_app.studies.eligible import EligibleArticles
    from triangle_app.studies.recipe import Recipe

    # A judge's distances from each revision of the first array to its partner in the second.
    Measure = Callable[[np.ndarray, np.ndarray], np.ndarray]

NO_TEXT = 0  # Pads the rows of questions that have fewer texts than others.


@dataclass
class Sheet:
    """Questions before they are stored."""

    texts: list[list[int]]  # Each question's text_ids.
    contested: set[int] = field(default_factory=set)  # Question numbers.
    checks: set[int] = field(default_factory=set)
    pool: dict[str, Any] = field(default_factory=dict)
    pairs: dict[int, tuple[int, int]] = field(
        default_factory=dict
    )  # Head to head: each question's judge_a and judge_b.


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
    label: str
    summary: str  # When to use it, in one line.
    template: str
    columns: tuple[str, ...]  # Of a file of the owner's own questions.
    places: tuple[str, ...]  # What the form and the export call the places on the screen.
    orders: tuple[str, ...]  # Every arrangement.
    options: frozenset[str]  # Those of a recipe's options that suit it but not every protocol.
    phrases: ClassVar[Mapping[str, str]] = {}  # Where its questionnaire's words differ from a triplet's.

    # What the rest of the app may ask, so that nothing tests for a protocol by name.
    shows_anchor = False
    rates = False  # An answer is a rating of each text, not a choice.
    gives_triplets = (
        False  # Answers say which of two candidates is closer to an anchor, so a model can learn from them.
    )
    compares_links = False  # A question sets two judges' links against each other, and "neither" is an answer.
    needs_judges = True
    takes_texts = False  # A file of questions may hold whole texts in place of ids.

    @property
    def analysis(self) -> Any:
        """The class ``Analysis`` of its folder's ``analysis.py``, which is loaded late because it needs scipy."""
        return import_module(f"{type(self).__module__}.analysis").Analysis

    def draw(
        self, eligible: EligibleArticles, recipe: Recipe, count: int, rng: np.random.Generator, progress: Progress
    ) -> Sheet:
        raise NotImplementedError

    def replacement(
        self, eligible: EligibleArticles, recipe: Recipe, sheet: Sheet, number: int, rng: np.random.Generator
    ) -> tuple[list[int], bool]:
        """A question to stand in for one of a draft's, and whether it is contested."""
        taken = {frozenset(texts) for texts in sheet.texts}
        options = self.draw(eligible, recipe, min(len(eligible.ids), len(taken) + 1), rng, quietly).texts
        if fresh := [texts for texts in options if frozenset(texts) not in taken]:
            return fresh[0], False
        raise Refusal("The corpus has no other question of this kind. Keep this one, or add articles and start again.")

    def predict(self, texts: np.ndarray, measure: Measure) -> np.ndarray:
        """A judge's distances, a row per question: by default, from the first text to each of the others."""
        import numpy as np

        anchors, others = np.broadcast_arrays(texts[:, :1], texts[:, 1:])
        distances = np.full(others.shape, np.nan)
        present = others != NO_TEXT
        distances[present] = measure(anchors[present], others[present])
        return distances

    def count_arrangements(self, texts: int) -> int:
        return len(self.orders)

    def arrange(self, index: int, texts: int, rng: np.random.Generator) -> str:
        return self.orders[index]

    def index_of(self, arrangement: str) -> int:
        return self.orders.index(arrangement)

    def texts_on_screen(self, recipe: Recipe) -> int:
        return 3

    def read(self, posted: Sequence[str], arrangement: str) -> Response | None:
        """Understand the form's ``choice`` values, or return None if they are not a whole answer."""
        if len(posted) != 1 or posted[0] not in self.places:
            return None
        place = self.places.index(posted[0])
        return Response(choice=int(arrangement[place]), place=place)

    def screened_out(self, answers: Iterable[Any]) -> dict[int, str]:
        """The evaluators whom the protocol itself excludes, by primary key, and why."""
        return {}

    @property
    def export_columns(self) -> tuple[str, ...]:
        return (*self.columns, "choice", "side")

    def export(self, answer: Any, articles: list[str]) -> list[list[Any]]:
        """An answer's rows in the export, given the article id of each of its question's texts."""
        choice = answer.skip or articles[answer.choice]
        return [[*articles, choice, None if answer.place is None else self.places[answer.place]]]
