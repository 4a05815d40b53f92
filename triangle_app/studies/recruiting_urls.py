"""The addresses of evaluators' pages, and of the pages about evaluators."""

from django.urls import path

from triangle_app.studies.views import questionnaire, recruiting

urlpatterns = [
    path("q/<slug:token>/", questionnaire.questionnaire, name="questionnaire"),
    path("join/<slug:token>/", questionnaire.join, name="join"),
    path("studies/<int:pk>/preview/", questionnaire.preview, name="preview"),
    path("studies/<int:pk>/wording/", recruiting.wording, name="wording"),
    path("studies/<int:pk>/answers.csv", recruiting.export, name="export"),
    path("studies/<int:pk>/links/", recruiting.links, name="links"),
    path("studies/<int:pk>/links.csv", recruiting.links_csv, name="links_csv"),
    path("studies/<int:pk>/links/send/", recruiting.send_links, name="send_links"),
    path("studies/evaluators/<int:pk>/", recruiting.evaluator, name="evaluator"),
    path("studies/evaluators/<int:pk>/exclude/", recruiting.exclude, name="exclude"),
    path("studies/evaluators/<int:pk>/drop-out/", recruiting.drop_out, name="drop_out"),
    path("studies/evaluators/<int:pk>/renew/", recruiting.renew_link, name="renew_link"),
    path("studies/evaluators/<int:pk>/data.json", recruiting.evaluator_data, name="evaluator_data"),
    path("studies/evaluators/<int:pk>/erase/", recruiting.erase, name="erase"),
]
