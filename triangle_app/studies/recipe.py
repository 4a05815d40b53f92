"""A study's options, declared once for the form, the command and the API, and checked before any work is done."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

from evaluation.design import REPEAT_DISTANCE
from evaluation.errors import OptionRefusal, Refusal
from evaluation.options import Options, advanced_option, option
from triangle_app.studies.judges import BaseJudge
from triangle_app.studies.models import Study
from triangle_app.studies.protocols import PROTOCOLS, protocol_named
from triangle_app.studies.protocols.base import Protocol

DEFAULT_QUESTIONS = 16
MAX_QUESTIONS = 2_000
MAX_EVALUATORS = 10_000
MAX_SCREENS = 2_000_000
MAX_JUDGES = 30
MAX_GIVEN = 100_000

HEAD_TO_HEAD, CONTESTED, GRADED = "head-to-head", "contested", "graded"
AUTOMATIC = {"": "Automatic."}
DESIGNS = {
    HEAD_TO_HEAD: "Head to head: a link that only one model would show, against one that only another would. "
    "Use it to choose a recommender.",
    CONTESTED: "Contested: articles at all distances, mostly where the models differ. It measures the whole space.",
    GRADED: "Graded: everyone gets the same questions, at a range of distances, as in the published study.",
}
RULES = {
    "fixed": "Fixed size: you see the leader as answers come in, but a winner only at the end.",
    "sequential": "Sequential: you may stop as soon as a winner shows. It needs stronger evidence.",
}
SHOWN = {"lead": "Headline, date and lead, with the whole text one tap away.", "whole": "The whole text."}
_SCREENS = {key: protocol for key, protocol in PROTOCOLS.items() if not protocol.design}


def _where(name: str, **others: Sequence[str]) -> dict[str, Sequence[str] | Callable[[], list[str]]]:
    """An option applies to the protocols that list it."""
    return {"protocol": [key for key, protocol in _SCREENS.items() if name in protocol.options], **others}


@dataclass(frozen=True, kw_only=True)
class Recipe(Options):
    """An empty text, or None, leaves an option to be settled by the others."""

    name: str
    corpus: str
    models: Sequence[str]  # The names of its judges.
    material: str = Study.Material.ARTICLES
    metric_settings: dict[str, Any] = field(default_factory=dict)

    protocol: str = advanced_option(
        "triplet", "What to ask", choices={name: f"{kind.label}. {kind.summary}" for name, kind in _SCREENS.items()}
    )
    design: str = option(
        "",
        "Which questions",
        "Unless chosen: head to head, if there are two or more models and no text metric; otherwise contested.",
        choices=AUTOMATIC | DESIGNS,
        when=_where("design"),
    )
    baseline: str = option(
        "",
        "What you run now",
        "The verdict says first whether any model beats it.",
        when=_where("design", design=["", HEAD_TO_HEAD]),
    )
    evaluators: int = option(10, "Evaluators", limits=(1, MAX_EVALUATORS))
    questions: int | None = option(
        None, "Questions for each", f"{DEFAULT_QUESTIONS} unless given.", limits=(1, MAX_QUESTIONS)
    )
    top: int = advanced_option(
        5,
        "Links that a reader sees",
        "How many of each model's links are compared.",
        limits=(1, 20),
        when=_where("design", design=["", HEAD_TO_HEAD]),
    )
    show: str = advanced_option(
        "",
        "What evaluators read",
        "Unless chosen: the lead in a head-to-head study, and otherwise the whole text.",
        choices=AUTOMATIC | SHOWN,
        when=_where("show"),
    )
    language: str = advanced_option(
        "", "Only articles in this language", "A code such as en or ar. Unless given, any language."
    )
    rule: str = advanced_option(
        "",
        "When to stop",
        "Unless chosen: sequential in a head-to-head study, and otherwise fixed.",
        choices=AUTOMATIC | RULES,
        when=_where("rule"),
    )
    close_when_decided: bool = advanced_option(
        False, "Close by itself on a winner, and tell me", when=_where("rule", rule=["", "sequential"])
    )
    gap: float | None = advanced_option(
        None,
        "Gap to find, in points",
        "It only guides the plan. Unless given: 5 points of agreement, or head to head 30, a preference of 65 to 35.",
        limits=(0.001, 0.99),
        percent=True,
        when=_where("gap"),
    )
    everyone_answers_all: bool | None = advanced_option(
        None,
        "Everyone answers the same questions",
        "Unless chosen: only in a graded study, or with few questions of your own.",
        when={"design": ["", CONTESTED, GRADED]},
    )
    open_link: bool = advanced_option(
        False, "One open link, not personal ones", "For a crowd. It admits as many people as there are evaluators."
    )
    allow_unsure: bool = advanced_option(
        False, "Offer “can't tell”", "Such answers are reported, but not counted.", when=_where("allow_unsure")
    )
    one_at_a_time: bool = advanced_option(
        False,
        "Show the texts one at a time",
        "So that people compare what they read, not its shape.",
        when=_where("one_at_a_time"),
    )
    candidates: int = advanced_option(
        4, "Articles to rate on each screen", "Besides the two controls.", limits=(3, 8), when=_where("candidates")
    )
    repeats: int = advanced_option(
        0, "Repeated questions", "It takes 8 to flag somebody as inconsistent.", limits=(0, 100), when=_where("repeats")
    )
    attention_checks: int = advanced_option(
        0,
        "Attention checks",
        "One candidate is the anchor's own text.",
        limits=(0, 100),
        when=_where("attention_checks"),
    )
    seed: int = advanced_option(0, "Seed", "The same seed draws the same study.", limits=(0, 2**63 - 1))
    draft: bool = option(False, "Keep it as a draft", "Otherwise it is launched at once.")

    def __post_init__(self) -> None:
        # A protocol without these options is always graded and fixed, so it is no mistake to ask for that.
        for name, implied in (("design", GRADED), ("rule", Study.Rule.FIXED)):
            if getattr(self, name) == implied and self._unmet(self.declared()[name], vars(self)):
                object.__setattr__(self, name, "")
        super().__post_init__()
        if self.evaluators * self.each > MAX_SCREENS:
            raise Refusal(f"A study can ask for at most {MAX_SCREENS:,} answers. Ask fewer people or fewer questions.")
        if self.repeats and self.questions and self.questions < (needed := max(REPEAT_DISTANCE, self.repeats)):
            raise OptionRefusal(
                f"Repeating {self.repeats} of the questions needs at least {needed} for each evaluator, because a "
                f"repeat comes {REPEAT_DISTANCE} or more screens later. Ask more questions or fewer repeats.",
                "repeats",
            )

    @property
    def each(self) -> int:
        return self.questions or DEFAULT_QUESTIONS

    @property
    def kind(self) -> Protocol:
        return protocol_named(self.protocol, self.design)

    @property
    def judge_names(self) -> list[str]:
        """The baseline competes without being named twice."""
        return [*self.models, *([self.baseline] if self.baseline and self.baseline not in self.models else [])]

    def for_drawing(self, judges: Sequence[BaseJudge]) -> Self:
        """Settle the options for questions that are drawn from the corpus."""
        suits = len(judges) > 1 and all(judge.has_links for judge in judges) and self.everyone_answers_all is None
        recipe = self._with(design=self.design or (HEAD_TO_HEAD if suits or self.baseline else CONTESTED))
        recipe.kind.check_judges(judges)
        everyone = recipe.design in ("", GRADED) if self.everyone_answers_all is None else self.everyone_answers_all
        return recipe._settled(self.each, everyone)

    def for_given(self, count: int, design: str = "") -> Self:
        """Settle the options for questions that exist already: all of a few for everyone, or a share of many."""
        if self.questions and self.questions > count:
            raise Refusal(f"There are only {count:,} questions, so nobody can answer {self.questions:,}. Ask fewer.")
        share = max(DEFAULT_QUESTIONS, -(-count * 11 // (10 * self.evaluators)))
        each = self.questions or (count if count <= 50 or self.everyone_answers_all else min(count, share))
        each = min(each, MAX_QUESTIONS, MAX_SCREENS // self.evaluators)
        return self._with(design=design)._settled(each, each == count)

    def _settled(self, each: int, everyone_answers_all: bool) -> Self:
        defaults = {name: getattr(self, name) or value for name, value in self.kind.defaults.items()}
        return self._with(questions=each, everyone_answers_all=everyone_answers_all, **defaults)

    def _with(self, **values: Any) -> Self:
        """Set those of these options that apply."""
        applicable = self.applicable(vars(self) | values)
        return replace(self, **{name: value for name, value in values.items() if name in applicable})

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"models": list(self.models)}


def recipe_of(study: Study) -> Recipe:
    stored = {one.name: study.recipe[one.name] for one in fields(Recipe) if one.name in study.recipe}
    stored |= {"name": study.name, "corpus": study.corpus.name}
    if stored.get("design") not in DESIGNS:
        stored["design"] = ""
    if study.planned_answers:
        stored["evaluators"] = min(study.planned_answers, MAX_SCREENS) // (stored["questions"] or DEFAULT_QUESTIONS)
    return Recipe(**Recipe.applicable(stored))
