"""Adding, editing, withdrawing and restoring articles. Each is all or nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from evaluation.errors import OptionRefusal, Refusal
from evaluation.progress import Progress, quietly
from triangle_app.corpora.merging import ImportCounts, Merge, OnConflict, in_batches, one_ahead
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import is_storable, latest_revisions
from triangle_app.corpora.storing import FIELDS, Draft, Writer
from triangle_app.corpora.versions import large_change, lock, small_change
from triangle_app.database import KEYS_PER_QUERY, batches, bulk_transaction, interactive_transaction
from triangle_app.files.articles import ArticleRecord, articles_from_objects
from triangle_app.files.options import ReadOptions, shortened
from triangle_app.files.records import Report
from triangle_app.names import UnknownName, clean_name


def store_articles(
    corpus: Corpus | str,
    articles: Iterable[ArticleRecord],
    *,
    on_conflict: OnConflict = OnConflict.ASK,
    seen_version: int | None = None,
    strict: bool = False,
    listed: bool = True,
    remarks: Report | None = None,
    read_ahead: bool = False,
    progress: Progress = quietly,
) -> ImportCounts:
    """Add articles to a corpus, or to the one of that name, which is made if it is new. See `Merge` for the options.

    With ``read_ahead``, ``articles`` is drawn from on another thread, so it must not use the database.
    """
    batched = one_ahead(in_batches(articles)) if read_ahead else in_batches(articles)
    first = list(islice(batched, 2))
    corpus = _get_or_create(corpus, listed) if isinstance(corpus, str) else corpus
    stored = ImportCounts(corpus, remarks=remarks or Report())
    with small_change(corpus) if len(first) < 2 else large_change(corpus, progress) as version:
        writer = Writer(corpus, version)
        merge = Merge(writer, stored, on_conflict, corpus.version if seen_version is None else seen_version, strict)
        for batch in chain(first, batched):
            with bulk_transaction():
                lock(corpus)
                merge.add(batch)
        merge.finish()
        if not writer.written and not corpus.version:
            raise Refusal("There are no articles with a text to import. Check that it is the right file.")
    written = corpus.revisions.filter(added_in=version) if corpus.version == version else corpus.revisions.none()
    count = written.count()
    stored.updated = count and corpus.revisions.filter(removed_in=version).count()
    stored.added = count - stored.updated
    stored.duplicates = written.filter(is_copy=True).count()
    stored.changed_meanwhile += writer.written - count
    return stored


def _get_or_create(name: str, listed: bool) -> Corpus:
    with interactive_transaction():
        corpus, _ = Corpus.objects.get_or_create(name=clean_name(name, "corpus"), defaults={"listed": listed})
        if corpus.listed != listed and not Corpus.objects.filter(pk=corpus.pk, version=0).update(listed=listed):
            raise Refusal(f"The name “{corpus.name}” is taken by other texts. Choose another.")
    corpus.listed = listed
    return corpus


def article_from_mapping(item: Mapping[str, Any]) -> ArticleRecord:
    """Read one article of an API request by the rules for files, but guess nothing and pass over nothing."""
    if item.keys() & {"id", "url"} and item.keys() <= {"id", "vector", *FIELDS} - {"text"} and len(item) > 1:
        # It changes other fields. Without a stand-in for the text, the reader would take a long summary for that.
        record = article_from_mapping({**item, "text": "Unchanged"})
        return replace(record, text="", carried=record.carried - {"text"})
    report, fields = Report(), {key: value for key, value in item.items() if key != "vector"}
    options = ReadOptions(columns={"text": "text"} if "text" in item else {})
    no_text = Refusal("It has no “text”. Add the article's text under that key.")
    try:
        articles = list(articles_from_objects([fields], name="The item", options=options, report=report))
    except Refusal as refusal:
        # The reader may offer an option, which a request does not have.
        if isinstance(refusal, OptionRefusal) and refusal.option == "date_order":
            raise Refusal("Its date could be day first or month first. Send it as 2024-04-03.") from None
        raise (Refusal(str(refusal)) if "text" in item else no_text) from None
    if remarks := report.skipped.listed + report.warnings.listed:
        raise Refusal(f"Its “{remarks[0].column or 'text'}” cannot be used: {remarks[0].reason}.")
    if not articles or (report.notes and "text" not in item):
        raise no_text
    return articles[0]


def edit_article(seen: Revision, changes: Mapping[str, Any]) -> None:
    """Change these fields of an article, unless somebody else has changed one of them since it was ``seen``."""
    with small_change(seen.corpus) as version:
        writer = Writer(seen.corpus, version)
        present, before = writer.with_ids([seen.article_id])[seen.article_id], Draft.of(seen).record
        if present.is_withdrawn:
            raise Refusal("The article has been withdrawn, so nothing was saved. Restore it first.")
        if any(getattr(present.record, name) != getattr(before, name) for name in changes):
            raise Refusal("Somebody has just changed the article, so nothing was saved. Save again to see how.")
        if changes := {name: value for name, value in changes.items() if value != getattr(before, name)}:
            writer.write([present.changed(changes, by_hand=True)])


def withdraw_articles(corpus: Corpus, article_ids: Iterable[str]) -> int:
    """Take articles out until they are restored, and say how many were in. Studies keep the texts that they showed.

    A post that is stored under two ids goes under both.
    """
    count = 0
    with small_change(corpus) as version:
        for batch in _known_batches(corpus, article_ids, "withdrawn"):
            batch += [double.record.id for _, double in _doubles(Writer(corpus, version), batch)]
            present = latest_revisions(corpus).filter(article_id__in=batch, withdrawn=False)
            count += present.update(removed_in=version, withdrawn=True)
    return count


def restore_articles(corpus: Corpus, article_ids: Iterable[str]) -> int:
    """Bring withdrawn articles back as they were, and say how many were out."""
    with small_change(corpus) as version:
        writer = Writer(corpus, version)
        for batch in _known_batches(corpus, article_ids, "restored"):
            # A copy that stayed withdrawn would go on hiding it.
            batch += [double.record.id for own, double in _doubles(writer, batch) if double.digest == own.digest]
            writer.write([draft for draft in writer.with_ids(batch).values() if draft.is_withdrawn])
    return writer.written


def _doubles(writer: Writer, article_ids: list[str]) -> list[tuple[Draft, Draft]]:
    urls = latest_revisions(writer.corpus).filter(article_id__in=article_ids).values_list("url_digest", flat=True)
    return [(own, double) for own, double in writer.doubles(urls) if own.record.id in article_ids]


def _known_batches(corpus: Corpus, article_ids: Iterable[str], outcome: str) -> Iterable[list[str]]:
    for batch in batches(dict.fromkeys(article_ids), KEYS_PER_QUERY):
        known = latest_revisions(corpus).filter(article_id__in=list(filter(is_storable, batch)))
        if missing := set(batch) - set(known.values_list("article_id", flat=True)):
            raise UnknownName(f"“{corpus.name}” has no article “{shortened(min(missing))}”, so none was {outcome}.")
        yield batch
