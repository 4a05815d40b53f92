"""What models need to hear of changes to their corpus. It is loaded with the Django models."""

from functools import reduce
from operator import or_

from django.db.models import Q

from triangle_app.corpora import hooks
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import part_of_version
from triangle_app.jobs.services import enqueue
from triangle_app.names import in_words
from triangle_app.spaces.models import BLEND, LISTS, Space


def enqueue_placing(corpus: Corpus) -> None:
    if Space.objects.filter(corpus=corpus).exclude(kind=LISTS).exists():
        title = f"Place the new articles of “{corpus.name}”"
        enqueue("spaces.place_new_articles", title, {"corpus_id": corpus.pk}, key=f"place-{corpus.pk}")


def revisions_with_vectors(corpus: Corpus) -> Q:
    """Those that a model was made with, and those whose vectors a later revision may yet inherit."""
    spaces = list(Space.objects.filter(corpus=corpus).exclude(kind__in=[BLEND, LISTS]))
    versions = {
        version for space in spaces for version in (space.record.get("corpus_version", 0), space.placed_version)
    }
    # A vector that came with a publish cannot be inferred again, so it waits for the revision that will inherit it.
    given = [
        Q(pk__in=space.placements.filter(empty=False).values("revision"), removed_in__gt=space.placed_version)
        for space in spaces
        if space.is_imported
    ]
    return reduce(or_, [*map(part_of_version, versions), *given], Q())


hooks.after_publishing.append(enqueue_placing)
hooks.revisions_in_use.append(revisions_with_vectors)
hooks.dependants.append(lambda corpus: in_words("model", corpus.spaces.values_list("name", flat=True)))
