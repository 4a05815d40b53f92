"""Models with known vectors, and simulated evaluators who follow one of them."""

import random
from functools import cache
from unittest.mock import Mock, patch

import numpy as np

from tests.support import news
from triangle_app.studies.answering import next_screen, record_answer, seat_of
from triangle_app.studies.models import Answer, Assignment
from triangle_app.studies.protocols.base import Response

IDS = [article["id"] for article in news.articles()]


@cache
def true_vectors():
    rng = np.random.default_rng(0)
    return np.repeat(rng.normal(size=(60, 4)), 2, axis=0) + rng.normal(size=(120, 4)) * rng.random((120, 1)) * 0.4


def import_model(triangle, folder, name, noise, *, seed=1, articles=None):
    """Every model is the truth plus noise. The truth crowds articles in twos, so that some pairs are very close."""
    truth = true_vectors()
    vectors = truth + noise * np.random.default_rng(seed).normal(size=truth.shape)
    np.savez(folder / "vectors.npz", ids=IDS[:articles], vectors=vectors[:articles])
    triangle("model", "import", "news", name, folder / "vectors.npz", "--distance", "euclidean")


def answer(study, respond, *, limit=None, people=None, seed=0):
    """Arrival seeds its choices with primary keys, which differ from run to run on Postgres. Here one seed does."""
    chance = random.Random(seed)
    with patch("triangle_app.studies.arrival.random", Mock(Random=lambda key: chance)):
        return _answer(study, respond, limit, people, seed)


def _answer(study, respond, limit, people, seed):
    """Answer the open screens in turns. `respond(assignment, true_distances, rng)` gives an answer's fields."""
    rng, truth = np.random.default_rng(seed), study.judges.first().distances
    seats = [seat_of(person.token) for person in (study.evaluators.all() if people is None else people)]
    questions, evaluators = study.questions.select_related("anchor", "a", "b").in_bulk(), study.evaluators.in_bulk()
    given = []
    while seats and len(given) != limit:
        seat = seats.pop(0)
        if screen := next_screen(seat):
            shown = Assignment(
                question=questions[screen.question_id],
                evaluator=evaluators[seat.evaluator_id],
                arrangement=screen.arrangement,
            )
            fields = {"seconds": rng.uniform(15, 40)} | respond(shown, truth[shown.question.number], rng)
            if fields.get("choice") is not None:
                fields |= {"choice": int(fields["choice"]), "place": screen.arrangement.index(str(fields["choice"]))}
            seconds = fields.pop("seconds")
            record_answer(seat, screen, Response(**fields), seconds)
            given.append(screen.assignment_id)
            seats.append(seat)
    return list(Answer.objects.filter(assignment__in=given).order_by("pk"))


def choose_nearer(screen, distances, rng, slope=3):
    return {"choice": 1 if rng.random() < 1 / (1 + np.exp(slope * (distances[0] - distances[1]))) else 2}


def choose_link(screen, distances, rng):
    """A head-to-head study stores no true distances. Where both links are far, neither is related."""
    question = screen.question
    anchor, *links = (true_vectors()[IDS.index(text.article_id)] for text in (question.anchor, question.a, question.b))
    distances = np.linalg.norm(links - anchor, axis=1)
    return {"skip": "neither"} if distances.min() > 2.2 else choose_nearer(screen, distances, rng)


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
