from django.db.models import Q, QuerySet

from triangle_app.corpora.models import Corpus, Revision
from triangle_app.names import named


def visible_corpora() -> QuerySet[Corpus]:
    return Corpus.objects.filter(version__gt=0, listed=True).order_by("name")


def corpus_named(name: str) -> Corpus:
    return named(visible_corpora(), name, "corpus")


def current_revisions(corpus: Corpus, version: int | None = None) -> QuerySet[Revision]:
    """The corpus's articles as of a version: by default, the one that ``corpus`` was loaded at."""
    version = corpus.version if version is None else version
    still_there = Q(removed_in=None) | Q(removed_in__gt=version)
    return Revision.objects.filter(still_there, corpus=corpus, added_in__lte=version)
