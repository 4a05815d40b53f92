"""Removing one person's part in a study, as data protection may require. Exclusion keeps their answers."""

import re
from collections.abc import Callable

from django.db.models import Q, QuerySet

from triangle_app.database import interactive_transaction, overwrite_log
from triangle_app.jobs.erasing import erase_from_jobs
from triangle_app.jobs.models import Job
from triangle_app.studies.arrival import recount_uses
from triangle_app.studies.models import Evaluator, Study, new_token
from triangle_app.studies.places import add_replacements, questions_of, unused_names
from triangle_app.studies.selectors import visible_studies
from triangle_app.studies.services import changing

# Such as “7” or “rater2”, which name nobody and recur in unrelated files.
_LABEL = re.compile(
    r"(?i)(e|p|r|s|w|rater|evaluator|annotator|participant|subject|worker|user|judge|unnamed)?[ _-]?\d{1,4}"
)
# Called inside the transaction that takes a name out of a study, to drop whatever else has a copy of it.
after_erasing: list[Callable[[Study], object]] = []


def erase_evaluator(evaluator: Evaluator) -> None:
    """Delete them and their answers, free their place, and take their name out of other studies and of jobs."""
    words = [evaluator.email, evaluator.participant_id, evaluator.name]
    with interactive_transaction():
        for other in (others := same_person_elsewhere(evaluator)):
            words += [other.email, other.name]
            _anonymise(other)
        with changing(evaluator.study) as study:
            held = study.evaluators.filter(pk=evaluator.pk, dropped_out_at=None).exists()
            if held and study.state != Study.State.CLOSED:
                add_replacements(study, 1, via_open_link=evaluator.via_open_link)
            questions = questions_of(evaluator)
            evaluator.delete()
            recount_uses(questions)
        for changed in (study, *(other.study for other in others)):
            for listener in after_erasing:
                listener(changed)
    erase_from_jobs(_jobs_about(study), words)
    overwrite_log()


def same_person_elsewhere(evaluator: Evaluator) -> QuerySet[Evaluator]:
    """Their places in other studies of the same articles, which is where copies and re-imported exports are."""
    same = Q(pk=None)
    if evaluator.email:
        same |= Q(email__iexact=evaluator.email)
    if evaluator.participant_id:
        same |= Q(participant_id=evaluator.participant_id)
    if not _LABEL.fullmatch(evaluator.name):
        # Outside a study's own copies, somebody of the same name with another address is somebody else.
        family = Q(study=evaluator.study.first_round) | Q(study__recipe__first_round=evaluator.study.first_round)
        same |= Q(name=evaluator.name) & (Q(email="") | family) if evaluator.email else Q(name=evaluator.name)
    others = visible_studies().filter(corpus=evaluator.study.corpus_id).exclude(pk=evaluator.study_id)
    return Evaluator.objects.filter(same, study__in=others).select_related("study")


def _anonymise(evaluator: Evaluator) -> None:
    """What they answered there stays, under a number: the other study's verdict is not this owner's to change."""
    with changing(evaluator.study) as study:
        blanks = dict.fromkeys(["email", "group", "participant_id"], "")
        blanks["exclusion_reason"] = evaluator.exclusion_reason and "The reason was erased with the person's name."
        evaluator.answers.exclude(note="").update(note="")
        study.evaluators.filter(pk=evaluator.pk).update(
            name=next(unused_names(study)), token=new_token(), invited_at=None, reminded_at=None, **blanks
        )


def _jobs_about(study: Study) -> QuerySet[Job]:
    """The jobs of its corpus's studies and of deleted ones, and the metric trial that made it."""
    elsewhere = set(Study.objects.exclude(corpus=study.corpus_id).values_list("pk", flat=True))
    about = Q(kind__in=["studies.name_evaluators", "studies.send_links"])
    about |= Q(kind="studies.import_file", arguments__corpus=study.corpus.name) | Q(result__study=study.name)
    rows = Job.objects.filter(about).values_list("pk", "arguments")
    return Job.objects.filter(pk__in=[pk for pk, arguments in rows if arguments.get("study") not in elsewhere])
