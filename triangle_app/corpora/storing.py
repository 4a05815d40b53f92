"""Writing articles as the revisions of a new version."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import orjson
from django.db import connection
from django.db.models import Count, Max, Min

from triangle_app.corpora.identity import is_guid, text_digest, url_digest
from triangle_app.corpora.models import Body, Corpus, Revision
from triangle_app.corpora.selectors import current_revisions, latest_revisions
from triangle_app.corpora.versions import delete_revisions
from triangle_app.database import fetch_rows, insert_rows, last_key
from triangle_app.files.articles import ArticleRecord

_AS_THEY_ARE = ("title", "url", "category", "language", "summary", "image")
_IN_EXTRA = ("author", "source")
FIELDS = ("text", *_AS_THEY_ARE, "published", "tags", *_IN_EXTRA)
# From weak to strong: an id from a feed or from the content, one that only looks like a feed's, and a publisher's own.
PROVISIONAL_ID, GUID, OWN_ID = range(3)


@dataclass(slots=True)
class Draft:
    """An article with every field as it will be stored."""

    record: ArticleRecord
    digest: int
    id_is_provisional: bool = False
    hand_edits: Collection[str] = ()
    replaces: Revision | None = None

    @classmethod
    def of(cls, revision: Revision) -> Self:
        values = {name: getattr(revision, name) for name in FIELDS if name not in _IN_EXTRA}
        values |= {name: revision.extra.get(name, "") for name in _IN_EXTRA}
        extra = {key: value for key, value in revision.extra.items() if key not in _IN_EXTRA}
        record = ArticleRecord(id=revision.article_id, extra=extra, **values)
        return cls(record, revision.digest, revision.id_is_provisional, revision.hand_edits, revision)

    @property
    def is_withdrawn(self) -> bool:
        return self.replaces is not None and self.replaces.withdrawn

    @property
    def id_strength(self) -> int:
        return PROVISIONAL_ID if self.id_is_provisional else GUID if is_guid(self.record.id) else OWN_ID

    def changes_in(self, update: ArticleRecord) -> dict[str, Any]:
        """The fields that the update carries and that differ."""
        values = {name: getattr(update, name) for name in FIELDS if name in update.carried}
        values["extra"] = self.record.extra | update.extra
        return {name: value for name, value in values.items() if value != getattr(self.record, name)}

    def changed(self, changes: Mapping[str, Any], *, by_hand: bool = False) -> Self:
        return replace(
            self,
            record=replace(self.record, **changes),
            digest=text_digest(changes["text"]) if "text" in changes else self.digest,
            hand_edits={*self.hand_edits, *changes} if by_hand else {*self.hand_edits} - {*changes},
        )


@dataclass
class Writer:
    """Reads and writes a corpus as of the version being made. Use it in a transaction that has locked the corpus."""

    corpus: Corpus
    version: int
    # The revisions that it has written and not itself replaced.
    written: int = 0
    # Digests that many articles have. Looking them up again for every batch would take quadratic time.
    _copied_texts: set[int] = field(default_factory=set)
    _shared_urls: set[int] = field(default_factory=set)

    def with_ids(self, article_ids: Iterable[str]) -> dict[str, Draft]:
        """Withdrawn articles are among them."""
        rows = latest_revisions(self.corpus, self.version).filter(article_id__in=list(article_ids))
        return {revision.article_id: Draft.of(revision) for revision in rows}

    def at_urls(self, digests: Iterable[int]) -> dict[int, Draft]:
        """The article at each of these addresses, where there is exactly one."""
        return {digest: alone for digest, (alone, _) in self._sharing_urls(digests, 1).items()}

    def doubles(self, digests: Iterable[int | None]) -> list[tuple[Draft, Draft]]:
        """Both ways round, each post at these addresses that is stored under a feed's id and under its publisher's."""
        pairs = [(a, b) for a, b in self._sharing_urls(digests, 2).values() if a.id_strength != b.id_strength]
        return pairs + [(b, a) for a, b in pairs]

    def _sharing_urls(self, digests: Iterable[int | None], count: int) -> dict[int, tuple[Draft, Draft]]:
        """The first and the last article at each address that has this many."""
        wanted = set(filter(None, digests)) - self._shared_urls
        rows = latest_revisions(self.corpus, self.version).filter(url_digest__in=wanted)
        groups = list(rows.values_list("url_digest").annotate(Count("pk"), Min("pk"), Max("pk")))
        self._shared_urls.update(digest for digest, size, _, _ in groups if size > 2)
        ends = {digest: (first, last) for digest, size, first, last in groups if size == count}
        found = {key: Draft.of(row) for key, row in Revision.objects.in_bulk({*chain(*ends.values())}).items()}
        return {digest: (found[first], found[last]) for digest, (first, last) in ends.items()}

    def _with_doubles(self, drafts: Collection[Draft]) -> list[Draft]:
        """A change goes to both of a post's ids while they have one text, so that they stay copies of each other."""
        edits = {draft.record.id: draft for draft in drafts if draft.replaces}
        followers = []
        for old, double in self.doubles(draft.replaces.url_digest for draft in drafts if draft.replaces):
            new = edits.get(old.record.id)
            if new and double.record.id not in edits and double.digest == old.digest and not double.is_withdrawn:
                values = {name: getattr(new.record, name) for name in FIELDS}
                if changes := {name: value for name, value in values.items() if value != getattr(old.record, name)}:
                    followers.append(replace(double.changed(changes), hand_edits=new.hand_edits))
        return [*drafts, *followers]

    def write(self, drafts: Collection[Draft]) -> None:
        drafts = self._with_doubles(drafts)
        replaced = [draft.replaces for draft in drafts if draft.replaces]
        Revision.objects.filter(pk__in=[row.pk for row in replaced if row.withdrawn]).update(withdrawn=False)
        Revision.objects.filter(pk__in=[row.pk for row in replaced if not row.withdrawn]).update(
            removed_in=self.version
        )
        rows = list(map(self._row, drafts, _store_bodies(drafts), self._copies(drafts)))
        insert_rows(Revision, _COLUMNS, rows)
        unpublished = [row.pk for row in replaced if row.added_in == self.version]
        delete_revisions(Revision.objects.filter(pk__in=unpublished))
        self.written += len(rows) - len(unpublished)

    def _copies(self, drafts: Collection[Draft]) -> list[bool]:
        present = current_revisions(self.corpus, self.version, by_lookup=True)
        unsure = {draft.digest for draft in drafts} - self._copied_texts
        seen = set(present.filter(digest__in=unsure).values_list("digest", flat=True))
        self._copied_texts |= seen
        flags = []
        for draft in drafts:
            old = draft.replaces
            if old and old.digest == draft.digest and not old.withdrawn:
                flags.append(old.is_copy)
            else:
                flags.append(draft.digest in seen or draft.digest in self._copied_texts)
            seen.add(draft.digest)
        return flags

    def _row(self, draft: Draft, body_id: int, is_copy: bool) -> tuple[Any, ...]:
        record = draft.record
        extra = {name: value for name in _IN_EXTRA if (value := getattr(record, name))} | record.extra
        return (
            *(self.corpus.pk, self.version, record.id, draft.id_is_provisional),
            *(body_id, draft.digest, url_digest(record.url), is_copy, False, False),
            record.published and connection.ops.adapt_datetimefield_value(record.published),
            *(orjson.dumps(value).decode() for value in (record.tags, extra, sorted(draft.hand_edits))),
            *(getattr(record, name) for name in _AS_THEY_ARE),
        )


_COLUMNS = (
    *("corpus", "added_in", "article_id", "id_is_provisional"),
    *("body", "digest", "url_digest", "is_copy", "withdrawn", "indexed"),
    *("published", "tags", "extra", "hand_edits", *_AS_THEY_ARE),
)


def _store_bodies(drafts: Collection[Draft]) -> list[int]:
    """The key of each draft's text. A text is stored only if the revision that the draft replaces has another."""
    kept = [old.body_id if (old := draft.replaces) and old.text == draft.record.text else None for draft in drafts]
    unused = iter(_unused_body_keys(kept.count(None)))
    keys = [key or next(unused) for key in kept]
    rows = ((key, draft.record.text) for draft, key, old in zip(drafts, keys, kept, strict=True) if not old)
    insert_rows(Body, ("id", "text"), rows)
    return keys


def _unused_body_keys(count: int) -> Iterable[int]:
    if connection.vendor == "postgresql":
        sql = "SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id'))) FROM generate_series(1, %s)"
        return [key for (key,) in fetch_rows(sql, [Body._meta.db_table, count])]
    # SQLite has one writer, so nobody else can take these.
    first = last_key(Body.objects.all()) + 1
    return range(first, first + count)
