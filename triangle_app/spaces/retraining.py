"""Making a model again, with the same settings, on its corpus as it is now."""

import os
import re

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from evaluation.spaces import KINDS
from triangle_app.corpora.models import Corpus
from triangle_app.names import MAX_NAME
from triangle_app.spaces import usage
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import parts_of
from triangle_app.spaces.services import create_blend, free_names


def obstacle(space: Space) -> str:
    """Why a model cannot be retrained, as a sentence. Empty if it can."""
    for part in parts_of(space):
        if part.space.kind not in KINDS:
            return f"“{part.space.name}” was imported, so it cannot be retrained here. Import a newer file."
        source = part.space.record["settings"].get("source")
        if KINDS[part.space.kind].takes_word_vectors and source and not os.path.isfile(source):
            return f"The word vectors of “{part.space.name}” are no longer on the server. Train a new model with them."
        if part.topic_weights is not None:
            return f"“{space.name}” weights single topics, which a new training would not have. Tune a new model."
    return ""


def next_name(space: Space) -> str:
    """A free name for a model's successor: news, news-v2, news-v3 and so on."""
    stem = re.sub(r"-v\d+$", "", space.name)[: MAX_NAME - 12]
    names = Space.objects.filter(name__startswith=f"{stem}-v").values_list("name", flat=True)
    numbers = [int(found[1]) for name in names if (found := re.fullmatch(r"(\d{1,9})", name[len(stem) + 2 :]))]
    return f"{stem}-v{max(numbers, default=1) + 1}"


def retrain(space: Space, name: str, progress: Progress = quietly, *, ticket: str = "") -> Space:
    """The old model stays. A blend keeps its weights, and its new parts appear together with it."""
    from evaluation.spaces.training import saved_settings
    from triangle_app.spaces.training import train_models

    if sentence := obstacle(space):
        raise Refusal(sentence)
    (name,), parts = free_names([name]), parts_of(space)
    originals = list(dict.fromkeys(part.space for part in parts))
    names = (
        [f"{name[: MAX_NAME - 8]}-part{number + 1}" for number in range(len(originals))] if space.is_blend else [name]
    )
    made: list[Space] = []

    def finish(trained: list[Space]) -> None:
        made.extend(trained)
        if space.is_blend:
            made.append(create_blend(name, [(trained[originals.index(p.space)], p.weight, None) for p in parts]))
            made[-1].tuned_on, made[-1].record = space.tuned_on, space.record
        made[-1].record = made[-1].record | {"retrained_from": space.name}
        made[-1].save()
        for listener in usage.after_retraining:
            listener(space, made[-1])

    wanted = [(new, saved_settings(old.record)) for new, old in zip(names, originals, strict=True)]
    train_models(Corpus.objects.get(pk=space.corpus_id), wanted, ticket=ticket, progress=progress, finish=finish)
    return made[-1]
