"""Deleting corpora, and the revisions that nothing needs any more."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.corpora import hooks
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.versions import DELETED, delete_revisions, drop_abandoned_import, import_turn
from triangle_app.database import bulk_transaction, interactive_transaction
from triangle_app.jobs.commit import committing, running_job
from triangle_app.jobs.models import Job
from triangle_app.jobs.selectors import SILENCE


def dependants(corpus: Corpus) -> list[str]:
    return [name for finder in hooks.dependants for name in finder(corpus)]


def refuse_if_used(corpus: Corpus) -> None:
    if users := dependants(corpus):
        raise Refusal(f"“{corpus.name}” is used by {', '.join(users[:8])}. Delete that first, or keep it.")


def delete_corpus(corpus: Corpus, progress: Progress = quietly) -> None:
    with import_turn(corpus, progress), committing():
        row = Corpus.objects.filter(pk=corpus.pk)
        if row.select_for_update().first():
            refuse_if_used(corpus)
            # Version 0 hides it at once, and its name is free again.
            row.update(version=0, article_count=0, name=f"{DELETED}{corpus.pk}")
            for listener in hooks.on_deleting:
                listener(corpus)
    _finish_deletions()


def tidy() -> None:
    """Finish what killed jobs left undone, and prune the corpora that are due."""
    _finish_deletions()
    for corpus in untidy_corpora():
        drop_abandoned_import(corpus)
        prune(corpus)


def untidy_corpora() -> QuerySet[Corpus]:
    due = Q(prune_at__lte=timezone.now()) | Q(pending_version__isnull=False)
    return Corpus.objects.filter(due | Q(pk__in=_hidden_corpora()))


def prune(corpus: Corpus) -> None:
    """Delete the earlier revisions that nothing refers to, with their vectors.

    Those that the last change replaced stay, since a request that began just before it may be reading them.
    """
    if long_jobs_run():
        return
    with bulk_transaction():
        Corpus.objects.filter(pk=corpus.pk, version=corpus.version).update(prune_at=None)
    earlier = corpus.revisions.filter(removed_in__lt=corpus.version, withdrawn=False)
    for in_use in hooks.revisions_in_use:
        earlier = earlier.exclude(in_use(corpus))
    delete_revisions(earlier)


def long_jobs_run() -> bool:
    """Whether another job, such as a training, may be reading the corpus as it was when that job began."""
    jobs = Job.objects.filter(state=Job.State.RUNNING, quick=False, heartbeat_at__gt=timezone.now() - SILENCE)
    this_job = running_job.get()
    return (jobs if this_job is None else jobs.exclude(pk__in=this_job)).exists()


def _hidden_corpora() -> QuerySet[Corpus]:
    return Corpus.objects.filter(name__startswith=DELETED, spaces=None, studies=None)


def _finish_deletions() -> None:
    for hidden in _hidden_corpora():
        delete_revisions(hidden.revisions.all())
        with interactive_transaction():
            hidden.delete()
