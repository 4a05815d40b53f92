"""The database's own full-text index. It is filled after articles are published, so that imports do not wait for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db import connection
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.functions import Length

from evaluation.progress import Progress, quietly
from triangle_app.corpora.models import Corpus, Revision, SearchEntry
from triangle_app.corpora.words import split_words
from triangle_app.database import bulk_transaction

# Whichever comes first keeps a batch under 200 ms.
BATCH_REVISIONS = 400
BATCH_CHARACTERS = 1_500_000

# No word starts with these. A headline's words are indexed again after one, and each entry names its corpus.
HEADLINE, _CORPUS = "§", "¶"
_TABLE = SearchEntry._meta.db_table
# What a tsvector can hold: positions up to 16,383, and a megabyte in all.
_LAST_POSITION, _MOST_BYTES = 16_383, 900_000


class Phrase(NamedTuple):
    words: Sequence[str]
    # The last word may go on.
    is_prefix: bool = False


def matching(corpus: Corpus, phrases: Sequence[Phrase]) -> QuerySet[SearchEntry]:
    """The entries that hold every phrase. Words have only letters, digits and marks, so they need no escaping."""
    phrases = [*phrases, Phrase([f"{_CORPUS}{corpus.pk}"])]
    if connection.vendor == "postgresql":
        terms = [" <-> ".join(f"'{word}'" for word in words) + ":*" * is_prefix for words, is_prefix in phrases]
        sql, query = "words @@ %s::tsquery", " & ".join(terms)
    else:
        terms = [f'"{" ".join(words)}"' + "*" * is_prefix for words, is_prefix in phrases]
        sql, query = f"{_TABLE} MATCH %s", " AND ".join(terms)
    return SearchEntry.objects.filter(RawSQL(sql, [query], output_field=BooleanField()))


def waiting(corpus: Corpus) -> QuerySet[Revision]:
    return corpus.revisions.filter(indexed=False, added_in__lte=corpus.version)


def fill(corpus: Corpus, most: int | None = None, progress: Progress = quietly) -> None:
    """Index what is waiting, newest first."""
    keys = list(waiting(corpus).order_by("-added_in", "-pk").values_list("pk", flat=True)[:most])
    for start in range(0, len(keys), BATCH_REVISIONS):
        progress("Indexing for search", start, len(keys))
        for batch in _by_size(keys[start : start + BATCH_REVISIONS]):
            _add(Revision.objects.filter(pk__in=batch, indexed=False))


def remove(revisions: QuerySet[Revision]) -> None:
    """Call it in the transaction that deletes them."""
    indexed = revisions.filter(indexed=True)
    if connection.vendor == "postgresql":
        SearchEntry.objects.filter(pk__in=list(indexed.values_list("pk", flat=True))).delete()
        return
    # The index keeps no second copy of the texts, so it must be told which words to forget.
    with connection.cursor() as cursor:
        sql = f"INSERT INTO {_TABLE} ({_TABLE}, rowid, words) VALUES ('delete', %s, %s)"
        cursor.executemany(sql, list(_entries(indexed).items()))


def clear() -> None:
    """Start again, as after a restore: backups do not carry the index."""
    everything = f"INSERT INTO {_TABLE} ({_TABLE}) VALUES ('delete-all')"
    with bulk_transaction(), connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {_TABLE}" if connection.vendor == "postgresql" else everything)
        Revision.objects.filter(indexed=True).update(indexed=False)


def _by_size(keys: list[int]) -> Iterator[list[int]]:
    batch, characters = [], 0
    for key, length in Revision.objects.filter(pk__in=keys).values_list("pk", Length("body__text")):
        batch.append(key)
        if (characters := characters + length) > BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    yield batch


def _add(revisions: QuerySet[Revision]) -> None:
    if not (entries := _entries(revisions)):
        return
    with bulk_transaction(), connection.cursor() as cursor:
        # Another process may have indexed or deleted some of them meanwhile.
        keys = sorted(revisions.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
        Revision.objects.filter(pk__in=keys).update(indexed=True)
        cursor.executemany(f"INSERT INTO {_TABLE} (rowid, words) VALUES (%s, %s)", [(pk, entries[pk]) for pk in keys])


def _entries(revisions: QuerySet[Revision]) -> dict[int, str]:
    as_entry = _tsvector if connection.vendor == "postgresql" else " ".join
    entries = {}
    for key, corpus_id, title, text in revisions.order_by("pk").values_list("pk", "corpus", "title", "body__text"):
        headline = split_words(title)
        marked = [HEADLINE + word for word in headline]
        entries[key] = as_entry([*marked, *headline, f"{_CORPUS}{corpus_id}", *split_words(text)])
    return entries


def _tsvector(words: list[str]) -> str:
    """Written out here, because Postgres's own parser depends on the database's locale."""
    positions = defaultdict(list)
    for position, word in enumerate(words[:_LAST_POSITION], 1):
        positions[word].append(str(position))
    entries = [f"{word}:{','.join(places)}" for word, places in positions.items()]
    entries += (word for word in dict.fromkeys(words[_LAST_POSITION:]) if word not in positions)
    vector = " ".join(entries).encode()
    return (vector if len(vector) < _MOST_BYTES else vector[:_MOST_BYTES].rpartition(b" ")[0]).decode()
