"""The least that Django can do for a questionnaire: no middleware, no template, no articles, and the same writes.

With "?assign" an answer also assigns the next question, as in a head-to-head study. Without, it is only stored.
"""

import os
import sys
from contextlib import nullcontext

os.environ["DJANGO_SETTINGS_MODULE"] = "triangle_app.settings"

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import transaction
from django.db.models import F
from django.http import HttpResponse, HttpResponseRedirect
from django.urls import path

settings.MIDDLEWARE = []
settings.ROOT_URLCONF = "benchmarks.bare_questionnaire"
application = get_wsgi_application()

from triangle_app.studies.models import Answer, Assignment, Evaluator, Question  # noqa: E402


def assign(person, position):
    """The least used question of one pair of models, whether or not this person has had its anchor."""
    stock = Question.objects.filter(study=person.study_id, judge_a=0, judge_b=1).select_for_update(
        skip_locked=True, no_key=True
    )
    question = stock.order_by("uses", "number").values_list("pk", flat=True)[0]
    Question.objects.filter(pk=question).update(uses=F("uses") + 1)
    Assignment.objects.filter(evaluator=person, position=position).update(question=question)


def questionnaire(request, token):
    screens = Assignment.objects.filter(evaluator__token=token)
    if "choice" in request.POST:
        screen = screens.select_related("evaluator").get(position=request.POST["position"])
        person = screen.evaluator
        with transaction.atomic() if "assign" in request.GET else nullcontext():
            Answer.objects.create(
                study_id=person.study_id, evaluator=person, question_id=screen.question_id, assignment=screen, choice=1
            )
            if "assign" in request.GET:
                assign(person, screen.position + 1)
        return HttpResponseRedirect(request.path)
    if "start" in request.POST and "assign" in request.GET:
        with transaction.atomic():
            assign(Evaluator.objects.get(token=token), 1)
    position = screens.filter(answer=None).order_by("position").values_list("position", flat=True).first()
    return HttpResponse(f'<input name="position" value="{position}">')


urlpatterns = [path("q/<token>/", questionnaire)]

if __name__ == "__main__":
    from triangle_app.site.server import web_server

    web_server("benchmarks.bare_questionnaire:application", "127.0.0.1", int(sys.argv[1]), processes=2).serve()
