"""Models with known vectors, and simulated evaluators who follow one of them."""

import numpy as np

from tests.support import news
from triangle_app.studies.models import Answer, Assignment

IDS = [article["id"] for article in news.articles()]


def import_model(triangle, folder, name, noise, *, seed=1, articles=None):
    """Every model is the truth plus noise. The truth crowds articles in twos, so that some pairs are very close."""
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.normal(size=(60, 4)), 2, axis=0) + rng.normal(size=(120, 4)) * rng.random((120, 1)) * 0.4
    vectors = truth + noise * np.random.default_rng(seed).normal(size=truth.shape)
    np.savez(folder / "vectors.npz", ids=IDS[:articles], vectors=vectors[:articles])
    triangle("model", "import", "news", name, folder / "vectors.npz", "--distance", "euclidean")


def answer(study, respond, *, limit=None, people=None, seed=0):
    """Answer the open screens in turns. `respond(assignment, true_distances, rng)` gives an answer's fields."""
    rng, truth = np.random.default_rng(seed), study.judges.first().distances
    screens = Assignment.objects.filter(evaluator__study=study, answer=None).select_related("question", "evaluator")
    if people is not None:
        screens = screens.filter(evaluator__in=people)
    answers = []
    for screen in screens.order_by("position", "evaluator")[:limit]:
        fields = {"seconds": rng.uniform(15, 40)} | respond(screen, truth[screen.question.number], rng)
        if fields.get("choice") is not None:
            fields["place"] = screen.arrangement.index(str(fields["choice"]))
        copied = {
            name: getattr(screen, name) for name in ("evaluator", "question", "position", "arrangement", "is_repeat")
        }
        answers.append(Answer(study=study, assignment=screen, **copied, **fields))
    return Answer.objects.bulk_create(answers)


def choose_nearer(screen, distances, rng, slope=3):
    return {"choice": 1 if rng.random() < 1 / (1 + np.exp(slope * (distances[0] - distances[1]))) else 2}


def choose_farther(screen, distances, rng):
    return {"choice": 1 + int(distances.argmax())}


def click_left(screen, distances, rng):
    return {"choice": int(screen.arrangement[0]), "seconds": 1}


def spot_odd_text(screen, distances, rng, threshold=1.0):
    """Half the people notice at the threshold. The others guess."""
    odd = min(screen.arrangement, key=screen.arrangement.count)
    notices = rng.random() < 1 / (1 + (threshold / distances.item()) ** 4)
    return {"choice": int(odd if notices else rng.choice(list(screen.arrangement)))}


def spot_odd_article(screen, distances, rng):
    return {"choice": int((distances + rng.normal(0, 0.3, 3)).argmin())}


def rate(screen, distances, rng):
    real = distances[: len(screen.question.text_ids) - 1]
    return {"ratings": [100, *np.clip(95 - 22 * real + rng.normal(0, 6, len(real)), 0, 100).round().tolist()]}


def rate_carelessly(screen, distances, rng):
    return {"ratings": rng.integers(0, 80, len(screen.question.text_ids)).tolist()}
