from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from itertools import combinations
from random import Random
from typing import TYPE_CHECKING

from evaluation.errors import OptionRefusal, Refusal
from evaluation.progress import Progress
from triangle_app.studies.judges import BaseJudge
from triangle_app.studies.models import Study
from triangle_app.studies.protocols.base import PlanningInput, Sheet
from triangle_app.studies.protocols.triplet import Triplet

if TYPE_CHECKING:
    import numpy as np

    from triangle_app.studies.eligible import EligibleArticles
    from triangle_app.studies.recipe import Recipe

MAX_MODELS = 10
MAX_PER_PAIR = 20_000
MAX_STOCK = 100_000
PLANNING_ANCHORS = 200


class HeadToHead(Triplet):
    """A link that only one model would show, against a link that only another would. Counts are for each pair."""

    design = Study.Design.HEAD_TO_HEAD.value
    compares_links = has_gaps = True
    own_phrases = (*Triplet.own_phrases, "neither")
    when_too_close = "Models that differ by so little are too close to matter."
    defaults = {"rule": "sequential", "show": "lead", "gap": 0.3}
    phrases = {
        "welcome": "You will see an article and two others. Choose the one that makes the better link for somebody who "
        "has just read the first. If neither is related, say so.",
        "prompt": "Which is the better link from this article: A or B?",
        "choose": "{label} is better",
        "keys": "You can also press A or B, or N for neither.",
    }

    def check_judges(self, judges: Sequence[BaseJudge]) -> None:
        for judge in judges:
            if not judge.has_links:
                raise OptionRefusal(
                    f"“{judge.name}” recommends no links, so it cannot compete head to head. "
                    "Leave it out, or choose the contested design.",
                    "design",
                )
        if not 2 <= len(judges) <= MAX_MODELS:
            raise Refusal(
                f"A head-to-head study compares 2 to {MAX_MODELS} models, not {len(judges)}. Change the list."
            )

    def next_pair(self, study: Study, rng: Random, exhausted: Collection[tuple[int, int]]) -> tuple[int, int] | None:
        from triangle_app.studies.protocols.head_to_head.allocation import allocator

        return allocator(study.pk, study.edition, study.open_token).next_pair(rng, exhausted)

    def count_to_draw(self, recipe: Recipe, places: int) -> int:
        """Nobody knows yet which pair will be the close race, so each must be able to take all the answers."""
        return places * recipe.each

    def draw(self, eligible: EligibleArticles, recipe: Recipe, count: int, rng: np.random.Generator) -> Sheet:
        from evaluation.design.head_to_head import draw_stock

        judges, names = eligible.judges, [judge.name for judge in eligible.judges]
        count = min(count, MAX_PER_PAIR, 2 * MAX_STOCK // (len(judges) * (len(judges) - 1)))
        anchors, lists, coverage = _lists(eligible, recipe, count, rng)
        stock = draw_stock(anchors, lists, count, rng, baseline=names.index(recipe.baseline or names[0]))
        if (supply := len(set(stock.triplets[:, 0].tolist()))) < min(recipe.each, count):
            raise OptionRefusal(
                f"The models' links differ for too few articles: {supply:,}, and nobody sees an article twice. "
                f"Ask each person at most {supply:,} questions, or add articles.",
                "questions",
                supply,
                f"Ask {supply:,} questions each",
            )
        pool = {
            "judges": names,
            "overlap": stock.overlap.tolist(),
            "coverage": coverage,
            "identical": [[names[model] for model in group] for group in stock.identical],
        }
        pairs = {number: (a, b) for number, (a, b) in enumerate(stock.pairs.tolist())}
        return Sheet(stock.triplets.tolist(), pool=pool, pairs=pairs)

    def draw_further(
        self, eligible: EligibleArticles, recipe: Recipe, asked: Sheet, count: int, rng: np.random.Generator
    ) -> Sheet:
        stocked = Counter(asked.pairs.values())
        drawn = self.draw(eligible, recipe, count + max(stocked.values()), rng)
        fresh: dict[tuple[int, int], list[int]] = defaultdict(list)
        for number in drawn.unasked(asked):
            fresh[drawn.pairs[number]].append(number)
        return Sheet([]).add(drawn, [number for pair in stocked for number in fresh[pair][:count]])

    def replacements(
        self, eligible: EligibleArticles, recipe: Recipe, sheet: Sheet, numbers: list[int], rng: np.random.Generator
    ) -> dict[int, list[int]]:
        most = max(Counter(sheet.pairs[number] for number in numbers).values())
        further = self.draw_further(eligible, recipe, sheet, most, rng)
        found: dict[int, list[int]] = {}
        for pair in set(further.pairs.values()):
            wanted = (number for number in numbers if sheet.pairs[number] == pair)
            fresh = (texts for number, texts in enumerate(further.texts) if further.pairs[number] == pair)
            found.update(zip(wanted, fresh, strict=False))
        return found

    def disagreement(self, eligible: EligibleArticles, recipe: Recipe, rng: np.random.Generator) -> PlanningInput:
        import numpy as np

        from evaluation.design.head_to_head import only_in, overlaps

        _, lists, coverage = _lists(eligible, recipe, 0, rng, least=PLANNING_ANCHORS)
        overlap = overlaps(lists)
        shares = overlap[np.triu_indices(len(overlap), 1)]
        shared = " to ".join(dict.fromkeys([f"{shares.min():.0%}", f"{shares.max():.0%}"]))
        covered = f", on the {coverage:.0%} of articles for which all have links" if coverage < 0.95 else ""
        # Questions on one anchor count as one, so a pair has only as many as there are anchors on which it differs.
        differing = [only_in(*pair).any(axis=1).mean() for pair in combinations(lists, 2)]
        anchors = round(len(eligible.anchors) * coverage * min(filter(None, differing), default=0))
        return PlanningInput(1 - overlap, 1.0, f"These models share {shared} of their links{covered}.", max(1, anchors))

    def for_review(self, texts: list[int]) -> list[int]:
        return [texts[0], *sorted(texts[1:])]

    def gap_in_words(self, gap: float) -> str:
        return f"a model whose links people prefer {(1 + gap) / 2:.0%} of the time"

    def predictions(
        self, study: Study, judges: Sequence[BaseJudge], sheet: Sheet, progress: Progress
    ) -> list[np.ndarray]:
        """A judge prefers its own link, and has no say in other pairs' questions."""
        import numpy as np

        stands_for = {name: group[0] for group in study.pool["identical"] for name in group}
        sides = np.array([sheet.pairs.get(number, (-1, -1)) for number in range(len(sheet.texts))])
        names = np.array([*study.pool["judges"], ""])[sides]
        owns = [names == stands_for.get(judge.name, judge.name) for judge in judges]
        return [np.where(own.any(axis=1, keepdims=True), 1.0 - own, np.nan) for own in owns]


def _lists(
    eligible: EligibleArticles, recipe: Recipe, count: int, rng: np.random.Generator, **size: int
) -> tuple[np.ndarray, np.ndarray, float]:
    from evaluation.design.head_to_head import sample_lists

    # Imported lists go first: they are quick to read, and may rule out most anchors.
    in_turn = sorted(eligible.judges, key=lambda judge: judge.has_vectors)
    listers = [partial(eligible.links, judge, recipe.top) for judge in in_turn]
    anchors, lists, coverage = sample_lists(listers, eligible.anchors, count, rng, eligible.progress, **size)
    return anchors, lists[[in_turn.index(judge) for judge in eligible.judges]], coverage
