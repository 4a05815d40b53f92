"""The database's own full-text index. It is filled after articles are published, so that imports do not wait for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Length

from evaluation.progress import Progress, quietly
from triangle_app.corpora.models import Corpus, Revision, SearchEntry
from triangle_app.corpora.words import split_words
from triangle_app.database import bulk_transaction, fetch_rows

# Whichever comes first keeps a batch under 200 ms.
BATCH_REVISIONS = 400
BATCH_CHARACTERS = 1_500_000

# No word starts with these. A headline's words are indexed again after one, and each entry names its corpus.
HEADLINE, _CORPUS = "§", "¶"
_TABLE = SearchEntry._meta.db_table
# What a tsvector can hold: positions up to 16,383, and a megabyte in all.
_POSITIONS, _MOST_BYTES = list(map(str, range(1, 16_384))), 900_000
# The planner takes a tsvector for cheap to read, though most are compressed. With little memory, its bitmap of matches
# would hold only pages, and every entry on them would be read. Compiling the query takes longer than running it.
_FOR_SEARCHING = """
    SET LOCAL enable_seqscan = off; SET LOCAL work_mem = '64MB'; SET LOCAL jit = off;
    SET LOCAL max_parallel_workers_per_gather = 0
"""


class Phrase(NamedTuple):
    words: Sequence[str]
    # The last word may go on.
    is_prefix: bool = False


def newest(
    corpus: Corpus, phrases: Sequence[Phrase], among: QuerySet[Revision], most: int, enough: int
) -> tuple[list[int], bool]:
    """The keys of all the matches, newest first, and False; or, if there are over ``most``, ``enough`` and True."""
    if not phrases:
        return [], False
    enough = min(most, enough)
    # Naming the corpus skips the entries of the others, but takes time for each of its own.
    if sum(Corpus.objects.exclude(pk=corpus.pk).values_list("article_count", flat=True)) > most:
        phrases = [*phrases, Phrase([f"{_CORPUS}{corpus.pk}"])]
    revisions, parameters = among.order_by().values("pk").query.sql_with_params()
    # Postgres would turn EXISTS into a join, and might then go through the revisions instead of using the index.
    is_wanted = f"(SELECT pk FROM ({revisions}) wanted WHERE pk = {_TABLE}.rowid) IS NOT NULL"

    def keys(matches: str, queries: list[str], ending: str) -> list[int]:
        sql = f"SELECT rowid FROM {matches} AND {is_wanted} {ending}"
        return [key for (key,) in fetch_rows(sql, [*queries, *parameters])]

    if connection.vendor != "postgresql":
        # Words have only letters, digits and marks, so they need no escaping.
        query = " AND ".join(f'"{" ".join(words)}"' + "*" * is_prefix for words, is_prefix in phrases)
        found = keys(f"{_TABLE} WHERE {_TABLE} MATCH %s", [query], f"ORDER BY rowid DESC LIMIT {most + 1}")
        return (found, False) if len(found) <= most else (found[:enough], True)
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(_FOR_SEARCHING)
        in_order, in_any_order = _tsquery(phrases, " <-> "), _tsquery(phrases, " & ")
        # Asked for the newest, Postgres may read entries backwards until it has them. That is quick only if many match.
        if len(found := keys(f"{_TABLE} WHERE words @@ %s::tsquery", [in_order], f"LIMIT {most + 1}")) <= most:
            return sorted(found, reverse=True), False
        # The index knows no positions. Sorting first means that only the newest entries are unpacked to check them.
        candidates = f"(SELECT * FROM {_TABLE} WHERE words @@ %s::tsquery ORDER BY rowid DESC OFFSET 0) {_TABLE}"
        # This is @@ by its function's name. With the operator, the planner expects too few matches and sorts them all.
        matches = f"{candidates} WHERE ts_match_vq(words, %s::tsquery)"
        return keys(matches, [in_any_order, in_order], f"LIMIT {enough}"), True


def _tsquery(phrases: Sequence[Phrase], joint: str) -> str:
    return " & ".join(joint.join(f"'{word}'" for word in words) + ":*" * is_prefix for words, is_prefix in phrases)


def waiting(corpus: Corpus) -> QuerySet[Revision]:
    return corpus.revisions.filter(indexed=False, added_in__lte=corpus.version)


def fill(corpus: Corpus, most: int | None = None, progress: Progress = quietly) -> None:
    """Index what is waiting, newest first."""
    keys = list(waiting(corpus).order_by("-added_in", "-pk").values_list("pk", flat=True)[:most])
    for start in range(0, len(keys), BATCH_REVISIONS):
        progress("Indexing for search", start, len(keys))
        for batch in _by_size(keys[start : start + BATCH_REVISIONS]):
            _add(Revision.objects.filter(pk__in=batch, indexed=False))
    if connection.vendor == "postgresql" and len(keys) > BATCH_REVISIONS:
        # Until autovacuum comes round, every search would read the new entries one by one, on stale statistics.
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT gin_clean_pending_list('search_by_word'); ANALYZE {_TABLE}")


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
    for position, word in zip(_POSITIONS, words, strict=False):
        positions[word].append(position)
    entries = [f"{word}:{','.join(places)}" for word, places in positions.items()]
    entries += (word for word in dict.fromkeys(words[len(_POSITIONS) :]) if word not in positions)
    vector = " ".join(entries).encode()
    return (vector if len(vector) < _MOST_BYTES else vector[:_MOST_BYTES].rpartition(b" ")[0]).decode()
