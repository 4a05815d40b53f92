"""Which pair of models a head-to-head study asks about next."""

import time
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from itertools import combinations

import numpy as np
from django.db.models import Count

from evaluation.statistics.answers import Answers
from evaluation.statistics.race import Chance, Duels, Pair, ordered, run_race
from triangle_app.studies.analysis.loading import awaits_people
from triangle_app.studies.models import Assignment, Study

# A process reads the answers again after resting this many times as long as the last reading took. The race's
# guarantee holds however pairs are chosen, so a leader that is a moment old costs at most a few questions.
REST_FACTOR = 25


def contenders(study: Study) -> list[int]:
    """The indexes into the pool's judges of those that have questions. The rest show the same links as one."""
    merged = {name for _, *others in study.pool.get("identical") or [] for name in others}
    return [index for index, name in enumerate(study.pool["judges"]) if name not in merged]


class Allocator:
    fresh_until: float

    def __init__(self, study: Study) -> None:
        self.study, self.judges = study, contenders(study)
        names = [study.pool["judges"][judge] for judge in self.judges]
        self.baseline = names.index(study.baseline) if study.baseline in names else None
        self._read()

    def next_pair(self, rng: Chance, exhausted: Collection[Pair]) -> Pair | None:
        pairs = [pair for pair in combinations(self.judges, 2) if pair not in exhausted]
        if len(pairs) <= 1:
            return next(iter(pairs), None)
        if time.monotonic() >= self.fresh_until:
            self.fresh_until = time.monotonic() + 1  # Other threads use the old reading meanwhile.
            self._read()
        if self.study.rule == Study.Rule.FIXED:
            pair = min(pairs, key=lambda pair: (self.asked[pair], rng.random()))
            self.asked[pair] += 1
            return pair
        spent = [ordered(self.judges.index(a), self.judges.index(b)) for a, b in exhausted]
        found = self.race.next_pair(rng, self.baseline, spent)
        return found and (self.judges[found[0]], self.judges[found[1]])

    def _read(self) -> None:
        started, pair = time.thread_time(), ("question__judge_a", "question__judge_b")
        ordinary = {"is_repeat": False, "question__is_check": False, "evaluator__excluded_at": None}
        if self.study.rule == Study.Rule.FIXED:
            shown = Assignment.objects.filter(evaluator__study=self.study, **ordinary).values_list(*pair)
            self.asked = Counter({(a, b): count for a, b, count in shown.annotate(Count("pk")).order_by()})
        else:
            rows = self.study.answers.filter(skip="", is_late=False, **ordinary).order_by("pk")
            table = np.array(rows.values_list("evaluator", "choice", "question__anchor", *pair), dtype=np.int64)
            person, choice, anchor, *sides = table.reshape(-1, 5).T
            answers = Answers(evaluator=person, question=np.arange(len(person)), choice=choice - 1, anchors=anchor)
            duels = Duels(answers, np.searchsorted(self.judges, np.column_stack(sides)), len(self.judges))
            self.race = run_race(duels, self.study.seed, awaits_people=awaits_people(self.study))
        self.fresh_until = time.monotonic() + REST_FACTOR * (time.thread_time() - started)


@lru_cache(maxsize=64)
def allocator(pk: int, edition: int, open_token: str) -> Allocator:
    """An exclusion raises the edition, and the token tells apart two studies that had one id."""
    return Allocator(Study.objects.get(pk=pk))
