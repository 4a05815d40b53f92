"""The kinds of model, and the settings that say exactly how one is trained."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any

from evaluation.distance_names import DISTANCES
from evaluation.errors import Refusal

MAX_TOPICS = 1000
MAX_RUNS = 20
MAX_DIMENSIONS = 2000
MAX_PASSES = 1000
MAX_STOP_WORDS = 10_000

_GEOMETRIC = ("cosine", "euclidean")
_KIND_DEFAULT: Any = None


@dataclass(frozen=True)
class Kind:
    label: str
    description: str
    distances: tuple[str, ...]  # The first is the default.
    topics: int  # The default number of topics or dimensions; 0 where there is none to choose.
    is_topic_model: bool = False
    takes_passes: bool = False
    takes_source: bool = False


KINDS = {
    "lda": Kind("LDA", "Topics that people can read, trained quickly.", DISTANCES, 50, True, True),
    "gensim-lda": Kind("LDA (gensim)", "The published baseline, and much slower.", DISTANCES, 50, True, True),
    "doc2vec": Kind("Doc2vec", "A learned vector for each article.", _GEOMETRIC, 100, takes_passes=True),
    "fasttext": Kind("fastText", "The weighted mean of word vectors.", _GEOMETRIC, 100, False, True, True),
    "tfidf": Kind("TF-IDF", "Shared words, with rare ones counting more.", _GEOMETRIC, 0),
    "lsa": Kind("LSA", "TF-IDF reduced to its main directions.", _GEOMETRIC, 200),
    "embedding": Kind("Sentence embedding", "A pretrained language model.", _GEOMETRIC, 0, takes_source=True),
}


def _check_whole(what: str, value: object, lowest: int, highest: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or not lowest <= value <= highest:
        raise Refusal(f"{what} must be a whole number from {lowest:,} to {highest:,}, not {value!r}.")


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """How text becomes terms. `stop_words` are dropped as well as the language's own."""

    language: str = "auto"
    stem: bool = False
    phrases: bool = False
    stop_words: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        from evaluation.spaces.languages import LANGUAGES

        language = re.split("[-_]", self.language.strip().lower())[0] or "auto"
        if language != "auto" and language not in LANGUAGES:
            raise Refusal(
                f"“{self.language}” is not a known language. Give a two-letter code such as en or fr, "
                "auto to have it chosen, or none to keep every word."
            )
        if isinstance(self.stop_words, str) or len(self.stop_words) > MAX_STOP_WORDS:
            raise Refusal(f"Give the stop words as a list of at most {MAX_STOP_WORDS:,} words.")
        object.__setattr__(self, "language", language)
        object.__setattr__(self, "stop_words", tuple(sorted(set(self.stop_words))))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that decides a model, besides its corpus.

    `topics` is the number of dimensions for LSA, Doc2vec and fastText. It and `distance` default to the kind's own.

    Examples
    --------
    >>> Settings().topics, Settings().distance, Settings(kind="tfidf").distance
    (50, 'kl', 'cosine')
    """

    kind: str = "lda"
    topics: int = _KIND_DEFAULT
    runs: int = 1
    seed: int = 0
    distance: str = _KIND_DEFAULT
    epsilon: float = 1e-12
    passes: int | None = None
    source: str = ""
    preprocessing: Preprocessing = field(default_factory=Preprocessing)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise Refusal(f"“{self.kind}” is not a kind of model. Choose one of {', '.join(KINDS)}.")
        kind = KINDS[self.kind]
        if self.topics is None or not kind.topics:
            object.__setattr__(self, "topics", kind.topics)
        object.__setattr__(self, "distance", self.distance or kind.distances[0])
        if self.distance not in kind.distances:
            raise Refusal(
                f"The “{self.distance}” distance does not apply to {kind.label} models. "
                f"Choose one of {', '.join(kind.distances)}."
            )
        self._check_numbers(kind)
        if self.source and not kind.takes_source:
            raise Refusal(f"{kind.label} models learn from the corpus and take no source. Leave it out.")

    def _check_numbers(self, kind: Kind) -> None:
        if kind.topics:
            _check_whole(
                f"The number of {'topics' if kind.is_topic_model else 'dimensions'}", self.topics, 2, MAX_TOPICS
            )
        _check_whole("The number of runs", self.runs, 1, MAX_RUNS)
        _check_whole("The seed", self.seed, 0, 2**32 - 1)
        if self.runs > 1 and not kind.is_topic_model:
            raise Refusal(f"Only topic models can join several runs. Train {kind.label} with one run.")
        if self.topics * self.runs > MAX_DIMENSIONS:
            raise Refusal(f"Topics times runs can be at most {MAX_DIMENSIONS:,}. Ask for fewer of either.")
        if self.passes is not None:
            if not kind.takes_passes:
                raise Refusal(f"{kind.label} models are not trained in passes. Leave that setting out.")
            _check_whole("The number of passes", self.passes, 1, MAX_PASSES)
        if not (isinstance(self.epsilon, int | float) and 0 <= self.epsilon <= 0.1):
            raise Refusal(f"Epsilon must be from 0 to 0.1, not {self.epsilon!r}. The usual value is 1e-12.")

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        fields["preprocessing"]["stop_words"] = list(self.preprocessing.stop_words)
        return fields

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Settings":
        return cls(**{**fields, "preprocessing": Preprocessing(**fields.get("preprocessing", {}))})


# A first comparison that needs no download, by name: the published topic counts, and two rivals of other kinds.
SUGGESTED_CANDIDATES = {
    **{f"lda-{topics}": Settings(topics=topics, runs=5) for topics in (30, 50, 75)},
    "tfidf": Settings(kind="tfidf"),
    "lsa": Settings(kind="lsa"),
}
