"""What a model has learnt, and why it puts two articles together."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from evaluation.distances import exact_top, shares
from evaluation.encoders import unit_rows
from evaluation.spaces import languages
from evaluation.spaces.coherence import leading_words
from evaluation.spaces.corpus_map import corpus_map
from evaluation.spaces.terms import Scanner, TermRules
from evaluation.spaces.topic_model import TopicModel
from evaluation.spaces.trained_model import TrainedModel
from evaluation.text.sentences import split_sentences

__all__ = [
    "Explanation",
    "Highlight",
    "Topic",
    "TopicShare",
    "article_topics",
    "corpus_map",
    "explain",
    "explained_part",
    "has_topics",
    "salient_words",
    "topics",
    "typical_articles",
]

_LEAST_SHARE = 0.02
_MOST_PASSAGES = 8
_MOST_EXPLAINED = 20_000  # Characters.


@dataclass(frozen=True, kw_only=True)
class Topic:
    index: int  # Its column in the vectors.
    run: int
    words: list[str]
    weights: list[float]  # Probabilities for LDA, loadings for LSA.
    share: float  # Of the corpus (LDA) or of the variance kept (LSA), within its run.
    coherence: float  # NPMI of its ten leading words, from -1 to 1.


@dataclass(frozen=True, kw_only=True)
class TopicShare:
    """A topic of one article, or one that two have in common; then `share` is the smaller of their two."""

    index: int
    share: float
    label: str  # The topic's leading words.
    words: list[str]  # The words of the text or texts that belong to it.


@dataclass(frozen=True, kw_only=True)
class Highlight:
    """``text[start:end]`` is a salient word. `weight` is 1 for the most salient."""

    start: int
    end: int
    word: str
    weight: float
    topic: int | None


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """What two texts have in common, as far as the kind of model can say."""

    words: list[str]  # Words in both, the most telling first.
    topics: list[TopicShare]  # LDA.
    related_words: list[tuple[str, str]]  # Different words that LSA, Doc2vec or fastText finds alike.
    passages: tuple[str, str] | None  # The closest pair of sentences, for embeddings and hybrids.


def explained_part(text: str) -> str:
    """The start of a text, to which explanations keep so that a very long one takes no longer."""
    if len(text) <= _MOST_EXPLAINED:
        return text
    return languages.Text.of(text[:_MOST_EXPLAINED], languages.language_of(text))


def has_topics(space: TrainedModel) -> bool:
    return "coherence" in space.arrays


def topics(space: TrainedModel, words: int = 10) -> list[Topic]:
    """The topics of LDA or the directions of LSA, in the order of the vectors' columns. Other kinds have none."""
    if not has_topics(space):
        return []
    found: list[Topic] = []
    is_lda = isinstance(space, TopicModel)
    for run, table in enumerate(space.arrays["word_topics"] if is_lda else [space.arrays["directions"]]):
        totals = space.topic_totals[run] if isinstance(space, TopicModel) else np.ones(table.shape[1])
        for column, leaders in enumerate(leading_words(table, words)):
            index = len(found)
            topic = Topic(
                index=index,
                run=run,
                words=[space.lexicon.labels[term] for term in leaders],
                weights=(table[leaders, column] / totals[column]).tolist(),
                share=float(space.arrays["share"][index]) * space.settings.runs,
                coherence=float(space.arrays["coherence"][index]),
            )
            found.append(topic)
    return found


def typical_articles(vectors: np.ndarray, topic: int, n: int = 5, empty: np.ndarray | None = None) -> np.ndarray:
    """The rows with the most of a topic, most first."""
    rows = np.arange(len(vectors)) if empty is None else np.flatnonzero(~empty)
    lack = -vectors[rows, topic].astype(np.float64)
    return rows[exact_top(lack, lack.__getitem__, n)[0]]


def article_topics(space: TrainedModel, text: str, n: int = 5) -> list[TopicShare]:
    """An article's main topics under LDA, largest first. With several runs, those of the first run are described."""
    if not isinstance(space, TopicModel):
        return []
    reading = _read(space, text)
    if not reading.spans:
        return []
    return [_topic_share(space, topic, reading.theta[topic], [reading]) for topic in _main_topics(reading.theta, n)]


def salient_words(space: TrainedModel, text: str, n: int = 15) -> list[Highlight]:
    """Every use of the `n` words that matter most to an article's place, in reading order. Spans never overlap."""
    if not space.counts_words:
        return []
    reading = _read(space, text)
    best = {int(reading.terms[row]): row for row in np.argsort(-reading.salience, kind="stable")[:n]}
    highlights: list[Highlight] = []
    top = reading.salience.max(initial=1e-30)
    for start, end, term in reading.spans:
        if term in best and (not highlights or start >= highlights[-1].end):
            row, word = best[term], space.lexicon.labels[term]
            topic = int(reading.by_topic[row].argmax()) if reading.theta.size else None
            highlights.append(
                Highlight(start=start, end=end, word=word, weight=float(reading.salience[row] / top), topic=topic)
            )
    return highlights


def explain(space: TrainedModel | None, first: str, second: str, n: int = 8) -> Explanation:
    """Why two texts are close. For vectors that were imported, pass no space: only their shared words can be named."""
    first, second = explained_part(first), explained_part(second)
    passages = _closest_passages(space, first, second) if space else None
    if space is None or not space.counts_words:
        return Explanation(words=_shared_words(first, second)[:n], topics=[], related_words=[], passages=passages)
    a, b = _read(space, first), _read(space, second)
    common, in_a, in_b = np.intersect1d(a.terms, b.terms, return_indices=True)
    telling = common[np.argsort(-a.salience[in_a] * b.salience[in_b], kind="stable")[:n]]
    overlap = np.minimum(a.theta, b.theta)
    shared = _main_topics(overlap, 3) if a.spans and b.spans else []
    return Explanation(
        words=[space.lexicon.labels[term] for term in telling],
        topics=[_topic_share(space, topic, overlap[topic], [a, b]) for topic in shared],
        related_words=_related_words(space, a, b, n),
        passages=passages,
    )


class _TermWeights(NamedTuple):
    """One text as a model sees it. `salience` and `by_topic` have a row for each of its distinct `terms`."""

    spans: list[tuple[int, int, int]]
    terms: np.ndarray
    salience: np.ndarray
    theta: np.ndarray  # Empty unless the model is LDA.
    by_topic: np.ndarray  # Each term's salience, shared out among the topics.


def _read(space: TrainedModel, text: str) -> _TermWeights:
    text = explained_part(text)
    spans, bags = space.lexicon.spans(text), space.lexicon.bags([text])
    salience = space.lexicon.weights(bags)
    if not isinstance(space, TopicModel):
        return _TermWeights(spans, bags.terms, salience, np.empty(0), np.empty((len(salience), 0)))
    theta = space.infer(0, bags)[0]
    phi = space.arrays["word_topics"][0][bags.terms] / space.topic_totals[0]
    # A word matters as far as it is both telling and a mainstay of the article's topics (compare Chuang et al. 2012).
    salience = salience * (phi @ theta) ** 0.25
    return _TermWeights(spans, bags.terms, salience, theta, shares(phi * theta) * salience[:, None])


def _main_topics(theta: np.ndarray, n: int) -> list[int]:
    return [topic for topic in np.argsort(-theta, kind="stable")[:n].tolist() if theta[topic] >= _LEAST_SHARE]


def _topic_share(space: TrainedModel, topic: int, share: float, readings: list[_TermWeights]) -> TopicShare:
    scores: dict[int, float] = {}
    for reading in readings:
        for row in np.flatnonzero(reading.by_topic[:, topic] > reading.salience / 3):
            term = int(reading.terms[row])
            scores[term] = scores.get(term, 0) + reading.by_topic[row, topic] / reading.salience.max()
    labels = space.lexicon.labels
    leaders = leading_words(space.arrays["word_topics"][0][:, topic, None], 3)[0]
    words = [labels[term] for term in sorted(scores, key=scores.__getitem__, reverse=True)[:6]]
    return TopicShare(index=topic, share=float(share), label=", ".join(labels[term] for term in leaders), words=words)


def _related_words(space: TrainedModel, a: _TermWeights, b: _TermWeights, n: int) -> list[tuple[str, str]]:
    name = next((name for name in ("word_vectors", "output_weights", "directions") if name in space.arrays), None)
    if name is None:
        return []
    left, right = (
        [term for term in own.terms[np.argsort(-own.salience, kind="stable")[:60]] if term not in other.terms][:30]
        for own, other in ((a, b), (b, a))
    )
    table, labels = space.arrays[name], space.lexicon.labels
    centre = table[:2000].mean(axis=0)
    alike = unit_rows(table[left] - centre) @ unit_rows(table[right] - centre).T
    pairs: list[tuple[str, str]] = []
    while len(pairs) < n and alike.max(initial=0) > 0.5:
        row, column = np.unravel_index(alike.argmax(), alike.shape)
        pairs.append((labels[left[row]], labels[right[column]]))
        alike[row], alike[:, column] = 0, 0
    return pairs


def _shared_words(first: str, second: str) -> list[str]:
    language = languages.main_language([first, second])
    scanner = Scanner(TermRules(language=language, stem=False, stop_words=languages.stop_words(language)), ())
    a, b = (Counter(term for _, _, term in scanner.spans(text)) for text in (first, second))
    return sorted(a.keys() & b.keys(), key=lambda word: (-a[word] * b[word], -len(word), word))


def _opening_sentences(text: str) -> list[str]:
    sentences = (sentence.strip() for line in text.splitlines() for sentence in split_sentences(line))
    return list(islice((sentence[:400] for sentence in sentences if len(sentence) > 15), _MOST_PASSAGES))


def _closest_passages(space: TrainedModel, first: str, second: str) -> tuple[str, str] | None:
    """Among the opening sentences, where news says what it is about."""
    left, right = _opening_sentences(first), _opening_sentences(second)
    if not left or not right or (vectors := space.sentence_vectors(left + right)) is None:
        return None
    alike = vectors[: len(left)] @ vectors[len(left) :].T
    row, column = np.unravel_index(alike.argmax(), alike.shape)
    return left[row], right[column]
