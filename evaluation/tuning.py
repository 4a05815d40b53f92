"""Learning a distance from people's answers: a weighted sum of models' distances, of topic terms, or of both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from evaluation.distances import shares
from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from evaluation.statistics.agreement import CorrectedTest
from evaluation.statistics.analysis import agreement_test
from evaluation.statistics.answers import Answers, Judge
from evaluation.statistics.comparison import Gap, gap_between

FOLDS = 5
MIN_ANCHORS = 20
PENALTY = 0.005
NOTABLE_DROP = 0.01


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Weights fitted to all the answers, with figures only from answers that the fit had not seen."""

    model_weights: dict[str, float]  # For `Blend`. Empty if only topics were weighted.
    topic_weights: dict[str, np.ndarray]  # For `Points(topic_weights=...)`, by topic model.
    influence: dict[str, float]  # Each model's share of the fit. Unlike the weights, it is free of their units.
    held_out: CorrectedTest  # Its mean is the agreement.
    on_new_articles: CorrectedTest | None  # The same, with held-out anchors unseen even as candidates.
    baseline: CorrectedTest  # The same for whichever single model did best on each fold's training answers.
    baseline_name: str  # The single model that was picked most often.
    gap: Gap  # Tuned less baseline. The folds share training answers, so its p is approximate.
    anchors: int

    @property
    def text(self) -> str:
        text = (
            f"On anchors that it had not seen, the tuned model agreed with people on {self.held_out.mean:.1%} of "
            f"answers, against {self.baseline.mean:.1%} for the single model that did best on the others "
            f"(mostly {self.baseline_name})"
        )
        if self.gap.interval:
            low, high = self.gap.interval
            text += f"; the gap's 95% interval is about {100 * low:+.1f} to {100 * high:+.1f} points"
        if self.on_new_articles and (self.held_out.mean or 0) - (self.on_new_articles.mean or 0) > NOTABLE_DROP:
            text += (
                f". Where it had not seen the anchor even as a candidate, it agreed on {self.on_new_articles.mean:.1%}"
            )
        return f"{text}. Only a new study can make it the winner."


def topic_margins(vectors: np.ndarray, triplets: np.ndarray) -> np.ndarray:
    """Each topic's term (sqrt(u) - sqrt(v))² for candidate b less that for a, of shape (n_triplets, n_topics).

    `triplets` (n_triplets, 3) holds the rows of `vectors` for each anchor, a and b.
    """
    rows, places = np.unique(triplets, return_inverse=True)
    roots = np.sqrt(shares(vectors[rows]))
    anchor, a, b = places.reshape(-1, 3).T
    return (roots[anchor] - roots[b]) ** 2 - (roots[anchor] - roots[a]) ** 2


def tune(
    answers: Answers,
    judges: Sequence[Judge],
    rng: np.random.Generator,
    *,
    topics: Mapping[str, np.ndarray] | None = None,
    blend: bool = True,
    triplets: np.ndarray | None = None,
    progress: Progress = quietly,
) -> Fit:
    """Fit non-negative weights, and measure them on anchors that were held out.

    Parameters
    ----------
    judges : sequence of Judge
        The single models to beat. With `blend`, their distances are also terms of the sum.
    topics : mapping of a topic model's name to its `topic_margins`, optional
        Makes each of its topics a term.
    triplets : ndarray of shape (n_questions, 3), optional
        The ids of each question's articles. Gives `on_new_articles`, for which a held-out anchor is kept from the
        fit as a candidate too. Where the same few articles fill every question, as with pair ratings, topic terms
        can otherwise learn the very pairs that they are tested on.
    """
    answers, topics = answers.counted, topics or {}
    anchors, anchor = np.unique(answers.cluster, return_inverse=True)
    weights = _check(answers, judges, len(anchors), blend or bool(topics))
    terms = [(judge.name, np.diff(judge.distances, axis=1)) for judge in judges if blend] + list(topics.items())
    margins = np.hstack([values for _, values in terms])
    if not np.isfinite(margins).all():
        raise Refusal("Some distances are infinite, so they cannot be weighted. Leave out the model that gives them.")

    # Answers to one anchor go together. Split between folds, they would let the fit see its own test.
    fold = (rng.permutation(len(anchors)) % FOLDS)[anchor]
    singles = np.array([judge.scores(answers) for judge in judges])
    tuned, baseline, strict = np.full((3, len(answers)), np.nan)
    picked = []
    for number in range(FOLDS):
        progress("Testing on held-out anchors", number, FOLDS + 1)
        held = fold == number
        tuned[held] = _scores_after_fit(margins, answers, weights * ~held)[held]
        picked.append(int((singles @ (weights * ~held)).argmax()))
        baseline[held] = singles[picked[-1], held]
        if triplets is not None:
            touching = np.isin(triplets, triplets[answers.question[held], 0]).sum(axis=1)
            apart = touching[answers.question] == 0
            if apart.any():
                strict[held] = _scores_after_fit(margins, answers, weights * apart)[held]

    progress("Fitting to all the answers", FOLDS, FOLDS + 1)
    fitted, scales = _fit_answers(margins, answers, weights)
    if not fitted.any():
        raise Refusal(
            "None of these models predicts the answers better than chance, so there is nothing to weight. "
            "Collect more answers or try other models."
        )
    parts = np.split(fitted, np.cumsum([values.shape[1] for _, values in terms])[:-1])
    owners = np.concatenate([[name] * values.shape[1] for name, values in terms])
    influence = fitted * scales / (fitted @ scales)
    return Fit(
        model_weights={judge.name: part.item() for judge, part in zip(judges, parts, strict=False) if blend},
        topic_weights=dict(zip(topics, parts[len(parts) - len(topics) :], strict=True)),
        influence={name: float(influence[owners == name].sum()) for name, _ in terms},
        held_out=agreement_test(answers, tuned),
        on_new_articles=None if np.isnan(strict).any() else agreement_test(answers, strict),
        baseline=agreement_test(answers, baseline),
        baseline_name=judges[int(np.bincount(picked).argmax())].name,
        gap=gap_between(tuned - baseline, weights, answers.cluster, answers.people[1]),
        anchors=len(anchors),
    )


def fit_weights(margins: np.ndarray, for_a: np.ndarray, for_b: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Non-negative, ridge-penalised logistic regression without an intercept.

    Parameters
    ----------
    margins : ndarray of shape (n_questions, n_terms)
        Each term's distance to b less its distance to a.
    for_a, for_b : ndarray of shape (n_questions,)
        The total weight of the answers that chose each.
    scales : ndarray of shape (n_terms,)
        Each term's typical margin, so that the penalty is blind to units. A term with none gets no weight.
    """
    from scipy.optimize import Bounds, minimize

    per_unit = np.divide(1, scales, out=np.zeros(len(scales)), where=scales > 0)
    total = for_a.sum() + for_b.sum()

    def loss_and_gradient(standard: np.ndarray) -> tuple[float, np.ndarray]:
        logits = margins @ (standard * per_unit)
        loss = (for_a + for_b) @ np.logaddexp(0, logits) - for_a @ logits
        gradient = ((for_a + for_b) * special.expit(logits) - for_a) @ margins * per_unit
        return loss / total + PENALTY * standard @ standard, gradient / total + 2 * PENALTY * standard

    start = np.zeros(len(scales))
    result = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=Bounds(0, np.inf), tol=1e-12)
    return result.x * per_unit


def _check(answers: Answers, judges: Sequence[Judge], anchors: int, has_terms: bool) -> np.ndarray:
    if not judges or not has_terms:
        raise Refusal("There is nothing to tune. Choose models to blend, or a topic model to weight.")
    if any(judge.distances.shape[1] != 2 for judge in judges):
        raise Refusal("Tuning learns from choices between two candidates. Use a triplet or rating study.")
    if anchors < MIN_ANCHORS:
        raise Refusal(
            f"Tuning needs answers on at least {MIN_ANCHORS} different anchors, so that some can be held out, "
            f"and this study has {anchors}. Collect answers to more questions."
        )
    if answers.weights is None:
        raise Refusal("Tuning needs answers to questions on which the models agree, and differ. Collect more answers.")
    return answers.weights


def _fit_answers(margins: np.ndarray, answers: Answers, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights and scales of the terms, from the answers whose weight is not 0."""
    for_a, for_b, rows = (
        np.bincount(answers.question, values, len(margins))
        for values in (weights * (answers.choice == 0), weights * (answers.choice == 1), weights > 0)
    )
    scales = np.sqrt(np.einsum("q,qt,qt->t", rows, margins, margins) / rows.sum())
    # Rounding noise would otherwise be scaled up into a term like any other.
    scales[scales < 1e-12] = 0
    return fit_weights(margins, for_a, for_b, scales), scales


def _scores_after_fit(margins: np.ndarray, answers: Answers, weights: np.ndarray) -> np.ndarray:
    fitted, _ = _fit_answers(margins, answers, weights)
    return Judge("tuned", np.column_stack([np.zeros(len(margins)), margins @ fitted])).scores(answers)
