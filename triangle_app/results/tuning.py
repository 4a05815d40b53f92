"""Learning a new model from a study's answers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from evaluation.tuning import Fit, topic_margins, tune
from triangle_app.results.leakage import pair_keys, record_training_pairs
from triangle_app.results.models import Tuning
from triangle_app.results.result import load_analysis
from triangle_app.spaces.models import Space
from triangle_app.spaces.services import create_blend, free_names
from triangle_app.spaces.vectors import vectors_of
from triangle_app.studies.analysis.choices import Choices
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Study
from triangle_app.studies.services import changing


def tune_model(
    study: Study,
    name: str,
    *,
    method: str = Tuning.Method.BLEND,
    models: Sequence[str] = (),
    progress: Progress = quietly,
) -> Tuning:
    """Weight some of the study's models (by default all), or their topics, so as to predict its answers."""
    (name,) = free_names([name])
    progress("Reading the answers", 0, 0)
    analysis = load_analysis(study)
    choices, people = analysis.triplets(), list(analysis.people())
    if choices.data.withheld:
        raise Refusal(
            f"“{study.name}” is still collecting, and tuning would compare its models early. "
            "Wait until it is complete, or close it."
        )
    spaces = _spaces_to_weight(choices, models)
    topics = {}
    if method != Tuning.Method.BLEND:
        revisions, rows = np.unique(choices.texts, return_inverse=True)
        for model, space in spaces.items():
            if space.is_topic_model:
                topics[model] = topic_margins(vectors_of(space, revisions, progress), rows.reshape(-1, 3))
        if not topics:
            raise Refusal("None of these models has topics to weight. Blend them instead, or add an LDA model.")
    fit = tune(
        choices.answers_for(*spaces),
        [choices.judges[model] for model in spaces],
        choices.data.rng(),
        topics=topics,
        blend=method != Tuning.Method.TOPICS,
        triplets=choices.texts,
        progress=progress,
    )
    parts: list[tuple[Space, float, Any]] = [
        (spaces[model], weight, None) for model, weight in fit.model_weights.items()
    ]
    parts += [(spaces[model], 1.0, weights) for model, weights in fit.topic_weights.items() if weights.any()]
    pairs = pair_keys(choices.texts)
    # Together, so that no tuned model is ever without its held-out figures.
    with changing(study):
        space = create_blend(name, parts, tuned_on=study)
        record_training_pairs(space, pairs, spaces.values())
        return Tuning.objects.create(
            study=study,
            space=space,
            method=method,
            outcome=_outcome(fit),
            counted=[person.id for person in people if not person.excluded],
            excluded=[person.id for person in people if person.excluded],
        )


def _spaces_to_weight(choices: Choices, wanted: Sequence[str]) -> dict[str, Space]:
    """A text metric has no vectors to serve, and a model that saw these answers would spoil the held-out test."""
    data = choices.data
    fresh = [judge for judge in data.judges if judge_of(judge).has_vectors and judge.name not in data.tuned]
    usable = {judge.name: judge.space for judge in fresh if judge.space}
    if not usable:
        raise Refusal(f"“{data.study.name}” has no trained model to tune. Add one to the study first.")
    for name in wanted:
        if name not in usable:
            raise Refusal(f"“{name}” cannot be tuned on “{data.study.name}”; choose from {', '.join(usable)}.")
    return {
        name: space for name, space in usable.items() if name in wanted or not (wanted or choices.misses_many(name))
    }


def _outcome(fit: Fit) -> dict[str, Any]:
    return {
        "agreement": fit.held_out.mean,
        "interval": list(fit.held_out.interval),
        "on_new_articles": fit.on_new_articles and fit.on_new_articles.mean,
        "baseline": {"name": fit.baseline_name, "agreement": fit.baseline.mean},
        "difference": fit.gap.difference,
        "difference_interval": fit.gap.interval,
        "p_approximate": fit.gap.p_unadjusted,
        "anchors": fit.anchors,
        "weights": fit.model_weights,
        "influence": fit.influence,
        "text": fit.text,
    }
