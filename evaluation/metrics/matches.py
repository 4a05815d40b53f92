"""Which words of two texts earned a ROUGE score."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evaluation.errors import Refusal
from evaluation.metrics import overlap
from evaluation.metrics.rouge import ascii_only, tokenise
from evaluation.metrics.rouge_settings import RougeSettings, parse_type
from evaluation.text.sentences import without_sentence_tags
from evaluation.text.tokens import token_spans

Span = tuple[int, int]


class Matches(NamedTuple):
    """The start and end, in each original text, of every token that took part in a hit."""

    candidate: list[Span]
    reference: list[Span]


def can_show(rouge_type: str) -> bool:
    """Nearly every shared word takes part in some skip-bigram, and ROUGE-W weighs runs rather than words."""
    return parse_type(rouge_type).family in ("N", "L", "Lsum")


def what_matched(candidate: str, reference: str, rouge_type: str, settings: RougeSettings | None = None) -> Matches:
    """The words behind ROUGE-N, L or Lsum. Where one text repeats an n-gram more often, its first ones are shown.

    Examples
    --------
    >>> what_matched("Rain, then sun", "sun then rain", "rouge1").candidate
    [(0, 4), (6, 10), (11, 14)]
    """
    if not can_show(rouge_type):
        raise Refusal(f"{rouge_type} does not match single words: ask for ROUGE-N, L or Lsum.")
    settings = replace(settings or RougeSettings(), types=(rouge_type,))
    ids, cuts, firsts, words = tokenise([candidate, reference], settings)
    ours, theirs = ids[: cuts[firsts[1]]], ids[cuts[firsts[1]] :]
    family, n = parse_type(rouge_type)
    if family == "N":
        marked = _in_shared_ngrams(ours, theirs, n)
    else:
        arguments = ours, cuts[: firsts[1] + 1], theirs, cuts[firsts[1] :], np.zeros(words, np.uint64)
        marked = _in_subsequences(ours, theirs, overlap.run(overlap.mark_lcs, len(ours) * len(theirs), *arguments))
    spans = [_spans(text, settings) for text in (candidate, reference)]
    return Matches(*([found[at] for at in sorted(places)] for found, places in zip(spans, marked, strict=True)))


def _in_shared_ngrams(ours: np.ndarray, theirs: np.ndarray, n: int) -> list[list[int]]:
    if n > min(len(ours), len(theirs)):
        return [[], []]
    names, keys = np.empty((2, max(len(ours), len(theirs))), np.int32), np.empty(16 * len(ours), np.uint64)
    with np.errstate(over="ignore"):
        grams = [side.tolist() for side in overlap.name_ngrams(ours, theirs, n, names, keys)]
    shared = Counter(grams[0]) & Counter(grams[1])
    marked = []
    for side in grams:
        starts = np.array(_up_to(shared, side, range(len(side))), np.int64)
        open_grams = np.bincount(starts, minlength=len(side) + n) - np.bincount(starts + n, minlength=len(side) + n)
        marked.append(np.flatnonzero(open_grams.cumsum()).tolist())
    return marked


def _in_subsequences(ours: np.ndarray, theirs: np.ndarray, partners: np.ndarray) -> list[list[int]]:
    aligned = np.flatnonzero(partners >= 0)
    shared = Counter(theirs[aligned].tolist()) & Counter(ours.tolist())
    # In Lsum one candidate word can align with several sentences. A repeat of it pays for each further hit.
    preferred = dict.fromkeys([*partners[aligned].tolist(), *range(len(ours))])
    return [_up_to(shared, ours.tolist(), preferred), _up_to(shared, theirs.tolist(), aligned.tolist())]


def _up_to(allowed: Counter[int], units: list[int], places: Iterable[int]) -> list[int]:
    """The first of these places that hold each unit, as many as it is allowed."""
    left, kept = allowed.copy(), []
    for place in places:
        if left[units[place]] > 0:
            left[units[place]] -= 1
            kept.append(place)
    return kept


def _spans(text: str, settings: RougeSettings) -> list[Span]:
    if settings.tokenizer == "unicode":
        return [(start, end) for start, end, _ in token_spans(without_sentence_tags(text), settings.language)]
    origins = [at for at, letter in enumerate(text) for _ in letter.lower()]  # İ becomes two characters.
    return [(origins[start], origins[end - 1] + 1) for start, end, _ in token_spans(ascii_only(text))]
