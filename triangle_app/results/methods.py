"""How a study was done, in words that fit that study."""

from collections.abc import Iterator
from typing import Any

from triangle_app.studies.models import Study

Document = dict[str, Any]

TASKS: dict[str, str] = {
    Study.Protocol.TRIPLET: "People chose which of two texts is closer to a third, the anchor.",
    Study.Protocol.ODD_ONE_OUT: "People saw three texts, two of them the same, and picked the different one.",
    Study.Protocol.ODD_OF_THREE: "People saw three different articles and picked the one least like the other two.",
    Study.Protocol.RATING: (
        "People rated how close texts are to a reference. Wherever one person rated two candidates differently, "
        "that was taken as a choice of the higher one; nobody was asked those choices."
    ),
}
SOURCES: dict[str, str] = {
    Study.Design.CONTESTED: (
        "Questions were drawn from the whole corpus, mostly from those on which the models differ, "
        "and answers are weighted so that the figures describe all questions."
    ),
    Study.Design.GRADED: "Questions were drawn to cover the corpus, with texts at a range of distances.",
    Study.Design.UPLOADED: "The study's owner supplied the questions, and the figures describe ones like them.",
    Study.Design.IMPORTED: "The answers were collected elsewhere, and describe questions like those asked there.",
}


def design_facts(study: Study, document: Document) -> list[tuple[str, str]]:
    progress = document["progress"]
    facts = {
        "Corpus": study.corpus.name,
        "Protocol": study.get_protocol_display(),
        "Design": study.get_design_display(),
        "Stopping": "Sequential, after reopening" if study.reopened else study.get_rule_display(),
        "Models": ", ".join(model["name"] for model in document["models"]),
        "Questions": f"{progress['questions']:,}, of which {document['questions']:,} have a counted answer",
        "Evaluators": f"{progress['evaluators']:,}, of whom {document['evaluators']:,} count",
        "Contested share": "" if study.contested_share is None else f"{study.contested_share:.1%} of all questions",
        "Launched": f"{study.launched_at:%Y-%m-%d}" if study.launched_at else "",
        "Closed": f"{study.closed_at:%Y-%m-%d}" if study.closed_at else "",
        "Seed": str(study.seed),
    }
    if study.design == Study.Design.IMPORTED:
        facts |= dict.fromkeys(["Stopping", "Launched", "Closed", "Seed"], "")
    return [(name, value) for name, value in facts.items() if value]


def methods_paragraph(study: Study, document: Document) -> str:
    analysis = _discrimination() if study.protocol == Study.Protocol.ODD_ONE_OUT else _comparison(study, document)
    return " ".join([TASKS[study.protocol], SOURCES[study.design], *analysis])


def _discrimination() -> Iterator[str]:
    yield "Each pair, with one answer a person, is tested against guessing (1/3) by the exact one-sided binomial test."
    yield "The upper bound on the share who notice is Clopper and Pearson's, one-sided at 95%."
    yield "A model's threshold is the distance at which a curve fitted to the answers reaches 2/3 correct."


def _comparison(study: Study, document: Document) -> Iterator[str]:
    if study.protocol == Study.Protocol.RATING and study.design != Study.Design.IMPORTED:
        yield "Evaluators were screened on a hidden reference and an unrelated article, after ITU-R BS.1534-3."
    yield "A model's agreement is the share of answers that its distances predict, a tie earning part credit."
    yield "Each person's first answer to a question counts; skips, repeats and attention checks do not."
    yield (
        "Answers that share an anchor or a person are not independent, so chi-squared is divided by a design effect "
        "(Rao and Scott), and intervals are the matching 95% Wilson intervals."
    )
    if len(document["models"]) < 2:
        return
    yield "Each pair of models is compared on the answers where the two differ, with Holm's correction."
    if study.is_sequential:
        yield (
            "Since the results could be read at any time, a winner must beat every rival with an e-value of at least "
            f"{document['e_value_needed'] or 20:,.0f} and a corrected p below 0.01."
        )
    else:
        yield "A winner must beat every rival with a corrected p below 0.05, read once, at the end."
