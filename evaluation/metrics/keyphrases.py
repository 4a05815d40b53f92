"""Semantic R-Precision (Venturini and Kinkel 2025) and its ten baselines, for ranked lists of keyphrases."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from typing import NamedTuple

import numpy as np
import regex

from evaluation.encoders import DEFAULT_ENCODER, Encoder, TokenVectors, load_encoder, unit_rows
from evaluation.errors import Refusal
from evaluation.metrics.checks import ItemRefusal, as_items, as_references, as_texts, check_language, check_paired
from evaluation.metrics.names import BERTSCORE_METRICS, KEYPHRASE_METRICS, LEXICAL_METRICS, SEMANTIC_METRICS
from evaluation.metrics.scores import f_score, intervals
from evaluation.progress import Progress, quietly
from evaluation.text.stemming import has_stemmer, stem_words
from evaluation.text.tokens import TOKEN_PATTERN, Vocabulary, base_language, fold

STUDIED_K = (1, 2, 3)
MOST_PHRASES = 2000  # In one list.
MOST_CHARACTERS = 50_000  # In one list. BERTScore compares every token with every other.
_ITEMS_PER_ROUND = 64


_TOKEN_WITH_SIGNS = regex.compile(rf"(?:{TOKEN_PATTERN})[+#]*", regex.V1)  # C, C++ and C# are three things.


def phrase_keys(phrases: Iterable[str], language: str = "en") -> dict[str, str]:
    """Each distinct phrase's stemmed tokens, with a space on either side of each, or "" if it has none.

    Thanks to the spaces, one key lies inside another only as a run of whole tokens.

    Examples
    --------
    >>> phrase_keys(["Solar-Panels", "C++", "?"])
    {'Solar-Panels': ' solar panel ', 'C++': ' c++ ', '?': ''}
    """
    tokens = {phrase: _TOKEN_WITH_SIGNS.findall(fold(phrase, language)) for phrase in dict.fromkeys(phrases)}
    words = list(set(chain.from_iterable(tokens.values())))
    stems = dict(zip(words, stem_words(words, language, short_words=True), strict=True))
    return {phrase: f" {' '.join(map(stems.__getitem__, found))} " if found else "" for phrase, found in tokens.items()}


def clean(phrases: Sequence[str], keys: dict[str, str]) -> dict[str, str]:
    """The first phrase with each key, in order, by key. Phrases without a word are dropped."""
    kept: dict[str, str] = {}
    for phrase in phrases:
        if keys[phrase]:
            kept.setdefault(keys[phrase], phrase.strip())
    return kept


def overlaps(key: str, others: Iterable[str]) -> bool:
    """Whether a key contains, or is contained in, one of the others."""
    return any(key in other or other in key for other in others)


class PhraseMatch(NamedTuple):
    """How one prediction fared."""

    phrase: str
    kind: str  # "exact", "overlapping" or "different", by its stems.
    reference: str | None  # The equal reference, or else the nearest in meaning, if there is an embedding.
    cosine: float | None
    credit: float | None  # What it adds to Semantic R-Precision, before dividing by R. None below rank R.


@dataclass(frozen=True, kw_only=True)
class KeyphraseResult:
    """Every item's scores, and the settings that produced them."""

    embedding: str | None
    k: int
    language: str
    scores: dict[str, np.ndarray]  # By metric, of shape (n_items,). Metrics that were unavailable are absent.
    semrp_by_k: dict[int, np.ndarray]  # For k from 1 to 3, and the chosen k.
    empty: np.ndarray  # Items with no usable prediction or no usable reference. They score 0 and still count.
    warnings: tuple[str, ...]
    matches: list[list[PhraseMatch]]  # For each item's cleaned predictions, in order.

    def __len__(self) -> int:
        return len(self.empty)

    def __getitem__(self, item: int) -> dict[str, float | None]:
        return dict.fromkeys(KEYPHRASE_METRICS) | {name: float(values[item]) for name, values in self.scores.items()}

    @property
    def mean(self) -> dict[str, float | None]:
        """The macro average of each metric, or None for one that was unavailable."""
        return dict.fromkeys(KEYPHRASE_METRICS) | {name: float(values.mean()) for name, values in self.scores.items()}

    def intervals(self, seed: int = 0) -> dict[str, tuple[float, float]] | None:
        """Each mean's 95% bootstrap interval. A single item has none."""
        ends = intervals(np.column_stack(list(self.scores.values())), seed)
        return None if ends is None else dict(zip(self.scores, zip(*ends.tolist(), strict=True), strict=True))


class PhraseLists(NamedTuple):
    """One item's cleaned phrases, in order, by key."""

    predictions: dict[str, str]
    references: dict[str, str]

    @property
    def exact(self) -> np.ndarray:
        return np.array([key in self.references for key in self.predictions])


def score_keyphrases(
    predictions: Iterable[Sequence[str]],
    references: Iterable[Sequence[str]],
    *,
    k: int = 3,
    language: str = "en",
    embedding: Encoder | str | None = DEFAULT_ENCODER,
    bertscore: bool = True,
    progress: Progress = quietly,
) -> KeyphraseResult:
    """Score each ranked list of predictions against its references.

    Parameters
    ----------
    k : how many of its nearest references an inexact prediction is compared with
    embedding : a name, a folder or an `Encoder`. With None, only the four metrics that match stems are available.
    bertscore : False leaves out BERTScore, which takes most of the time

    Examples
    --------
    >>> result = score_keyphrases([["Solar panels", "wind"]], [["solar panel", "battery"]], embedding=None)
    >>> result.mean["f1_at_m"], result.mean["semrp"]
    (0.5, None)
    """
    if not isinstance(k, Integral) or k < 1:
        raise Refusal(f"k must be a whole number, 1 or more, not {k}.")
    items = _cleaned_lists(predictions, references, language)
    encoder = load_encoder(embedding) if isinstance(embedding, str) else embedding
    empty = np.array([not (item.predictions and item.references) for item in items])
    usable = [item for item, is_empty in zip(items, empty, strict=True) if not is_empty]

    def by_item(names: Sequence, rows: list) -> dict:
        table = np.zeros((len(names), len(items)))
        table[:, ~empty] = np.reshape(rows, (len(usable), len(names))).T
        return dict(zip(names, table, strict=True))

    scores, semrp_by_k = by_item(LEXICAL_METRICS, [_lexical(item) for item in usable]), {}
    if encoder is None:
        matches = [_matches(item, None, k) for item in usable]
    else:
        ks, rows, matches = sorted({*STUDIED_K, int(k)}), [], []
        for item, cosines in zip(usable, _cosines(usable, encoder, progress), strict=True):
            rows.append(_semantic(item, cosines, ks))
            matches.append(_matches(item, cosines, k))
        found = by_item([*SEMANTIC_METRICS[1:], *ks], rows)
        semrp_by_k = {each: found.pop(each) for each in ks}
        scores |= found | {"semrp": semrp_by_k[k]}
        if bertscore:
            scores |= by_item(BERTSCORE_METRICS, _bertscores(usable, encoder, progress))
    remaining = iter(matches)
    return KeyphraseResult(
        embedding=None if encoder is None else encoder.name,
        k=k,
        language=language,
        scores={name: scores[name] for name in KEYPHRASE_METRICS if name in scores},
        semrp_by_k=semrp_by_k,
        empty=empty,
        warnings=tuple(_warnings(language, encoder)),
        matches=[[] if is_empty else next(remaining) for is_empty in empty],
    )


def _cleaned_lists(predictions: Iterable, references: Iterable, language: str) -> list[PhraseLists]:
    """Check every item, and drop its wordless and repeated phrases."""
    check_language(language)
    predictions, references = as_items(predictions, "predictions"), as_items(references, "references")
    check_paired(predictions, references, "lists of predictions")
    lists = []
    for item, (predicted, wanted) in enumerate(zip(predictions, references, strict=True)):
        lists += [as_texts(predicted, "predictions", item), as_references(wanted, item)]
        if any(len(each) > MOST_PHRASES or sum(map(len, each)) > MOST_CHARACTERS for each in lists[-2:]):
            raise ItemRefusal(
                item, f"has too long a list: keep to {MOST_PHRASES:,} phrases and {MOST_CHARACTERS:,} characters."
            )
    keys = phrase_keys(chain.from_iterable(lists), language)
    return [
        PhraseLists(clean(ours, keys), clean(theirs, keys))
        for ours, theirs in zip(lists[::2], lists[1::2], strict=True)
    ]


def _cosines(items: list[PhraseLists], encoder: Encoder, progress: Progress) -> Iterable[np.ndarray]:
    """Each item's cosines, of shape (n_predictions, n_references). Each distinct phrase is embedded once."""
    phrases = Vocabulary()
    rows = [[phrases.add(list(side.values())) for side in item] for item in items]
    vectors = np.asarray(encoder.embed(phrases.words, progress)) if items else np.zeros((0, 0))
    for ours, theirs in rows:
        yield unit_rows(vectors[ours].astype(float)) @ unit_rows(vectors[theirs].astype(float)).T


def _semrp_credits(exact: np.ndarray, cosines: np.ndarray, k: int) -> np.ndarray:
    """What each of the first R predictions earns: 1 if exact, or else the mean of its k highest cosines."""
    wanted = cosines.shape[1]
    return np.where(exact[:wanted], 1, np.sort(cosines[:wanted], axis=1)[:, -min(k, wanted) :].mean(axis=1))


def bertscore(prediction: TokenVectors, reference: TokenVectors) -> tuple[float, float, float]:
    """Precision, recall and F (Zhang et al. 2020), without idf weights or rescaling."""
    if prediction.special.all() or reference.special.all():
        return 0.0, 0.0, 0.0
    theirs = unit_rows(reference.vectors).T
    ours_best, theirs_best = [], np.full(len(reference.vectors), -1.0)
    for start in range(0, len(prediction.vectors), 512):  # In strips, so that long lists need little memory.
        cosines = unit_rows(prediction.vectors[start : start + 512]) @ theirs
        ours_best.append(cosines.max(axis=1))
        theirs_best = np.maximum(theirs_best, cosines.max(axis=0))
    precision = np.concatenate(ours_best)[~prediction.special].mean(dtype=float)
    recall = theirs_best[~reference.special].mean()
    return float(precision), float(recall), float(f_score(precision, recall))


def _lexical(item: PhraseLists) -> tuple[float, ...]:
    exact, wanted = item.exact, len(item.references)
    ranks = np.flatnonzero(exact) + 1
    return (
        2 * len(ranks) / (len(exact) + wanted),
        (1 / np.log2(ranks + 1)).sum() / (1 / np.log2(np.arange(wanted) + 2)).sum(),
        (np.arange(1, len(ranks) + 1) / ranks).sum() / wanted,
        sum(overlaps(key, item.references) for key in list(item.predictions)[:wanted]) / wanted,
    )


def _semantic(item: PhraseLists, cosines: np.ndarray, ks: list[int]) -> list:
    exact, found = item.exact, [key in item.predictions for key in item.references]
    precision = np.where(exact, 1, cosines.max(axis=1).clip(0)).mean()
    recall = np.where(found, 1, cosines.max(axis=0).clip(0)).mean()
    semrp = [_semrp_credits(exact, cosines, k).sum() / len(found) for k in ks]
    return [precision, recall, f_score(precision, recall), *semrp]


def _matches(item: PhraseLists, cosines: np.ndarray | None, k: int) -> list[PhraseMatch]:
    references = list(item.references.values())
    credits = {} if cosines is None else dict(enumerate(_semrp_credits(item.exact, cosines, k).tolist()))
    matches = []
    for rank, (key, phrase) in enumerate(item.predictions.items()):
        if key in item.references:
            matches.append(PhraseMatch(phrase, "exact", item.references[key], None, credits.get(rank)))
            continue
        kind = "overlapping" if overlaps(key, item.references) else "different"
        nearest = (None, None) if cosines is None else (references[cosines[rank].argmax()], float(cosines[rank].max()))
        matches.append(PhraseMatch(phrase, kind, nearest[0], nearest[1], credits.get(rank)))
    return matches


def _bertscores(items: list[PhraseLists], encoder: Encoder, progress: Progress) -> list:
    joined = [(", ".join(item.predictions.values()), ", ".join(item.references.values())) for item in items]
    # Token vectors are too large to keep. Sorting gathers the items that share references, to encode those once.
    waiting = sorted(set(joined), key=lambda pair: (len(pair[1]), pair[1], pair[0]))
    found = {}
    for start in range(0, len(waiting), _ITEMS_PER_ROUND):
        progress("Working out BERTScore", start, len(waiting))
        pairs = waiting[start : start + _ITEMS_PER_ROUND]
        texts = list(dict.fromkeys(chain.from_iterable(pairs)))
        vectors = dict(zip(texts, encoder.token_vectors(texts), strict=True))
        found.update({pair: bertscore(vectors[pair[0]], vectors[pair[1]]) for pair in pairs})
    return [found[pair] for pair in joined]


def _warnings(language: str, encoder: Encoder | None) -> Iterable[str]:
    if not has_stemmer(language):
        yield f"There is no stemmer for “{language}”, so phrases were matched as they are."
    if encoder is not None and encoder.name == DEFAULT_ENCODER and base_language(language) != "en":
        yield f"{DEFAULT_ENCODER} was trained on English. A multilingual embedding suits “{language}” better."
