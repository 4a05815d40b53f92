"""The least that Django can do for a questionnaire: no middleware, no template, no articles, and the same write."""

import os
import sys

os.environ["DJANGO_SETTINGS_MODULE"] = "triangle_app.settings"

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, HttpResponseRedirect
from django.urls import path

settings.MIDDLEWARE = []
settings.ROOT_URLCONF = "benchmarks.bare_questionnaire"
application = get_wsgi_application()

from triangle_app.studies.models import Answer, Assignment  # noqa: E402


def questionnaire(request, token):
    screens = Assignment.objects.filter(evaluator__token=token)
    if "choice" in request.POST:
        screen = screens.select_related("evaluator").get(position=request.POST["position"])
        person = screen.evaluator
        Answer.objects.create(
            study_id=person.study_id, evaluator=person, question_id=screen.question_id, assignment=screen, choice=1
        )
        return HttpResponseRedirect(request.path)
    position = screens.filter(answer=None).order_by("position").values_list("position", flat=True).first()
    return HttpResponse(f'<input name="position" value="{position}">')


urlpatterns = [path("q/<token>/", questionnaire)]

if __name__ == "__main__":
    from triangle_app.site.server import web_server

    web_server("benchmarks.bare_questionnaire:application", "127.0.0.1", int(sys.argv[1]), processes=2).serve()
