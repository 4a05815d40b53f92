"""Writing and removing a study's rows unseen, so that it appears and vanishes in one step."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import count

from django.db import IntegrityError
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.corpora.deletion import delete_corpus
from triangle_app.corpora.models import Corpus
from triangle_app.database import delete_rows, exclusively, insert_rows, interactive_transaction
from triangle_app.jobs.commit import committing
from triangle_app.names import clean_name
from triangle_app.spaces.models import Space
from triangle_app.spaces.services import hold
from triangle_app.studies.models import Assignment, Question, Study, StudyJudge, new_token
from triangle_app.studies.protocols.base import Sheet

COLUMNS = ["number", "anchor", "a", "b", "more", "contested", "is_check", "judge_a", "judge_b"]
# These rows are so narrow that this many are written in under 200 ms.
QUESTIONS_PER_BATCH = 20_000
ABANDONED_AFTER = timedelta(hours=1)


def free_name(name: str) -> str:
    name = clean_name(name, "study")
    if Study.objects.filter(name=name).exists():
        raise Refusal(f"There is already a study named “{name}”. Choose another name.")
    return name


def unused_name(stem: str, table: type[Study | Space] = Study) -> str:
    taken = set(table.objects.filter(name__startswith=stem).values_list("name", flat=True))
    return next(name for number in count(1) if (name := f"{stem} {number}".removesuffix(" 1")) not in taken)


@contextmanager
def building(study: Study, judges: Sequence[StudyJudge], state: Study.State) -> Iterator[None]:
    """Save an unsaved study for the block to fill, and give it its name, judges and state if the block ends well."""
    # No real name holds a slash, so an attempt that is killed leaves the name free.
    name, study.name = study.name, f"/{new_token()}"
    study.created_at = timezone.now()  # Its age tells workers whether it was abandoned.
    with interactive_transaction():
        if not Corpus.objects.select_for_update(no_key=True).filter(pk=study.corpus_id, version__gt=0).first():
            raise Refusal(f"The corpus “{study.corpus.name}” was deleted meanwhile, so no study was made.")
        study.save()
    try:
        with exclusively(f"study-{study.pk}"):
            yield
            study.name, study.state = name, state
            now = timezone.now()
            study.launched_at = None if state == Study.State.DRAFT else now
            study.closed_at = now if state == Study.State.CLOSED else None
            with committing():
                study.save(force_update=True)
                save_judges(study, judges)
    except BaseException as error:
        discard(study)
        if isinstance(error, IntegrityError):
            free_name(name)
            raise Refusal(
                "The corpus changed while the study was being made, so it was not saved. Try again."
            ) from None
        raise


def save_judges(study: Study, judges: Sequence[StudyJudge]) -> None:
    """Call it inside a transaction."""

    hold(*(judge.space for judge in judges if judge.space))
    for judge in judges:
        judge.pk, judge.study = None, study
    StudyJudge.objects.bulk_create(judges)


def write_questions(study: Study, sheet: Sheet, first_number: int = 0) -> list[int]:
    """Store a sheet, and return its questions' primary keys in order."""
    rows = (
        (
            first_number + number,
            *[*texts, None][:3],
            json.dumps(texts[3:]) if texts[3:] else None,
            number in sheet.contested,
            number in sheet.checks,
            *sheet.pairs.get(number, (None, None)),
        )
        for number, texts in enumerate(sheet.texts)
    )
    insert_rows(Question, COLUMNS, rows, QUESTIONS_PER_BATCH, study=study.pk)
    return list(study.questions.filter(number__gte=first_number).order_by("number").values_list("pk", flat=True))


def read_sheet(study: Study) -> Sheet:
    sheet = Sheet([], pool=study.pool)
    rows = study.questions.order_by("number").values_list(*COLUMNS)
    for number, anchor, a, b, more, contested, is_check, judge_a, judge_b in rows:
        if judge_a is not None:
            sheet.pairs[number] = judge_a, judge_b
        sheet.texts.append(Question.join_text_ids(anchor, a, b, more))
        if contested:
            sheet.contested.add(number)
        if is_check:
            sheet.checks.add(number)
    return sheet


def discard(study: Study) -> None:
    delete_rows(study.answers.all())
    delete_rows(Assignment.objects.filter(evaluator__study=study))
    delete_rows(study.questions.all())
    with interactive_transaction():
        Study.objects.filter(pk=study.pk).delete()


def discard_own_texts(corpus: Corpus) -> None:
    """Remove an unlisted corpus that no study needs any more."""

    if not corpus.listed and not corpus.studies.exists():
        delete_corpus(corpus)


def delete_study(study: Study) -> None:
    """It vanishes at once. If this process dies, a worker takes the rest for an abandoned build and clears it."""
    with committing():
        Study.objects.filter(pk=study.pk).update(
            state=Study.State.BUILDING, name=f"/{new_token()}", created_at=timezone.now()
        )
    discard(study)
    discard_own_texts(study.corpus)


def clear_abandoned() -> None:
    """A build that is only slow still holds its lock."""
    old = Study.objects.filter(state=Study.State.BUILDING, created_at__lt=timezone.now() - ABANDONED_AFTER)
    for study in old:
        with suppress(BlockingIOError), exclusively(f"study-{study.pk}", wait=False):
            if old.filter(pk=study.pk).exists():
                discard(study)
                discard_own_texts(study.corpus)
