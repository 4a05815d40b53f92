"""Adding, editing, withdrawing and deleting articles. Each is all or nothing."""

from collections.abc import Iterable, Mapping
from typing import Any

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions
from triangle_app.corpora.storing import Stored, in_batches, one_ahead, write_batch
from triangle_app.corpora.versions import changing, publish
from triangle_app.database import batches, bulk_transaction, delete_rows, interactive_transaction
from triangle_app.files.articles import ArticleRecord, articles_from_objects
from triangle_app.files.cleaning import clean_text
from triangle_app.files.options import Ambiguity, ReadOptions, shortened
from triangle_app.files.records import Report
from triangle_app.names import UnknownName, clean_name


def store_articles(
    corpus_name: str,
    articles: Iterable[ArticleRecord],
    *,
    update: bool = False,
    listed: bool = True,
    remarks: Report | None = None,
    read_ahead: bool = False,
    progress: Progress = quietly,
) -> Stored:
    """Add articles to a corpus, which is made if it is new. With ``update``, a known id may get a new text.

    With ``read_ahead``, ``articles`` is drawn from on another thread, so it must not use the database.
    """
    with interactive_transaction():
        corpus, _ = Corpus.objects.get_or_create(name=clean_name(corpus_name, "corpus"), defaults={"listed": listed})
    stored = Stored(corpus, remarks=remarks or Report())
    with changing(corpus, progress) as version:
        if corpus.version and corpus.listed != listed:
            raise Refusal(f"The name “{corpus.name}” is taken by other texts. Choose another.")
        for batch in one_ahead(in_batches(articles)) if read_ahead else in_batches(articles):
            write_batch(batch, stored, version, update=update)
        if stored.added or stored.updated:
            progress("Publishing", 0, 0)
            corpus.listed = listed
            publish(corpus, articles_gained=stored.added)
        elif not corpus.version:
            raise Refusal("There are no articles to import. Check that it is the right file.")
    return stored


def article_from_mapping(item: Mapping[str, Any]) -> ArticleRecord:
    """Read one article of an API request by the rules for files, but guess nothing and pass over nothing."""
    report = Report()
    options = ReadOptions(columns={"text": "text"} if "text" in item else {})
    no_text = Refusal("It has no “text”. Add the article's text under that key.")
    try:
        articles = list(articles_from_objects([dict(item)], name="The item", options=options, report=report))
    except Refusal as refusal:
        # The reader's advice names a command's options, which a request does not have.
        if isinstance(refusal, Ambiguity) and refusal.key == "date_order":
            raise Refusal("Its date could be day first or month first. Send it as 2024-04-03.") from None
        raise (refusal if "text" in item else no_text) from None
    if remarks := report.skipped.listed + report.warnings.listed:
        raise Refusal(f"Its “{remarks[0].column or 'text'}” cannot be used: {remarks[0].reason}.")
    if not articles or (report.notes and "text" not in item):
        raise no_text
    return articles[0]


def withdraw_articles(corpus: Corpus, article_ids: Iterable[str]) -> int:
    """Take articles out of the corpus. Studies keep the texts that they showed."""
    wanted = list(dict.fromkeys(article_ids))
    with changing(corpus) as version:
        for batch in batches(wanted, 500):
            present = current_revisions(corpus, by_lookup=True).filter(article_id__in=batch)
            if missing := set(batch) - set(present.values_list("article_id", flat=True)):
                raise UnknownName(f"“{corpus.name}” has no article “{shortened(min(missing))}”, so none was withdrawn.")
            with bulk_transaction():
                present.update(removed_in=version)
        if wanted:
            publish(corpus, articles_gained=-len(wanted))
    return len(wanted)


def dependants(corpus: Corpus) -> list[str]:
    studies = [f"the study “{name}”" for name in corpus.studies.values_list("name", flat=True) if "/" not in name]
    models = [f"the model “{name}”" for name in corpus.spaces.values_list("name", flat=True) if "/" not in name]
    if not (studies or models) and (corpus.studies.exists() or corpus.spaces.exists()):
        return ["a model or study that is being made"]
    return studies + models


def refuse_if_used(corpus: Corpus) -> None:
    if users := dependants(corpus):
        raise Refusal(f"“{corpus.name}” is used by {', '.join(users[:8])}. Delete that first, or keep it.")


def delete_corpus(corpus: Corpus) -> None:
    with changing(corpus):
        with interactive_transaction():
            Corpus.objects.select_for_update().get(pk=corpus.pk)
            refuse_if_used(corpus)
            # Version 0 hides it at once. No real name has a slash, so its name is free again too.
            Corpus.objects.filter(pk=corpus.pk).update(version=0, article_count=0, name=f"deleted/{corpus.pk}")
        for hidden in Corpus.objects.filter(name__startswith="deleted/"):
            delete_rows(hidden.revisions.all(), size=500)
            with interactive_transaction():
                hidden.delete()


def edit_article(revision: Revision, *, title: str, text: str, category: str) -> None:
    kept = {name: getattr(revision, name) for name in ("url", "published", "tags", "extra")}
    edited = ArticleRecord(
        id=revision.article_id, title=clean_text(title), text=clean_text(text), category=clean_text(category), **kept
    )
    store_articles(revision.corpus.name, [edited], update=True)
