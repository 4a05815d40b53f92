"""Working out what a stream of articles adds to a corpus or changes in it, a batch at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from itertools import zip_longest
from typing import Any

from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.corpora.identity import second_id, text_digest, url_digest
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.storing import OWN_ID, Draft, Writer
from triangle_app.files.articles import ArticleRecord
from triangle_app.files.options import shortened
from triangle_app.files.records import Report
from triangle_app.names import count_of

# Whichever comes first keeps a batch under 200 ms.
BATCH_ARTICLES = 1000
BATCH_CHARACTERS = 4_000_000


EXAMPLES = 5
_BEFORE_DIFFERENCE, _EXAMPLE_LENGTH = 30, 120


class OnConflict(StrEnum):
    """What to do where an import changes a known article."""

    ASK = "ask"
    REPLACE = "replace"
    KEEP_EDITS = "keep-edits"
    KEEP_BOTH = "keep-both"
    SKIP = "skip"


@dataclass
class Conflicts:
    # Stored articles that would change, those of them that would lose a hand edit, and how many by field.
    articles: int = 0
    hand_edited: int = 0
    fields: Counter[str] = field(default_factory=Counter)
    # Rows that give an earlier row's id another title or text.
    repeats: int = 0
    # Of both kinds: those with another text, which may be other articles altogether.
    other_texts: int = 0
    examples: list[dict[str, Any]] = field(default_factory=list)
    first: str = ""

    def add(self, known: Draft, update: ArticleRecord, changes: Mapping[str, Any], *, repeated: bool) -> None:
        at_stake = [name for name in changes if name in known.hand_edits]
        self.repeats += repeated
        self.articles += not repeated
        self.hand_edited += bool(at_stake)
        self.other_texts += "text" in changes
        self.fields.update([] if repeated else list(changes))
        name = (at_stake or list(changes))[0]
        if not self.first:
            where = f"{update.file}, row {update.row}," if update.row else update.file or "The import"
            other = "an earlier row does" if repeated else "the corpus has"
            self.first = f"{where} gives the id “{shortened(update.id)}” another {_word(name)} than {other}."
        if len(self.examples) < EXAMPLES or (at_stake and self.hand_edited <= EXAMPLES):
            now, then = _around_difference(getattr(known.record, name), changes[name])
            example = {"id": shortened(update.id), "field": _word(name)}
            self.examples.append(example | {"now": now, "then": then, "by_hand": bool(at_stake)})

    def __bool__(self) -> bool:
        return bool(self.first)

    def __str__(self) -> str:
        said = []
        if self.articles:
            fields = ", ".join(f"{_word(name)}: {count:,}" for name, count in self.fields.most_common())
            said.append(f"This would change {count_of(self.articles, 'stored article')} ({fields}).")
        if self.hand_edited:
            said.append(f"It would undo the hand edits of {count_of(self.hand_edited, 'article')}.")
        if self.repeats:
            said.append(
                f"An earlier row's id comes again with another title or text in {count_of(self.repeats, 'row')}."
            )
        return " ".join(said)


def _word(field_name: str) -> str:
    return {"published": "date", "url": "URL", "tags": "set of tags"}.get(field_name, field_name)


def _around_difference(now: Any, then: Any) -> list[str]:
    texts = [", ".join(value) if isinstance(value, list) else str(value or "") for value in (now, then)]
    differing = (place for place, (a, b) in enumerate(zip_longest(*texts)) if a != b)
    start = max(0, next(differing, 0) - _BEFORE_DIFFERENCE)
    return ["…" * bool(start) + shortened(text[start:], _EXAMPLE_LENGTH) for text in texts]


@dataclass
class ImportCounts:
    corpus: Corpus
    added: int = 0
    updated: int = 0
    duplicates: int = 0  # Of those added or updated: copies of another article's text.
    unchanged: int = 0
    kept: int = 0  # They differ, and were left as they are because the caller chose that.
    withdrawn: int = 0  # Left out, because they have been withdrawn.
    changed_meanwhile: int = 0  # Left as somebody else has just made them.
    hand_edits_replaced: int = 0
    remarks: Report = field(default_factory=Report)

    @property
    def skipped(self) -> int:
        return self.remarks.skipped.count

    @property
    def articles(self) -> int:
        return self.corpus.article_count


class NeedsDecision(Refusal):
    """The import would replace something, and has not been told to."""

    def __init__(self, conflicts: Conflicts, stored: ImportCounts, version: int) -> None:
        super().__init__(f"{conflicts} {conflicts.first} Nothing was imported.")
        self.conflicts, self.stored, self.version = conflicts, stored, version


def in_batches(articles: Iterable[ArticleRecord]) -> Iterator[list[Draft]]:
    batch: list[Draft] = []
    characters = 0
    unnamed: Counter[str] = Counter()
    for article in articles:
        if len(batch) == BATCH_ARTICLES or characters > BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
        batch.append(Draft(article, text_digest(article.text), id_is_provisional=not article.id))
        characters += len(article.text)
        if not article.id:
            # Rows without ids are different articles even if they read the same: the later ones are copies.
            unnamed[name := article.content_id()] += 1
            article.id = name if unnamed[name] == 1 else f"{name}-{unnamed[name]}"
    if batch:
        yield batch


def one_ahead(batches: Iterator[list[Draft]]) -> Iterator[list[Draft]]:
    """Prepare the next batch while the database writes this one."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while batch := coming.result():
            coming = reader.submit(next, batches, None)
            yield batch


@dataclass
class Merge:
    """One import. An article that changed after ``seen_version`` is left alone: nobody agreed to replace that.

    A ``strict`` one takes ids exactly as they are given, and refuses what another would skip.
    """

    writer: Writer
    stored: ImportCounts
    on_conflict: OnConflict
    seen_version: int
    strict: bool
    conflicts: Conflicts = field(default_factory=Conflicts)
    _matched_urls: set[int] = field(default_factory=set)

    def add(self, batch: list[Draft]) -> None:
        known = self.writer.with_ids(draft.record.id for draft in batch)
        batch = [*batch, *self._match_urls(batch, known)]
        if not self.strict:
            self._look_up_second_ids(batch, known)
        changed: dict[str, Draft] = {}
        met: set[str] = set()
        for draft in batch:
            if self._takes_second_id(draft.record, known):
                draft.record.published = draft.record.published or _embargo(known[draft.record.id].record)
                draft.record.id = _second_id(draft.record)
            article_id = draft.record.id
            if result := self._merged(draft, known.get(article_id), repeated=article_id in met):
                known[article_id] = changed[article_id] = result
            met.add(article_id)
        # After a conflict the rest is only read, to say all that would change.
        if not self.conflicts:
            self.writer.write(changed.values())

    def finish(self) -> None:
        if self.conflicts:
            raise NeedsDecision(self.conflicts, self.stored, self.seen_version)

    def _match_urls(self, batch: list[Draft], known: dict[str, Draft]) -> Iterator[Draft]:
        """Give a row the id of the article at its address, unless both have ids of the publisher's own.

        Where the row must keep its id, this yields a second row, which makes that article a copy of it.
        """
        if not self.seen_version:
            return
        digests = [url_digest(draft.record.url) for draft in batch]
        rows_at = Counter(digests)
        candidates = {
            digest: draft
            for digest, draft in zip(digests, batch, strict=True)
            if digest and rows_at[digest] == 1 and digest not in self._matched_urls
            if draft.id_is_provisional or draft.record.id not in known
        }
        for digest, holder in self.writer.at_urls(candidates).items():
            draft = candidates[digest]
            keeps_id = self.strict and not draft.id_is_provisional
            ours, theirs = draft.id_strength, holder.id_strength
            is_same = theirs < ours if keeps_id else min(ours, theirs) < OWN_ID
            if not is_same or self._is_from_this_import(holder):
                continue
            self._matched_urls.add(digest)
            known[holder.record.id] = holder
            if keeps_id and not holder.is_withdrawn:
                yield replace(draft, record=replace(draft.record, id=holder.record.id))
                draft.record.published = draft.record.published or _embargo(holder.record)
                continue
            if not draft.id_is_provisional:
                self.stored.remarks.note("Articles that were recognised by their URL keep the ids that they had.")
            draft.record.id = holder.record.id

    def _look_up_second_ids(self, batch: list[Draft], known: dict[str, Draft]) -> None:
        texts = {article_id: draft.record.text for article_id, draft in known.items()}
        records = (draft.record for draft in batch)
        clashing = [record for record in records if texts.setdefault(record.id, record.text) != record.text]
        known |= self.writer.with_ids(map(_second_id, clashing))

    def _takes_second_id(self, record: ArticleRecord, known: dict[str, Draft]) -> bool:
        """Whether both are kept, by this import or an earlier one. A withdrawn story must not return that way."""
        if self.strict or not record.text or record.id not in known or known[record.id].record.text == record.text:
            return False
        keeps_both = self.on_conflict == OnConflict.KEEP_BOTH and not known[record.id].is_withdrawn
        return keeps_both or _second_id(record) in known

    def _is_from_this_import(self, draft: Draft) -> bool:
        return draft.replaces is None or draft.replaces.added_in == self.writer.version

    def _merged(self, draft: Draft, known: Draft | None, *, repeated: bool) -> Draft | None:
        """What to write for a row, if anything. Counts it either way."""
        record, stored = draft.record, self.stored
        if known is None and record.text:
            stored.added += 1
            return draft
        if known is None and self.strict:
            raise Refusal(f"“{shortened(record.url or record.id)}” is new, so it needs a “text”. Nothing was stored.")
        if known is None:
            stored.remarks.skipped.add(record.file, record.row, "text", "it is new, and has no text")
        elif known.is_withdrawn:
            stored.withdrawn += 1
        elif repeated or self._is_from_this_import(known):
            return self._repeated(record, known)
        elif not known.changes_in(record):
            stored.unchanged += 1
        elif known.replaces and known.replaces.added_in > self.seen_version:
            stored.changed_meanwhile += 1
        else:
            return self._updated(record, known)
        return None

    def _repeated(self, record: ArticleRecord, earlier: Draft) -> Draft | None:
        changes, place = earlier.changes_in(record), (record.file, record.row, "id")
        if changes and self.on_conflict in (OnConflict.REPLACE, OnConflict.KEEP_EDITS):
            self.stored.remarks.skipped.add(*place, "an earlier row with this id was left out, and this one kept")
            return self._updated(record, earlier)
        if changes.keys() & {"title", "text"} and self.on_conflict == OnConflict.ASK:
            self.conflicts.add(earlier, record, changes, repeated=True)
        else:
            self.stored.remarks.skipped.add(*place, "it repeats an earlier row")
        return None

    def _updated(self, record: ArticleRecord, known: Draft) -> Draft | None:
        changes = known.changes_in(record)
        if self.on_conflict == OnConflict.ASK and (disputed := _disputed(known, changes)):
            self.conflicts.add(known, record, disputed, repeated=False)
            return None
        if self.on_conflict == OnConflict.KEEP_EDITS:
            changes = {name: value for name, value in changes.items() if name not in known.hand_edits}
        if not changes or self.on_conflict in (OnConflict.KEEP_BOTH, OnConflict.SKIP):
            self.stored.kept += 1
            return None
        self.stored.hand_edits_replaced += not changes.keys().isdisjoint(known.hand_edits)
        return known.changed(changes)


def _disputed(known: Draft, changes: dict[str, Any]) -> dict[str, Any]:
    """The changes that need consent. Giving an article the summary, image or language that it lacks does not."""
    lacking = {name for name in ("summary", "image", "language") if not getattr(known.record, name)}
    return {name: value for name, value in changes.items() if name not in lacking or name in known.hand_edits}


def _embargo(record: ArticleRecord) -> datetime | None:
    """An undated second text may be the same story, so it waits as long as the first."""
    return record.published if record.published and record.published > timezone.now() else None


def _second_id(record: ArticleRecord) -> str:
    return second_id(record.id, record.text)
