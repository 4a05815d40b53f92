"""Everything that is reported about choices between texts, beside the verdict."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from evaluation.statistics.agreement import SCOPE_MEANINGS, paper_figures
from evaluation.statistics.analysis import agreement_test, most_contradicted
from evaluation.statistics.answers import Answers
from evaluation.statistics.grouping import rows_by_group
from evaluation.statistics.margins import margin_threshold
from evaluation.statistics.people import agreement_between_people
from evaluation.statistics.preference import system_preferences
from evaluation.statistics.results import Comparison
from evaluation.statistics.thresholds import Threshold
from triangle_app.results.choices import Choices, describe_judge, describe_test
from triangle_app.results.loading import revision_column
from triangle_app.results.progress import next_step
from triangle_app.studies.models import Study, StudyJudge

MAX_SLICES = 20
MAX_CONTRADICTED = 200


def choice_findings(choices: Choices) -> dict[str, Any]:
    results, people = choices.results, agreement_between_people(choices.answers, choices.options)
    return {
        "chance": 1 / choices.options,
        "models": [_model(choices, judge) for judge in choices.data.judges],
        "comparisons": [_comparison(pair, choices) for pair in results.comparisons] if results else [],
        "verdict": choices.verdict,
        "next_step": next_step(choices),
        "e_value_needed": results.e_value_needed if results and choices.reading == "sequential" else None,
        "between_people": vars(people) if people else None,
        "groups": _by_group(choices),
        "categories": _by_category(choices),
        "systems": _systems(choices),
        "contradicted": _contradicted(choices),
    }


def _model(choices: Choices, stored: StudyJudge) -> dict[str, Any]:
    data, judge = choices.data, choices.judges[stored.name]
    entry = describe_judge(data, stored) | {"unjudged": choices.unjudged(judge.name)}
    if judge.tuned:
        return entry  # It has seen these answers, so only its held-out agreement is ever reported.
    compared = {model.name: model for model in choices.results.models} if choices.results else {}
    if result := compared.get(judge.name):
        answers, test, paper = choices.shared_answers, result.test, result.paper
        entry |= {"same_as": result.same_as, "in_verdict": result.in_verdict}
    else:
        answers = choices.answers_for(judge.name)
        scores = judge.scores(answers)
        test, paper = agreement_test(answers, scores, judge.chance), paper_figures(answers, scores, judge.chance)
    if choices.options == 2:
        entry["threshold"] = describe_threshold(margin_threshold(answers, judge, data.rng()))
    return entry | describe_test(test) | {
        "per_evaluator": {data.evaluators[person].name: score for person, score in paper.per_evaluator.items()},
        "mean_per_evaluator": paper.mean,
        "variance": paper.variance,
        "chi2": paper.chi2,
        "p_pooled": paper.p,
        "log10_perfect_by_chance": paper.log10_perfect_by_chance,
    }  # fmt: skip


def _comparison(pair: Comparison, choices: Choices) -> dict[str, Any]:
    return {
        "a": pair.a,
        "b": pair.b,
        "difference": pair.difference,
        "interval": pair.interval,
        "p": pair.p,
        "p_unadjusted": pair.test.p,
        "scope": pair.test.scope,
        "scope_meaning": SCOPE_MEANINGS[pair.test.scope],
        "separating_questions": pair.separating_questions,
        "chi2": pair.pooled_chi2,
        "p_pooled": pair.pooled_p,
        "e_value": pair.e_value if choices.reading == "sequential" and pair.in_verdict else None,
        "decided": pair.decided,
        "in_verdict": pair.in_verdict,
    }


def describe_threshold(threshold: Threshold) -> dict[str, Any]:
    bins = [
        {key: value for key, value in vars(part).items() if key != "test"}
        | {"share": part.test.mean, "interval": None if part.test.scope == "too few" else part.test.interval}
        for part in threshold.bins
    ]
    return vars(threshold) | {"bins": bins}


def _by_group(choices: Choices) -> list[dict[str, Any]]:
    answers = choices.shared_answers
    groups = [evaluator.group for evaluator in choices.data.evaluators]
    parts = _largest(groups, answers.evaluator)
    return _slices(choices, ((name or "No group", answers.where(rows)) for name, rows in parts))


def _by_category(choices: Choices) -> list[dict[str, Any]]:
    answers, category = choices.shared_answers, revision_column("category", choices.texts[:, 0])
    if answers.weights is None:
        return []
    anchors, anchor = np.unique(choices.texts[:, 0], return_inverse=True)
    parts = _largest([category[revision] for revision in anchors.tolist()], anchor[answers.question])
    return _slices(choices, ((name or "No category", answers.where(rows, keep_weights=True)) for name, rows in parts))


def _largest(labels: list[str], index: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """The commonest labels, each with its rows of ``index``, which points into ``labels``. None if all are alike."""
    names = sorted(set(labels))
    code = {name: number for number, name in enumerate(names)}
    parts = rows_by_group(np.array([code[label] for label in labels], dtype=np.int32)[index]) if len(names) > 1 else {}
    ranked = sorted(parts.items(), key=lambda part: -len(part[1]))[:MAX_SLICES]
    return [(names[number], rows) for number, rows in ranked] if len(ranked) > 1 else []


def _slices(choices: Choices, parts: Iterable[tuple[str, Answers]]) -> list[dict[str, Any]]:
    judges = [judge for name, judge in choices.judges.items() if not judge.tuned and name not in choices.aside]
    slices = []
    for name, answers in parts if judges else ():
        tests = {judge.name: agreement_test(answers, judge.scores(answers), judge.chance) for judge in judges}
        models = [
            {"name": model, "agreement": test.mean, "interval": list(test.interval), "scope": test.scope}
            for model, test in tests.items()
        ]
        slices.append({"name": name, "answers": len(answers), "evaluators": len(answers.people[0]), "models": models})
    return slices


def _systems(choices: Choices) -> list[dict[str, Any]]:
    """Which system's summaries or keyphrases people prefer. It is a comparison, so it waits as the verdict does."""
    data, answers = choices.data, choices.answers
    if data.study.material == Study.Material.ARTICLES or data.withheld or choices.options != 2 or not len(answers):
        return []
    revisions, text = np.unique(choices.texts[:, 1:], return_inverse=True)
    category = revision_column("category", revisions)
    names, system = np.unique([category[revision] for revision in revisions.tolist()], return_inverse=True)
    systems = system[text.reshape(-1, 2)]
    preferences = system_preferences(
        chosen=systems[answers.question, answers.choice],
        rejected=systems[answers.question, 1 - answers.choice],
        item=answers.cluster,
        evaluator=answers.evaluator,
    )
    named = [replace(found, a=str(names[found.a]), b=str(names[found.b])) for found in preferences]
    return [
        {
            "a": found.a,
            "b": found.b,
            "a_wins": found.a_wins,
            "b_wins": found.b_wins,
            "share": found.test.mean,
            "interval": list(found.test.interval),
            "p": found.p,
            "scope": found.test.scope,
            "preferred": found.preferred,
            "text": found.text,
        }
        for found in sorted(named, key=lambda found: found.p)
    ]


def _contradicted(choices: Choices) -> list[int]:
    """The questions, counting from 1, on which people most go against the leader."""
    if not (leader := choices.verdict["leader"]):
        return []
    questions = most_contradicted(choices.shared_answers, choices.judges[leader], MAX_CONTRADICTED)
    return list(dict.fromkeys((choices.number[questions] + 1).tolist()))
