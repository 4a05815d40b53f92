"""Moving a corpus from one version to the next. Everything here runs inside a transaction."""

from triangle_app.corpora.models import Corpus
from triangle_app.jobs.services import enqueue
from triangle_app.names import UnknownName


def locked(corpus: Corpus) -> Corpus:
    """The corpus as it is now, which nobody else can change until this transaction ends."""
    # Not a key lock, which would hold up an import's inserts.
    if found := Corpus.objects.select_for_update(no_key=True).filter(pk=corpus.pk, name=corpus.name).first():
        return found
    raise UnknownName(f"The corpus “{corpus.name}” has just been deleted; import into it again if you need it.")


def locked_or_new(name: str, listed: bool) -> Corpus:
    return Corpus.objects.select_for_update(no_key=True).get_or_create(name=name, defaults={"listed": listed})[0]


def publish(corpus: Corpus, version: int, growth: int) -> None:
    """The one UPDATE that makes a change visible."""
    corpus.version = version
    corpus.article_count += growth
    corpus.save(update_fields=["version", "article_count"])
    if corpus.spaces.exists():
        title = f"Placing new articles of {corpus.name}"
        enqueue("spaces.place_new_articles", title, {"corpus_id": corpus.pk}, quick=True, key=f"place-{corpus.pk}")
