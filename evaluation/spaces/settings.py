"""The settings that say exactly how a model is trained. Pages, commands and the API take their fields from here."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from evaluation.errors import OptionRefusal
from evaluation.options import Options, advanced_option, option
from evaluation.spaces.kinds import KINDS
from evaluation.spaces.languages import LANGUAGES

MAX_DIMENSIONS = 2000
NO_PROMPT = "none"
_KEY_VARIABLE = "TRIANGLE_EMBEDDING_KEY"
DISTANCE_LABELS = {
    "kl": "Kullback–Leibler",
    "js": "Jensen–Shannon",
    "hellinger": "Hellinger",
    "cosine": "Cosine",
    "euclidean": "Euclidean",
}


def _kinds(*traits: str) -> dict[str, list[str]]:
    """The condition that a model's kind has one of these traits."""
    return {"kind": [name for name, kind in KINDS.items() if any(getattr(kind, trait) for trait in traits)]}


_embedding_option = partial(advanced_option, when=_kinds("takes_embedding"))


@dataclass(frozen=True, kw_only=True)
class Preprocessing(Options):
    """How text becomes terms."""

    language: str = option("auto", "Language", "A two-letter code, auto to detect it, or none for no stop words.")
    stem: bool = option(False, "Count “vote”, “votes” and “voting” as one word")
    phrases: bool = option(False, "Count common phrases, such as “prime minister”")
    stop_words: tuple[str, ...] = option(
        (), "More words to ignore", "Separated by spaces or commas. They add to the language's own.", limits=(0, 10_000)
    )

    def __post_init__(self) -> None:
        if isinstance(self.stop_words, list | tuple):
            words = re.findall(r"[^\s,،，、]+", " ".join(self.stop_words))
            object.__setattr__(self, "stop_words", tuple(sorted(set(words))))
        super().__post_init__()
        language = re.split("[-_]", self.language.strip().lower())[0] or "auto"
        if language != "auto" and language not in LANGUAGES:
            raise OptionRefusal(
                f"“{self.language[:40]}” is not a known language. Give a two-letter code such as en or fr, "
                "auto to have it chosen, or none to keep every word.",
                "language",
            )
        object.__setattr__(self, "language", language)


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """Everything that decides a model, besides its corpus. `topics` and `distance` default to the kind's own.

    Examples
    --------
    >>> Settings().topics, Settings().distance, Settings(kind="tfidf").distance
    (50, 'kl', 'cosine')
    """

    kind: str = option("lda", "Kind", choices={name: f"{one.label}. {one.description}" for name, one in KINDS.items()})
    topics: int = option(
        None,
        "Topics or dimensions",
        "Several, as in 30,50,75, train a model each, named NAME-30 and so on. By default "
        + ", ".join(f"{kind.topics} for {kind.label}" for kind in KINDS.values() if kind.topics)
        + ".",
        limits=(2, 1000),
        when=_kinds("topics"),
    )
    runs: int = option(
        1,
        "Runs",
        "Joins several trainings with different seeds. Five make a model that owes much less to luck.",
        limits=(1, 20),
        when=_kinds("is_topic_model"),
    )
    source: str = option(
        "",
        "Source",
        "An embedding's name on Hugging Face, as owner/name, or at its service. By default one is chosen for the "
        "corpus's language. Admins may give the path of an embedding's folder, or of published word vectors.",
        when=_kinds("takes_embedding", "takes_word_vectors"),
    )
    read: str = option(
        "lead",
        "What the embedding reads",
        choices={
            "lead": "The headline and lead: the first 500 characters",
            "whole": "The whole article. Over ten times as slow, and on news no better",
        },
        when=_kinds("takes_embedding"),
    )
    endpoint: str = _embedding_option(
        "",
        "Embedding service",
        "Admins only. The address of an OpenAI-style API, such as https://api.openai.com/v1. Articles are sent there.",
    )
    key_variable: str = _embedding_option(
        _KEY_VARIABLE,
        "Variable with the service's key",
        f"The name of an environment variable that starts with {_KEY_VARIABLE}, never the key itself.",
    )
    precision: str = _embedding_option(
        "",
        "Precision",
        choices={
            "": "int8 for the default embeddings, and float32 for a named source",
            "int8": "int8: over twice as fast, and nearly the same vectors",
            "float32": "float32: the same vectors as sentence-transformers",
        },
    )
    prompt: str = _embedding_option(
        "", "Prompt", f"Words to put before each text, or {NO_PROMPT}. By default, those that the embedding asks for."
    )
    window: int | None = _embedding_option(
        None,
        "Window",
        "How many tokens the embedding reads at once. By default, as many as it was made for.",
        limits=(16, 512),
    )
    distance: str = advanced_option(
        None,
        "Distance",
        "Topic models take any, and by default Kullback–Leibler. The others take cosine or Euclidean.",
        choices={"": "The kind's usual one"} | DISTANCE_LABELS,
    )
    epsilon: float = advanced_option(
        1e-12,
        "Epsilon",
        "Added to every share before Kullback–Leibler is taken.",
        limits=(0, 0.1),
        when=_kinds("is_topic_model"),
    )
    seed: int = advanced_option(0, "Seed", "The same seed gives the same model.", limits=(0, 2**32 - 1))
    passes: int | None = advanced_option(
        None,
        "Passes",
        "By default they are chosen for the size of the corpus.",
        limits=(1, 1000),
        when=_kinds("takes_passes"),
    )
    preprocessing: Preprocessing = field(default_factory=Preprocessing)

    def __post_init__(self) -> None:
        if self.kind in KINDS and not KINDS[self.kind].topics:
            object.__setattr__(self, "topics", None)
        super().__post_init__()
        kind = KINDS[self.kind]
        object.__setattr__(self, "topics", self.topics or kind.topics)
        object.__setattr__(self, "distance", self.distance or kind.distances[0])
        if self.distance not in kind.distances:
            raise OptionRefusal(
                f"The “{self.distance}” distance does not apply to {kind.label} models. "
                f"Choose one of {', '.join(kind.distances)}.",
                "distance",
            )
        if self.topics * self.runs > MAX_DIMENSIONS:
            raise OptionRefusal(f"Topics times runs can be at most {MAX_DIMENSIONS:,}. Ask for fewer.", "runs")
        self._check_service()

    def _check_service(self) -> None:
        """These refusals quote nothing, in case a key was typed in the wrong place."""
        if not re.fullmatch(rf"{_KEY_VARIABLE}\w{{0,40}}", self.key_variable, re.ASCII):
            raise OptionRefusal(f"Give the name of a variable that starts with {_KEY_VARIABLE}.", "key_variable")
        if not self.endpoint:
            return
        if not re.fullmatch(r"https?://[\w.:\[\]-]{1,200}(/[\w./~:-]{0,200})?", self.endpoint, re.ASCII):
            sentence = "Give the service as an http or https address without a password, key or query."
            raise OptionRefusal(sentence, "endpoint")
        if not self.source:
            raise OptionRefusal("Name the service's model, such as text-embedding-3-small.", "source")
        for name in ("precision", "window"):
            if getattr(self, name):
                raise OptionRefusal(f"A service chooses its own {name}. Leave it out.", name)

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        fields["preprocessing"]["stop_words"] = list(self.preprocessing.stop_words)
        return fields

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Settings":
        return cls(**{**fields, "preprocessing": Preprocessing(**fields.get("preprocessing", {}))})

    @classmethod
    def from_options(cls, values: Mapping[str, Any]) -> "Settings":
        """From options of this class and of `Preprocessing`, side by side as people give them."""
        steps = {name: value for name, value in values.items() if name in Preprocessing.declared()}
        return cls.from_json({name: values[name] for name in values.keys() - steps.keys()} | {"preprocessing": steps})


# A first comparison, by name: the published topic counts, and three rivals of other kinds.
SUGGESTED_CANDIDATES = {
    **{f"lda-{topics}": Settings(topics=topics, runs=5) for topics in (30, 50, 75)},
    "tfidf": Settings(kind="tfidf"),
    "lsa": Settings(kind="lsa"),
    "hybrid": Settings(kind="hybrid"),
}
