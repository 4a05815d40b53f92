"""Vectors that come with published articles, which keep an imported model up to date."""

from collections.abc import Mapping, Sequence

import numpy as np

from evaluation.distances import Vectors, check_vectors, is_sparse
from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import known_articles
from triangle_app.database import KEYS_PER_QUERY, batches, interactive_transaction
from triangle_app.files.options import shortened
from triangle_app.spaces.inference import pack, save_rows
from triangle_app.spaces.models import IMPORTED, Space
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.spaces.stored import trained_matrix

Given = Sequence[float] | Mapping[str, Sequence[float]]
Checked = dict[Space, dict[str, Vectors]]


def check(corpus: Corpus | None, given: Mapping[str, Given]) -> Checked:
    """Refuse what could not be stored. An article gives one vector, or one for each imported model by its name."""
    imported = {space.name: space for space in ready_spaces().filter(corpus=corpus, kind=IMPORTED)} if given else {}
    checked: Checked = {}
    for article, vectors in given.items():
        whose = f"The vector of “{shortened(article)}”"
        if not imported:
            raise Refusal(f"{whose} has no model to go to. Import a model's vectors first, or leave it out.")
        if not isinstance(vectors, Mapping):
            if len(imported) > 1:
                raise Refusal(f'{whose} could be for any of {", ".join(imported)}. Send it as {{"MODEL": [...]}}.')
            vectors = dict.fromkeys(imported, vectors)
        for name, numbers in vectors.items():
            if name not in imported:
                raise Refusal(f"{whose} is for “{shortened(name)}”, but the imported models are {', '.join(imported)}.")
            checked.setdefault(imported[name], {})[article] = _as_row(imported[name], numbers, whose)
    return checked


def store(corpus: Corpus, checked: Checked) -> None:
    """Give the vectors to their articles as these stand now, in place of any that they had."""
    version = Corpus.objects.values_list("version", flat=True).get(pk=corpus.pk)
    for space, vectors in checked.items():
        revisions = known_articles(corpus.pk, version, vectors)
        rows = (pack([pk], vectors[article], np.zeros(1, bool))[0] for article, pk in revisions.items() if pk)
        for batch in batches(rows, KEYS_PER_QUERY):
            with interactive_transaction():
                save_rows(space, batch, replace=True)


def _as_row(space: Space, numbers: Sequence[float], whose: str) -> Vectors:
    like = trained_matrix(space).points.vectors
    if len(numbers) != like.shape[1]:
        raise Refusal(f"{whose} has {len(numbers):,} numbers, but those of “{space.name}” have {like.shape[1]:,}.")
    row = np.array([numbers], np.float64)
    try:
        check_vectors(row, space.distance)
    except Refusal as refusal:
        raise Refusal(f"{whose} does not suit “{space.name}”. {refusal}") from None
    row = row.astype(like.dtype)
    if not row.any() and space.distance != "euclidean":
        raise Refusal(f"{whose} is all zeros, which is at no {space.distance} distance from anything. Leave it out.")
    return type(like)(row) if is_sparse(like) else row
