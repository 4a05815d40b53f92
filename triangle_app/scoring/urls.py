from django.urls import path

from triangle_app.scoring import views

app_name = "scoring"
urlpatterns = [
    path("scoring/", views.summaries, name="summaries"),
    path("scoring/keyphrases/", views.keyphrases, name="keyphrases"),
    path("scoring/judge/", views.new_trial, name="judge"),
    path("scoring/files/", views.report_list, name="reports"),
    path("scoring/files/<int:pk>/", views.report_page, name="report"),
    path("scoring/files/<int:pk>/items/<int:position>/", views.item_page, name="item"),
    path("scoring/files/<int:pk>/scores.csv", views.report_csv, name="csv"),
    path("scoring/files/<int:pk>/scores.json", views.report_json, name="json"),
    path("scoring/files/<int:pk>/delete/", views.delete_report, name="delete"),
]
