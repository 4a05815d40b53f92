from django.urls import path

from triangle_app.studies import recruiting_urls
from triangle_app.studies.views import designing, guide, managing

app_name = "studies"
urlpatterns = [
    *recruiting_urls.urlpatterns,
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
