"""Removing a study."""

from datetime import timedelta

from django.utils import timezone

from triangle_app.corpora.models import Corpus
from triangle_app.database import delete_rows, interactive_transaction
from triangle_app.jobs.commit import committing
from triangle_app.studies.models import Assignment, Study, new_token

ABANDONED_AFTER = timedelta(hours=1)


def discard(study: Study) -> None:
    delete_rows(study.answers.all())
    delete_rows(Assignment.objects.filter(evaluator__study=study))
    delete_rows(study.questions.all())
    with interactive_transaction():
        Study.objects.filter(pk=study.pk).delete()


def discard_own_texts(corpus: Corpus) -> None:
    """Remove an unlisted corpus that no study needs any more."""
    from triangle_app.corpora.deletion import delete_corpus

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
    for study in Study.objects.filter(state=Study.State.BUILDING, created_at__lt=timezone.now() - ABANDONED_AFTER):
        discard(study)
        discard_own_texts(study.corpus)
