from collections.abc import Iterable
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from triangle_app.corpora.models import Corpus, Revision
from triangle_app.database import batches
from triangle_app.names import named


def visible_corpora() -> QuerySet[Corpus]:
    return Corpus.objects.filter(version__gt=0, listed=True).order_by("name")


def corpus_named(name: str) -> Corpus:
    return named(visible_corpora(), name, "corpus")


def current_revisions(corpus: Corpus, version: int | None = None, *, by_lookup: bool = False) -> QuerySet[Revision]:
    """The corpus's articles as of a version: by default, the one that ``corpus`` was loaded at.

    Pass ``by_lookup`` when filtering further by id or digest. It hides the corpus from the query planner, whose
    statistics know nothing of one that is still arriving, and which would walk all of it for every batch.
    """
    version = corpus.version if version is None else version
    rows = Revision.objects.alias(of=F("corpus_id") + 0 if by_lookup else F("corpus_id")).filter(of=corpus.pk)
    return rows.filter(part_of_version(version))


def part_of_version(version: int) -> Q:
    return (Q(removed_in=None) | Q(removed_in__gt=version)) & Q(added_in__lte=version)


def withdrawn_revisions(corpus: Corpus) -> QuerySet[Revision]:
    """The last revision of each withdrawn article."""
    later = corpus.revisions.filter(article_id=OuterRef("article_id"), pk__gt=OuterRef("pk"))
    return corpus.revisions.filter(removed_in__lte=corpus.version).exclude(
        Exists(later.filter(added_in__lte=corpus.version))
    )


def showable_revisions(corpus: Corpus, *, by_lookup: bool = False) -> QuerySet[Revision]:
    """The one rule for what readers and evaluators may see: not under embargo, not withdrawn, and no copy of that."""
    released = current_revisions(corpus, by_lookup=by_lookup).exclude(published__gt=timezone.now())
    return released.exclude(digest__in=withdrawn_revisions(corpus).values("digest"))


def published_revisions() -> QuerySet[Revision]:
    """Present and past, of every corpus."""
    return Revision.objects.filter(added_in__lte=F("corpus__version")).select_related("corpus")


def revision_column(column: str, revision_ids: Iterable[int]) -> dict[int, Any]:
    """One field of each of these revisions, by id."""
    found: dict[int, Any] = {}
    for batch in batches(revision_ids):
        found.update(Revision.objects.filter(pk__in=batch).values_list("pk", column))
    return found


def known_articles(corpus_id: int, version: int, article_ids: Iterable[str]) -> dict[str, int | None]:
    """The current revision of each article that the corpus has ever had. None means withdrawn."""
    found: dict[str, int | None] = {}
    for batch in batches({id for id in article_ids if is_storable(id)}, 900):
        # The versions are compared here, so that the database has only the index on ids to choose.
        revisions = Revision.objects.filter(corpus=corpus_id, article_id__in=batch)
        for key, id, added, removed in revisions.values_list("pk", "article_id", "added_in", "removed_in"):
            if added <= version:
                found[id] = key if removed is None or removed > version else found.get(id)
    return found


def is_storable(text: str) -> bool:
    """NUL and half a surrogate pair cannot even be asked of a database."""
    return "\0" not in text and text == text.encode(errors="replace").decode()
