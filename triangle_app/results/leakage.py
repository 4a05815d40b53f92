"""Leakage: a tuned model must not be judged on the answers that it learned from, even in another study."""

from collections.abc import Iterable

import numpy as np

from triangle_app.results.models import TrainingPairs
from triangle_app.results.selectors import tunings_of
from triangle_app.spaces.models import Space
from triangle_app.studies.analysis.findings import Agreement
from triangle_app.studies.analysis.loading import StudyData, revision_column
from triangle_app.studies.protocols import protocol_of

# A fresh draw from the same corpus repeats a few pairs by chance; a copy or a re-import repeats nearly all.
MAX_SHARED_PAIRS = 0.5


def pair_keys(triplets: np.ndarray) -> np.ndarray:
    """A number for each distinct pair of an anchor's text and a candidate's, from triplets of revisions."""
    revisions, rows = np.unique(triplets, return_inverse=True)
    digest = revision_column("digest", revisions)
    digests = np.array([digest[pk] for pk in revisions.tolist()], dtype=np.int64)[rows.reshape(-1, 3)]
    return np.unique(digests[:, :1] ^ digests[:, 1:])


def record_training_pairs(space: Space, pairs: np.ndarray, parents: Iterable[Space]) -> None:
    keys = np.union1d(pairs, _training_pairs(parents))
    TrainingPairs.objects.create(space=space, pairs=keys.astype("<i8").tobytes())


def tuned_judges(data: StudyData) -> dict[str, Agreement]:
    """The judges that learned from this study, or from another with much the same questions."""
    blends = {judge.name: judge.space for judge in data.judges if judge.space and judge.space.learned_from}
    if protocol_of(data.study).compares_links:
        # Its own questions were drawn after it was tuned. Any two studies of a corpus's top links share many pairs.
        blends = {name: space for name, space in blends.items() if name not in data.study.pool["judges"]}
    if not blends:
        return {}
    anchor, a, b = data.questions.anchor, data.questions.a, data.questions.b
    pairs = pair_keys(np.column_stack([anchor, a, np.where(b < 0, a, b)]))
    held_out = {
        tuning.space_id: Agreement(agreement=tuning.outcome["agreement"], interval=tuning.outcome["interval"])
        for tuning in tunings_of(data.study)
    }
    return {
        name: held_out.get(space.pk, Agreement())
        for name, space in blends.items()
        if data.study.pk in space.learned_from or np.isin(pairs, _training_pairs([space])).mean() > MAX_SHARED_PAIRS
    }


def _training_pairs(spaces: Iterable[Space]) -> np.ndarray:
    stored = TrainingPairs.objects.filter(space__in=spaces).values_list("pairs", flat=True)
    return np.frombuffer(b"".join(stored), dtype="<i8")
