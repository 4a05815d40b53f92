"""The pages on which studies are made and managed, below /studies/."""

from django.urls import path

from triangle_app.studies.views import designing, managing

urlpatterns = [
    path("", designing.study_list, name="list"),
    path("new/", designing.new_study, name="new"),
    path("import/", designing.import_study, name="import"),
    path("<int:pk>/", designing.study_home, name="study"),
    path("<int:pk>/draft/", designing.draft, name="draft"),
    path("<int:pk>/draft/<int:number>/replace/", designing.replace_question, name="replace_question"),
    path("<int:pk>/launch/", designing.launch, name="launch"),
    path("<int:pk>/manage/", managing.manage, name="manage"),
    path("<int:pk>/manage/delete/", managing.delete, name="delete"),
    path("<int:pk>/close/", managing.close, name="close"),
    path("<int:pk>/reopen/", managing.reopen, name="reopen"),
    path("<int:pk>/add-model/", managing.add_model, name="add_model"),
]
