from django.db.models import Count, QuerySet

from triangle_app.names import named
from triangle_app.studies.models import Assignment, Evaluator, Study

DRAFT_PAGE = 20


def visible_studies() -> QuerySet[Study]:
    return Study.objects.exclude(state=Study.State.BUILDING).order_by("-pk")


def study_named(name: str) -> Study:
    return named(visible_studies(), name, "study")


def awaited_assignments(study: Study) -> QuerySet[Assignment]:
    """The screens that the study still waits for. It does not wait for people who are excluded or dropped out."""
    people = {"evaluator__study": study, "evaluator__excluded_at": None, "evaluator__dropped_out_at": None}
    return Assignment.objects.filter(answer=None, **people)


def is_complete(study: Study) -> bool:
    """Whether a fixed-size study may be read. Ask before loading its answers, so that none is missing from them."""
    if study.state == Study.State.OPEN:
        return not awaited_assignments(study).exists()
    return study.state == Study.State.CLOSED


def evaluator_progress(study: Study) -> list[Evaluator]:
    """Everybody in the study, each with ``assigned`` and ``answered``."""
    assigned = dict(
        Assignment.objects.filter(evaluator__study=study).values_list("evaluator").annotate(Count("pk")).order_by()
    )
    answered = dict(study.answers.values_list("evaluator").annotate(Count("pk")).order_by())
    evaluators = list(study.evaluators.all())
    for evaluator in evaluators:
        evaluator.answered = answered.get(evaluator.pk, 0)
        evaluator.assigned = assigned.get(evaluator.pk) or evaluator.answered
    return evaluators
