"""ROUGE (Lin 2004, "ROUGE: A Package for Automatic Evaluation of Summaries") in any script."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from evaluation.errors import Refusal
from evaluation.metrics import overlap
from evaluation.metrics.checks import ItemRefusal, as_items, as_references, check_paired
from evaluation.metrics.rouge_settings import DEFAULT_TYPES, MOST_TOKENS, RougeSettings, Variant, parse_type
from evaluation.metrics.scores import f_score, intervals, ratio
from evaluation.progress import Progress, quietly
from evaluation.text.sentences import split_sentences, without_sentence_tags
from evaluation.text.stemming import has_stemmer, stem_words
from evaluation.text.token_ids import encode
from evaluation.text.tokens import Vocabulary
from evaluation.threads import thread_count

_KINDS = {
    "N": overlap.NGRAMS,
    "L": overlap.LCS,
    "Lsum": overlap.SUMMARY_LCS,
    "W": overlap.WEIGHTED_LCS,
    "S": overlap.SKIP_BIGRAMS,
    "SU": overlap.SKIP_BIGRAMS,
}
_WORK_PER_STEP = 2_000_000_000


class Score(NamedTuple):
    precision: float
    recall: float
    f: float


@dataclass(frozen=True, kw_only=True)
class RougeResult:
    """Every item's scores, and the settings that produced them."""

    settings: RougeSettings
    scores: dict[str, np.ndarray]  # By type, of shape (n_items, 3): precision, recall and F.
    best_reference: dict[str, np.ndarray]  # By type, which of each item's references gave those scores.
    empty: np.ndarray  # Items whose candidate, or whose every reference, has no tokens. They score 0 and still count.
    warnings: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.empty)

    def __getitem__(self, item: int) -> dict[str, Score]:
        return {name: Score(*values[item].tolist()) for name, values in self.scores.items()}

    @property
    def mean(self) -> dict[str, Score]:
        """The macro average. F is the mean of the items' F, not the F of the means."""
        return {name: Score(*values.mean(axis=0).tolist()) for name, values in self.scores.items()}

    def intervals(self, seed: int = 0) -> dict[str, tuple[Score, Score]] | None:
        """The low and high ends of each mean's 95% bootstrap interval. A single item has none."""
        ends = intervals(np.hstack(list(self.scores.values())), seed)
        if ends is None:
            return None
        by_type = zip(self.scores, ends.reshape(2, -1, 3).swapaxes(0, 1).tolist(), strict=True)
        return {name: (Score(*low), Score(*high)) for name, (low, high) in by_type}


class Tokenised(NamedTuple):
    """Sentence s is ``ids[cuts[s]:cuts[s + 1]]``, and text t starts with sentence ``first_sentences[t]``."""

    ids: np.ndarray
    cuts: np.ndarray
    first_sentences: np.ndarray
    words: int


def rouge(
    candidates: Iterable[str],
    references: Iterable[str | Sequence[str]],
    types: str | Sequence[str] = DEFAULT_TYPES,
    *,
    threads: int | None = None,
    progress: Progress = quietly,
    **options: Any,
) -> RougeResult:
    """Score each candidate against its reference, or against the best of its several references.

    Parameters
    ----------
    types : names such as ``rouge1``, ``rougeL``, ``rougeLsum``, ``rougeW``, ``rougeS`` and ``rougeSU4``
    options : ``stem``, ``language``, ``tokenizer``, ``sentences``, ``beta`` and ``weight``; see `RougeSettings`

    Examples
    --------
    >>> rouge(["The cats were running"], ["the cat runs"], "rouge1").mean["rouge1"].precision
    0.25
    >>> rouge(["今天下雨"], [["明天", "今天下雪了"]], "rougeL")[0]["rougeL"].recall
    0.6
    """
    settings = RougeSettings(types=types if isinstance(types, str) else tuple(types), **options)  # type: ignore[arg-type]
    texts, pairs, firsts = _pair_up(as_items(candidates, "candidates"), as_items(references, "references"))
    progress("Finding words", 0, 0)
    tokenised = tokenise(texts, settings, threads)
    lengths = np.diff(tokenised.cuts[tokenised.first_sentences])[pairs]
    if lengths.max() > MOST_TOKENS:
        item = np.searchsorted(firsts, lengths.max(axis=1).argmax(), "right")
        raise ItemRefusal(
            int(item) - 1, f"has a text of {lengths.max():,} words: split it, as the limit is {MOST_TOKENS:,}."
        )

    variants = [parse_type(name) for name in settings.types]
    measures = list(dict.fromkeys(chain.from_iterable(map(_measures, variants))))
    hits = dict(zip(measures, _hits(tokenised, pairs, lengths, measures, settings, threads, progress), strict=True))
    scores, best_reference = {}, {}
    for name, variant in zip(settings.types, variants, strict=True):
        shared = sum(hits[measure] for measure in _measures(variant))
        precision, recall = (np.minimum(ratio(shared, _size(variant, length)), 1) for length in lengths.T)
        f = f_score(precision, recall, settings.beta)
        best = _first_highest(f, firsts)
        scores[name], best_reference[name] = np.column_stack([precision[best], recall[best], f[best]]), best - firsts
    return RougeResult(
        settings=settings,
        scores=scores,
        best_reference=best_reference,
        empty=np.maximum.reduceat(np.minimum(*lengths.T), firsts) == 0,
        warnings=tuple(_warnings(texts, settings)),
    )


def _pair_up(candidates: list, references: list) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct texts, rows of (candidate, reference) numbers, and each item's first row."""
    check_paired(candidates, references, "candidates")
    if set(map(type, candidates)) != {str}:
        for item, candidate in enumerate(candidates):
            if not isinstance(candidate, str):
                raise Refusal(f"The candidate of item {item + 1} is {type(candidate).__name__}: it must be a text.")
    counts = np.ones(len(candidates), np.int64)
    if set(map(type, references)) != {str}:
        groups = [[r] if isinstance(r, str) else as_references(r, item) for item, r in enumerate(references)]
        counts[:] = list(map(len, groups))
        references = list(chain.from_iterable(groups))
    distinct = Vocabulary()
    numbers = distinct.add(candidates + references)
    pairs = np.column_stack([numbers[: len(counts)].repeat(counts), numbers[len(counts) :]])
    return distinct.words, pairs, counts.cumsum() - counts


def tokenise(texts: list[str], settings: RougeSettings, threads: int | None = None) -> Tokenised:
    """Texts as ROUGE sees them. They are split into sentences only if Lsum is wanted."""
    first_sentences = np.arange(len(texts) + 1)
    if settings.tokenizer == "unicode":
        texts = list(map(without_sentence_tags, texts))
    if "rougeLsum" in settings.types:
        split = [text.split("\n") if settings.sentences == "newline" else split_sentences(text) for text in texts]
        first_sentences = np.cumsum([0, *map(len, split)])
        texts = list(chain.from_iterable(split))
    if settings.tokenizer == "rouge-score":
        ids, cuts, vocabulary = encode(map(ascii_only, texts), threads=threads)
    else:
        ids, cuts, vocabulary = encode(texts, settings.language, threads=threads)
    if settings.stem:
        ids = Vocabulary().add(stem_words(vocabulary.words, settings.language))[ids]
    return Tokenised(ids, cuts, first_sentences, len(vocabulary))


def ascii_only(text: str) -> str:
    """The text as rouge-score reads it, with every character outside ASCII a separator."""
    return text.lower().encode("ascii", "replace").decode()


def _measures(variant: Variant) -> list[tuple[int, int]]:
    """The counts that add up to a variant's hits, in the form that `overlap.count_hits` takes."""
    measure = (_KINDS[variant.family], variant.number + variant.family.startswith("S"))
    return [measure, (overlap.NGRAMS, 1)] if variant.family == "SU" else [measure]


def _size(variant: Variant, length: np.ndarray) -> np.ndarray:
    """How many units a text of this length holds."""
    if variant.family == "N":
        return np.maximum(length - variant.number + 1, 0)
    if variant.family.startswith("S"):
        reach = np.minimum(variant.number + 1, length)
        return reach * length - reach * (reach + 1) // 2 + length * (variant.family == "SU")
    return length


def _hits(
    tokenised: Tokenised,
    pairs: np.ndarray,
    lengths: np.ndarray,
    measures: list[tuple[int, int]],
    settings: RougeSettings,
    threads: int | None,
    progress: Progress,
) -> np.ndarray:
    table, weight = np.array(measures, np.int64), float(settings.weight)
    slow_measures = sum(kind in (overlap.WEIGHTED_LCS, overlap.SKIP_BIGRAMS) for kind, _ in measures)
    candidate, reference = lengths.T
    work = np.cumsum(
        candidate * reference * (1 + 10 * slow_measures) + 30 * len(measures) * (candidate + reference) + 1
    )
    workers = thread_count(threads)
    if work[-1] < overlap.WORTH_COMPILING:
        return overlap.run(overlap.count_hits, work[-1], *tokenised, pairs, table, weight)

    count_hits = overlap.compiled(overlap.count_hits)
    steps = workers * (1 + work[-1] // _WORK_PER_STEP)
    parts = np.split(pairs, np.unique(np.searchsorted(work, np.arange(1, steps) * (work[-1] / steps))))
    pool = ThreadPoolExecutor(workers)
    try:
        found, done = [], 0
        for hits in pool.map(lambda part: count_hits(*tokenised, part, table, weight), parts):
            found.append(hits)
            done += hits.shape[1]
            progress("Scoring pairs", done, len(pairs))
        return np.hstack(found)
    finally:
        pool.shutdown(cancel_futures=True)


def _first_highest(f: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """For each item, the first of its rows with the highest F."""
    if len(f) == len(firsts):
        return firsts
    highest = np.maximum.reduceat(f, firsts).repeat(np.diff(firsts, append=len(f)))
    return np.minimum.reduceat(np.where(f == highest, np.arange(len(f)), len(f)), firsts)


def _warnings(texts: list[str], settings: RougeSettings) -> Iterable[str]:
    if settings.stem and not has_stemmer(settings.language):
        yield f"There is no stemmer for “{settings.language}”, so words were left as they are."
    if settings.tokenizer == "rouge-score" and any(
        letter.isalpha() and not letter.isascii() for text in texts if not text.isascii() for letter in text.lower()
    ):
        yield "The rouge-score tokenizer dropped letters outside a to z. The unicode tokenizer keeps them."
    if settings.tokenizer == "rouge-score" and any(without_sentence_tags(text) != text for text in texts):
        yield "The rouge-score tokenizer counted sentence tags such as <t> as words. The unicode tokenizer does not."
