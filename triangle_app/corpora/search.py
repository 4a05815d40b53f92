"""Finding articles by what they say."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from django.db.models import QuerySet

from evaluation.errors import Refusal
from triangle_app.corpora import search_index
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.search_index import HEADLINE, Phrase
from triangle_app.corpora.selectors import current_revisions, is_storable, known_articles
from triangle_app.corpora.words import UNSPACED_RUN, fold, split_words
from triangle_app.names import count_of

MAX_TERMS = 10
MAX_QUERY = 300
SHORTEST_BEGINNING = 3
# Counting takes time for each match, and more where the order of words must be checked.
MOST_COUNTED, MOST_COUNTED_OF_A_PHRASE = 5000, 1000
# A search indexes this many new articles itself, so that it needs no worker. A worker indexes larger imports.
INDEXED_BY_A_SEARCH = 3000
EXCERPT_BEFORE, EXCERPT_LENGTH, EXCERPT_WITHIN = 60, 240, 20_000


@dataclass(frozen=True)
class Found:
    articles: list[Revision]
    count: int = 0  # Of all pages together.
    there_are_more: bool = False  # Than were counted.
    not_indexed: int = 0  # Articles that the search could not see yet.

    def __str__(self) -> str:
        return f"{'More than ' * self.there_are_more}{count_of(self.count, 'article')} found."


def terms_of(query: str) -> list[str]:
    """Words, and phrases in double quotes."""
    query = unicodedata.normalize("NFC", query[:MAX_QUERY])
    return [phrase or word for phrase, word in re.findall(r'["“]([^"”]+)["”]|([^\s"“”]+)', query)][:MAX_TERMS]


def search(corpus: Corpus, query: str, *, start: int = 0, limit: int, **only: object) -> Found:
    """The article whose id is the query, then those whose title or text holds every term, newest first.

    If no article has the terms as whole words, they are taken for the beginnings of words. ``only`` gives the values
    that fields must have. This writes to the index what was published since the last search.
    """
    if not all(is_storable(str(text)) for text in (query, *only.values())):
        return Found([])
    if not query.strip():
        listed = current_revisions(corpus).filter(**only)
        newest = listed.order_by("-added_in", "-pk").values_list("pk", flat=True)[start : start + limit]
        return Found(_in_order(list(newest)), listed.count() if only else corpus.article_count)
    not_indexed = _index_newest(corpus)
    among = current_revisions(corpus, by_lookup=True).filter(**only)
    phrases, named = _phrases(query), _with_id(query, among)
    most = MOST_COUNTED_OF_A_PHRASE if any(len(phrase.words) > 1 for phrase in phrases) else MOST_COUNTED
    keys, more = search_index.newest(corpus, phrases, among.exclude(pk__in=named), most, start + limit)
    if not keys and not named:
        beginnings = [Phrase(words, is_prefix or len(words[-1]) >= SHORTEST_BEGINNING) for words, is_prefix in phrases]
        keys, more = search_index.newest(corpus, beginnings, among, most, start + limit)
    keys = named + keys
    return Found(_in_order(keys[start : start + limit]), most if more else len(keys), more, not_indexed)


def search_headlines(corpus: Corpus, query: str, limit: int = 10) -> list[Revision]:
    """For a field that takes an id: the article with this id, then those whose headline has what was typed so far."""
    _index_newest(corpus)
    among = current_revisions(corpus, by_lookup=True)
    phrases = [Phrase([HEADLINE + word for word in words], is_prefix) for words, is_prefix in _phrases(query)]
    phrases[-1:] = [Phrase(last.words, is_prefix=True) for last in phrases[-1:]]
    keys = [*_with_id(query, among), *search_index.newest(corpus, phrases, among, MOST_COUNTED_OF_A_PHRASE, limit)[0]]
    return _in_order(list(dict.fromkeys(keys))[:limit])


def excerpt(text: str, terms: list[str]) -> list[tuple[str, bool]]:
    """The text around the first match, in pieces, each with whether it matches."""
    pattern = "|".join(map(_pattern, filter(None, (fold(term).split() for term in terms)))) or "(?!)"
    first = _spans(pattern, text[:EXCERPT_WITHIN])[:1] if terms else []
    start = max(0, first[0] - EXCERPT_BEFORE) if first else 0
    end = start + EXCERPT_LENGTH
    shown = "…" * bool(start) + " ".join(text[start:end].split()) + "…" * (end < len(text))
    edges = [0, *_spans(pattern, shown), len(shown)]
    return [(shown[edges[index] : edges[index + 1]], bool(index % 2)) for index in range(len(edges) - 1)]


def _pattern(words: list[str]) -> str:
    """In the scripts from Hebrew on, a match may begin inside a run of letters."""
    return (r"\b" if words[0][0] < "\u0590" else "") + " +".join(words)


def _spans(pattern: str, text: str) -> list[int]:
    """Where each match in the folded text starts and ends in the text itself."""
    edges = [edge for match in re.finditer(pattern, fold(text)) for edge in match.span()]
    if not edges or text.isascii():
        return edges
    folded_ends = list(accumulate(len(fold(character)) for character in text))
    return [bisect_right(folded_ends, edge) for edge in edges]


def _phrases(query: str) -> list[Phrase]:
    phrases = []
    for words in filter(None, map(split_words, terms_of(query))):
        # In the article a run without spaces may go on, and then its last character starts a pair.
        is_open = bool(UNSPACED_RUN.match(words[-1]))
        in_a_pair = is_open and len(words) > 1 and words[-2][1:] == words[-1]
        phrases.append(Phrase(words[:-1]) if in_a_pair else Phrase(words, is_prefix=is_open))
    return phrases


def _index_newest(corpus: Corpus) -> int:
    """Returns how many articles are left to a worker."""
    if not (waiting := search_index.waiting(corpus).count()):
        return 0
    most = waiting if waiting <= INDEXED_BY_A_SEARCH else search_index.BATCH_REVISIONS
    search_index.fill(corpus, most)
    return waiting - most


def _with_id(query: str, among: QuerySet[Revision]) -> list[int]:
    return list(among.filter(article_id=query.strip()).values_list("pk", flat=True)) if is_storable(query) else []


def _in_order(keys: list[int]) -> list[Revision]:
    revisions = Revision.objects.in_bulk(keys)
    return [revisions[key] for key in keys if key in revisions]


def article_id_for(corpus: Corpus, typed: str) -> str:
    """What was typed, unless it is no id and only one headline matches it."""
    if known_articles(corpus.pk, corpus.version, [typed]) or not (matches := search_headlines(corpus, typed, 2)):
        return typed
    if len(matches) > 1:
        raise Refusal(f"Several headlines match “{typed[:200]}”. Choose one of the suggestions, or type more of it.")
    return matches[0].article_id
