"""What a set of incoming articles would change in a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.revisions import DETAILS, is_in, look_up, text_digest
from triangle_app.files.articles import ArticleRecord
from triangle_app.files.options import shortened

EXAMPLES = 5


@dataclass
class Stored:
    """How an import went. Every incoming article is counted once: as added, updated or unchanged."""

    corpus: Corpus
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    duplicates: int = 0  # Of those added or updated, the ones with another article's text.
    details_kept: int = 0  # Of those unchanged, the ones whose new date, category and so on need `update`.
    skipped: int = 0  # Left out by the reader, which its caller knows.

    @property
    def articles(self) -> int:
        return self.corpus.article_count


class DifferentText(Refusal):
    """Known ids came with other texts, and nobody said to update them."""

    def __init__(self, count: int, examples: list[dict[str, Any]]) -> None:
        self.count, self.examples = count, examples
        self.details: dict[str, Any] = {}
        first = examples[0]
        place = f" ({first['file']}, row {first['row']})" if first["row"] else ""
        where = "earlier in this import" if first["repeated"] else "in the corpus"
        others = f", and the same goes for {count - 1:,} more" if count > 1 else ""
        self.cause = f"The id “{shortened(first['id'])}”{place} has a different text {where}{others}"
        super().__init__(f"{self.cause}; pass --update to let the new text replace the old, or give it another id.")


@dataclass
class Change:
    """What one batch changes."""

    new: list[tuple[ArticleRecord, int, bool]] = field(default_factory=list)  # With its digest and whether a copy.
    replaced: list[int] = field(default_factory=list)
    replaced_digests: list[int] = field(default_factory=list)


class Comparison:
    """Compares batch after batch with the corpus at `base`, and with what earlier batches wrote into `version`."""

    def __init__(self, corpus: Corpus, *, base: int, version: int, update: bool) -> None:
        self.corpus, self.base, self.version, self.update = corpus, base, version, update
        self.stored = Stored(corpus)
        self.conflicts = 0
        self._examples: list[dict[str, Any]] = []

    def change_for(self, batch: Sequence[ArticleRecord]) -> Change:
        found = look_up(self.corpus, "article_id", {a.id for a in batch}, "digest", "title", "text", *DETAILS)
        known = {revision.article_id: revision for revision in sorted(found) if self._counts(revision)}
        change = Change()
        taken: dict[str, ArticleRecord] = {}
        for article in batch:
            earlier = taken.get(article.id) or known.get(article.id)
            if earlier is None:
                self.stored.added += 1
            elif not self._replaces(article, earlier):
                continue
            elif article.id not in taken:
                change.replaced.append(known[article.id].pk)
                change.replaced_digests.append(known[article.id].digest)
            taken[article.id] = article
        digests = [text_digest(article.text) for article in taken.values()]
        going = set(change.replaced)
        twins = look_up(self.corpus, "digest", set(digests))
        seen = {twin.digest for twin in twins if self._counts(twin) and twin.pk not in going}
        for article, digest in zip(taken.values(), digests, strict=True):
            change.new.append((article, digest, digest in seen))
            self.stored.duplicates += digest in seen
            seen.add(digest)
        return change

    def refuse_conflicts(self) -> None:
        if self.conflicts:
            raise DifferentText(self.conflicts, self._examples)

    def _counts(self, revision: Any) -> bool:
        visible = is_in(revision, self.base) or revision.added_in == self.version
        return visible and revision.removed_in != self.version

    def _replaces(self, article: ArticleRecord, earlier: Any) -> bool:
        same_text = (article.title, article.text) == (earlier.title, earlier.text)
        same_details = all(getattr(article, name) == getattr(earlier, name) for name in DETAILS)
        if same_text and (same_details or not self.update):
            self.stored.unchanged += 1
            self.stored.details_kept += not same_details
            return False
        if self.update:
            self.stored.updated += 1
            return True
        self.conflicts += 1
        if len(self._examples) < EXAMPLES:
            old, new = _where_they_part(f"{earlier.title}\n{earlier.text}", f"{article.title}\n{article.text}")
            repeated = getattr(earlier, "added_in", self.version) == self.version
            self._examples.append(
                {"id": article.id, "file": article.file, "row": article.row, "old": old, "new": new}
                | {"repeated": repeated}
            )
        return False


def _where_they_part(old: str, new: str) -> tuple[str, str]:
    parting = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    start = max(0, parting - 60)
    lead = "…" if start else ""
    return lead + shortened(old[start:], 240), lead + shortened(new[start:], 240)
