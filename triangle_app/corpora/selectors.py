from collections.abc import Iterable
from typing import Any

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from triangle_app.corpora.models import Corpus, Revision
from triangle_app.database import among
from triangle_app.names import named


def visible_corpora() -> QuerySet[Corpus]:
    return Corpus.objects.filter(version__gt=0, listed=True).order_by("name")


def corpus_named(name: str) -> Corpus:
    return named(visible_corpora(), name, "corpus")


def part_of_version(version: int) -> Q:
    return (Q(removed_in=None) | Q(removed_in__gt=version)) & Q(added_in__lte=version)


def revisions_to_look_up(corpus_id: int) -> QuerySet[Revision]:
    """All of a corpus's revisions, to be filtered by id or digest.

    Adding 0 hides the corpus from the query planner. Its statistics know nothing of a corpus that is still arriving,
    so it would scan all of that for every batch.
    """
    return Revision.objects.alias(of=F("corpus_id") + 0).filter(of=corpus_id)


def current_revisions(corpus: Corpus, version: int | None = None, *, by_lookup: bool = False) -> QuerySet[Revision]:
    """The corpus's articles as of a version: by default, the one that ``corpus`` was loaded at.

    Pass ``by_lookup`` when filtering further by id or digest.
    """
    rows = revisions_to_look_up(corpus.pk) if by_lookup else Revision.objects.filter(corpus=corpus.pk)
    return rows.filter(part_of_version(corpus.version if version is None else version))


def withdrawn_revisions(corpus: Corpus) -> QuerySet[Revision]:
    """The last revision of each withdrawn article."""
    return Revision.objects.filter(corpus=corpus.pk, withdrawn=True)


def showable_revisions(corpus: Corpus, *, by_lookup: bool = False) -> QuerySet[Revision]:
    """The one rule for what readers and evaluators may see: not under embargo, not withdrawn, and no copy of that."""
    released = current_revisions(corpus, by_lookup=by_lookup).exclude(published__gt=timezone.now())
    return released.exclude(digest__in=withdrawn_revisions(corpus).values("digest"))


def latest_revisions(corpus: Corpus, version: int | None = None) -> QuerySet[Revision]:
    """One revision for each article, withdrawn or not, to be filtered by id or digest."""
    current = part_of_version(corpus.version if version is None else version)
    return revisions_to_look_up(corpus.pk).filter(current | Q(withdrawn=True))


def published_revisions() -> QuerySet[Revision]:
    """Present and past, of every corpus."""
    return Revision.objects.filter(added_in__lte=F("corpus__version")).select_related("corpus")


def revision_column(column: str, revision_ids: Iterable[int]) -> dict[int, Any]:
    """One field of each of these revisions, by id."""
    return dict(among(Revision.objects.values_list("pk", column), "pk", revision_ids))


def ids_among(revisions: QuerySet[Revision], article_ids: Iterable[str]) -> set[str]:
    """Those of these ids that one of the revisions has. Select the revisions ``by_lookup``."""
    return set(among(revisions.values_list("article_id", flat=True), "article_id", set(article_ids)))


def known_articles(corpus_id: int, version: int, article_ids: Iterable[str]) -> dict[str, int | None]:
    """The current revision of each article that the corpus has ever had. None means withdrawn."""
    found: dict[str, int | None] = {}
    rows = revisions_to_look_up(corpus_id).filter(added_in__lte=version).values_list("pk", "article_id", "removed_in")
    for key, id, removed in among(rows, "article_id", set(filter(is_storable, article_ids))):
        found[id] = key if removed is None or removed > version else found.get(id)
    return found


def is_storable(text: str) -> bool:
    """NUL and half a surrogate pair cannot even be asked of a database."""
    return "\0" not in text and text == text.encode(errors="replace").decode()
