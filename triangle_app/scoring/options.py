"""The options of keyphrase scores and of metric trials. ROUGE's are in ``evaluation.metrics.rouge_settings``."""

from dataclasses import dataclass

from evaluation.metrics.checks import check_language, language_option
from evaluation.metrics.judges import METRIC_JUDGES, contrasting_judges
from evaluation.options import Options, advanced_option, option

_EMBEDDING = "A Hugging Face name or a folder on the server. The default is all-MiniLM-L6-v2, which is for English."
_ANCHORS = {"article": "The article, if the file has it", "reference": "The reference"}
_METRICS = {name: judge.label for name, judge in METRIC_JUDGES.items()}
_USUAL_METRICS = "If none is chosen: {}; for keyphrases, {}.".format(
    *(", ".join(map(_METRICS.__getitem__, contrasting_judges(keyphrases))) for keyphrases in (False, True))
)


@dataclass(frozen=True, kw_only=True)
class KeyphraseOptions(Options):
    language: str = language_option()
    k: int = option(3, "k", "How many references an inexact prediction is compared with.", limits=(1, 2000))
    embedding: str = option("", "Embedding", f"{_EMBEDDING} “none” leaves out the semantic scores.")


@dataclass(frozen=True, kw_only=True)
class Trial(Options):
    name: str
    keyphrases: bool = option(False, "The outputs are ranked keyphrase lists, not summaries")
    anchor: str = option("article", "People compare them with", choices=_ANCHORS)
    evaluators: int = option(10, "Evaluators", "Unless the file already holds judgements.", limits=(1, 10_000))
    questions: int | None = option(None, "Questions for each evaluator", "Usually 16.", limits=(1, 2000))
    rating: str = option("", "Column of ratings", "Only if people have already rated each output.")
    metrics: list[str] = advanced_option((), "Metrics", _USUAL_METRICS, choices=_METRICS)
    every_pair: bool = advanced_option(False, "Use an output in several questions", "Intervals come out too narrow.")
    language: str = language_option()
    stem: bool = advanced_option(False, "ROUGE compares stems", when={"keyphrases": [False]})
    embedding: str = advanced_option("", "Embedding", _EMBEDDING, when={"keyphrases": [True]})
    seed: int = advanced_option(0, "Seed", limits=(0, 2**63 - 1))
    draft: bool = advanced_option(False, "Do not launch the study yet")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_language(self.language)
