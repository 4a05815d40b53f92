"""Full-text search: every word must occur, “quoted words” in that order, and word* matches any ending."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.errors import Refusal
from evaluation.text.tokens import fold, token_spans, tokenize
from triangle_app.corpora.indexing import backlog, rebuild_index
from triangle_app.corpora.models import Corpus, IndexBlock, Revision
from triangle_app.corpora.postings import LAST_CHARACTER, occurrences, searched_text, sort_key
from triangle_app.corpora.revisions import is_in, look_up
from triangle_app.database import batches
from triangle_app.files.cleaning import clean_text

__all__ = ["Matches", "excerpt", "rebuild_index", "search"]

MOST_WORDS = 32
MOST_PHRASE_CHECKS = 2000
_PART = re.compile(r'["“„«]([^"“”»]*)["“”»]|(\S+)')


@dataclass(frozen=True)
class Term:
    word: str
    is_prefix: bool = False

    def matches(self, token: str) -> bool:
        return token.startswith(self.word) if self.is_prefix else token == self.word


@dataclass(frozen=True)
class Matches:
    keys: list[int]  # Of revisions, the best first.
    terms: Sequence[Term]
    complete: bool = True  # False if there were too many candidates to look for a phrase in them all.


def search(corpus: Corpus, query: str) -> Matches:
    query = clean_text(query)
    terms, phrases = _parse(query)
    keys = _ranked(corpus, terms)
    complete = not phrases or len(keys) <= MOST_PHRASE_CHECKS
    if phrases:
        keys = _holding(keys[:MOST_PHRASE_CHECKS], phrases)
    by_id = [row.pk for row in look_up(corpus, "article_id", [query]) if is_in(row, corpus.version)]
    return Matches(list(dict.fromkeys(by_id + keys)), terms, complete)


def _parse(query: str) -> tuple[list[Term], list[re.Pattern[str]]]:
    terms, phrases = [], []
    for quoted, bare in _PART.findall(query):
        words = tokenize(quoted or bare)
        terms += [Term(word, bare.endswith("*") and at == len(words)) for at, word in enumerate(words, 1)]
        # Also “covid-19”, and a word of Chinese or Thai, in which each letter is a token.
        if len(words) > 1:
            ending = "" if bare.endswith("*") else "(?![a-z0-9])" * words[-1].isascii()
            start = "(?<![a-z0-9])" * words[0].isascii()
            phrases.append(re.compile(start + r"[\W_]*".join(map(re.escape, words)) + ending))
    terms = list(dict.fromkeys(terms))
    if len(terms) > MOST_WORDS:
        raise Refusal(f"A search can have up to {MOST_WORDS} words. Shorten it.")
    return terms, phrases


def _ranked(corpus: Corpus, terms: Sequence[Term]) -> list[int]:
    """The articles that hold every term, by BM25 without its correction for length."""
    if not terms:
        return []
    recent = _recent_tokens(corpus, terms)
    removed = corpus.revisions.filter(removed_in__isnull=False, removed_in__lte=corpus.version)
    gone = np.fromiter(removed.values_list("pk", flat=True), np.int64)
    keys, scores = None, np.zeros(0)
    for term in terms:
        found, counts = _occurrences(corpus, term, recent)
        weights = np.log1p(corpus.article_count / max(len(found), 1)) * counts / (counts + 1.2)
        if keys is None:
            current = ~np.isin(found, gone)
            keys, scores = found[current], weights[current]
        else:
            keys, old, new = np.intersect1d(keys, found, assume_unique=True, return_indices=True)
            scores = scores[old] + weights[new]
    return [] if keys is None else keys[np.argsort(-scores, kind="stable")].tolist()


def _recent_tokens(corpus: Corpus, terms: Sequence[Term]) -> dict[int, list[str]]:
    rows = backlog(corpus).values_list("pk", "added_in", "title", "text").iterator(200)
    texts = ((key, fold(searched_text(title, text))) for key, added, title, text in rows if added <= corpus.version)
    return {key: tokenize(text) for key, text in texts if all(term.word in text for term in terms)}


def _occurrences(corpus: Corpus, term: Term, recent: dict[int, list[str]]) -> tuple[np.ndarray, np.ndarray]:
    last = term.word + LAST_CHARACTER * term.is_prefix
    blocks = IndexBlock.objects.filter(
        corpus=corpus, high__gte=sort_key(term.word), low__lte=sort_key(last), added_in__lte=corpus.version
    )
    counted = {key: count for key, tokens in recent.items() if (count := sum(map(term.matches, tokens)))}
    parts = [(np.array(list(counted), np.int64), np.array(list(counted.values())))]
    for content in blocks.values_list("content", flat=True):
        parts.extend(occurrences(content, term.word, last))
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    distinct, positions = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(positions, counts, len(distinct))


def _holding(keys: list[int], phrases: Sequence[re.Pattern[str]]) -> list[int]:
    held = set()
    for batch in batches(keys, 500):
        for key, title, text in Revision.objects.filter(pk__in=batch).values_list("pk", "title", "text"):
            folded = fold(f"{title}\n{text}")
            if all(phrase.search(folded) for phrase in phrases):
                held.add(key)
    return [key for key in keys if key in held]


def excerpt(text: str, terms: Sequence[Term], length: int = 240) -> list[tuple[str, bool]]:
    """The passage with most of the terms, in pieces, each with whether it is a match."""
    spans = [span for span in token_spans(text[:20_000]) if any(term.matches(span[2]) for term in terms)][:200]

    def within(start: int) -> list[tuple[int, int, str]]:
        return [span for span in spans if start <= span[0] and span[1] <= start + length]

    starts = [max(0, span[0] - length // 4) for span in spans] or [0]
    start = max(starts, key=lambda start: len({word for _, _, word in within(start)}))
    if start and (space := text.find(" ", start, start + 20)) > 0:
        start = space + 1
    pieces, at = [("…" * bool(start), False)], start
    for begin, end, _ in within(start):
        pieces += [(text[at:begin], False), (text[max(at, begin) : end], True)]
        at = end
    pieces.append((text[at : start + length] + "…" * (len(text) > start + length), False))
    return [piece for piece in pieces if piece[0]]
