"""The jobs that make models and keep them up to date."""

from typing import Any

from django.urls import reverse

from evaluation.errors import Refusal
from evaluation.progress import Progress
from evaluation.spaces import Settings
from triangle_app.corpora.models import Corpus
from triangle_app.files.vectors import read_vectors
from triangle_app.jobs.registry import task
from triangle_app.names import count_of, get_or_refuse
from triangle_app.spaces import presenting, retraining, training
from triangle_app.spaces.inference import place_new
from triangle_app.spaces.lists import coverage_report, import_lists, refuse_lists_as_vectors
from triangle_app.spaces.models import BLEND, Space
from triangle_app.spaces.selectors import ready_spaces, vector_spaces
from triangle_app.storage import job_upload, local_path


@task("spaces.train")
def train(
    progress: Progress, corpus_id: int, models: list[dict[str, Any]], ticket: str = "", suggested: bool = False
) -> dict[str, Any]:
    """The suggested set is still worth having without its hybrid, on a machine that cannot download the embedding."""
    wanted = [(model["name"], _settings(model)) for model in models]
    left_out: dict[str, Refusal] = {}
    spaces = _made_under(ticket) or training.train_models(
        _corpus(corpus_id),
        wanted,
        ticket=ticket,
        progress=progress,
        unavailable=left_out.__setitem__ if suggested else None,
    )
    result = _finish("Trained", spaces, progress)
    result["message"] += "".join(f" “{name}” was left out. {refusal}" for name, refusal in left_out.items())
    return result | {"left_out": list(left_out)}


@task("spaces.retrain")
def retrain(progress: Progress, space_id: int, name: str, ticket: str = "") -> dict[str, Any]:
    space = get_or_refuse(ready_spaces(), "The model has been deleted, so there is nothing to retrain.", pk=space_id)
    return _finish("Trained", [retraining.retrain(space, name, progress, ticket=ticket)], progress)


@task("spaces.import_vectors")
def import_vectors(
    progress: Progress,
    corpus_id: int,
    name: str,
    file: dict[str, str],
    ticket: str = "",
    options: dict[str, Any] | None = None,
    lists: bool = False,
    skip_unknown: bool = False,
    **choices: Any,
) -> dict[str, Any]:
    corpus, upload = _corpus(corpus_id), job_upload(file, options)
    if lists:
        space = import_lists(corpus, name, upload, ticket, progress)
        facts = {key: space.record[key] for key in ("articles", "coverage", "unknown", "unknown_examples")}
        return facts | {"models": [space.name], "message": coverage_report(space), "url": space.get_absolute_url()}
    if not (spaces := _made_under(ticket)):
        progress("Reading the vectors", 0, 0)
        refuse_lists_as_vectors(corpus, upload)
        ids, vectors = read_vectors(upload)
        choices |= {"skip_unknown": skip_unknown, "file_name": file["name"], "ticket": ticket, "progress": progress}
        spaces = [training.import_model(corpus, name, ids, vectors, **choices)]
    return _finish("Imported", spaces, progress)


@task("spaces.place_new_articles")
def place_new_articles(progress: Progress, corpus_id: int) -> dict[str, Any]:
    """Quick models go first, and one that cannot be opened does not hold up the others."""
    spaces = vector_spaces().filter(corpus=corpus_id).exclude(kind=BLEND)
    placed, faults = 0, []
    for space in sorted(spaces, key=lambda space: space.traits.is_slow):
        try:
            placed += place_new(space, progress)
        except Refusal as refusal:
            faults.append(f"“{space.name}” could not place the new articles. {refusal}")
    if faults:
        raise Refusal(" ".join(faults))
    return {"placed": placed, "message": f"Stored {count_of(placed, 'new vector')}."}


def _settings(model: dict[str, Any]) -> Settings:
    uploaded = {"source": str(local_path(model["upload"]))} if model.get("upload") else {}
    return Settings.from_json(model["settings"] | uploaded)


def _corpus(pk: int) -> Corpus:
    return get_or_refuse(Corpus.objects.all(), "The corpus has been deleted. Choose another.", pk=pk, version__gt=0)


def _made_under(ticket: str) -> list[Space]:
    """What an earlier attempt published just before it was killed."""
    return list(ready_spaces().filter(ticket=ticket).order_by("pk")) if ticket else []


def _finish(verb: str, spaces: list[Space], progress: Progress) -> dict[str, Any]:
    message = f"{verb} {', '.join(space.name for space in spaces)}."
    try:
        for space in spaces:
            place_new(space, progress)
    except Refusal as refusal:  # The models are published, so the job has not failed.
        message += f" The articles that arrived meanwhile are not placed yet. {refusal}"
    for space in spaces:
        if space.traits.takes_embedding:
            message += (
                f" “{space.name}” embeds {presenting.embedded_part(space)} with {space.record['settings']['source']}."
            )
        if warning := space.record.get("warning"):
            message += f" {warning}"
    if left_out := max(space.record.get("empty", 0) + space.placements.filter(empty=True).count() for space in spaces):
        count = "1 article has" if left_out == 1 else f"{left_out:,} articles have"
        message += f" {count} no usable vector, and will be kept out of questions and recommendations."
    if skipped := spaces[0].record.get("skipped"):
        message += f" Rows skipped because the corpus has no such id: {skipped:,}."
    url = spaces[0].get_absolute_url() if len(spaces) == 1 else reverse("spaces:list")
    return {"models": [space.name for space in spaces], "message": message, "url": url}
