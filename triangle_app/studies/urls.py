from django.urls import path

from triangle_app.studies.views import designing, guide, managing, questionnaire, recruiting

app_name = "studies"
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
    path("compare/", guide.articles, name="compare"),
    path("compare/<int:pk>/lists/", guide.lists, name="compare_lists"),
    path("compare/<int:pk>/challengers/", guide.challengers, name="compare_challengers"),
    path("compare/<int:pk>/people/", guide.people, name="compare_people"),
    path("studies/", designing.study_list, name="list"),
    path("studies/new/", designing.new_study, name="new"),
    path("studies/published/", designing.published_study, name="published"),
    path("studies/import/", designing.import_study, name="import"),
    path("studies/<int:pk>/", managing.study_home, name="study"),
    path("studies/<int:pk>/draft/", managing.draft, name="draft"),
    path("studies/<int:pk>/draft/<int:number>/replace/", managing.replace_question, name="replace_question"),
    path("studies/<int:pk>/launch/", managing.launch, name="launch"),
    path("studies/<int:pk>/manage/", managing.manage, name="manage"),
    path("studies/<int:pk>/manage/delete/", managing.delete, name="delete"),
    path("studies/<int:pk>/close/", managing.close, name="close"),
    path("studies/<int:pk>/reopen/", managing.reopen, name="reopen"),
    path("studies/<int:pk>/add-model/", managing.add_model, name="add_model"),
]
