"""Telling the layers below what studies rest on."""

from collections.abc import Iterable

from django.db.models import Q

from triangle_app.corpora import hooks
from triangle_app.corpora.models import Corpus
from triangle_app.names import in_words
from triangle_app.spaces import usage
from triangle_app.spaces.models import Space
from triangle_app.studies.models import Question


@usage.register
def studies_that_judge(space: Space) -> Iterable[usage.Use]:
    return map(usage.Use, in_words("study", space.judges.values_list("study__name", flat=True)))


def revisions_in_questions(corpus: Corpus) -> Q:
    questions = Question.objects.filter(study__corpus=corpus)
    in_use = Q(
        pk__in={text for more in questions.exclude(more=None).values_list("more", flat=True) for text in more or ()}
    )
    for column in ("anchor", "a", "b"):
        in_use |= Q(pk__in=questions.exclude(**{column: None}).values(column))
    return in_use


hooks.revisions_in_use.append(revisions_in_questions)
hooks.dependants.append(lambda corpus: in_words("study", corpus.studies.values_list("name", flat=True)))
