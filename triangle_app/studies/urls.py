from django.urls import include, path

from triangle_app.studies.views import managing, questionnaire, recruiting

app_name = "studies"
urlpatterns = [
    path("q/<slug:token>/", questionnaire.questionnaire, name="questionnaire"),
    path("join/<slug:token>/", questionnaire.join, name="join"),
    path("studies/", include("triangle_app.studies.designing_urls")),
    path("studies/<int:pk>/wording/", managing.wording, name="wording"),
    path("studies/<int:pk>/answers.csv", managing.export, name="export"),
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
