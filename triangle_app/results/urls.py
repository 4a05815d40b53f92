from django.urls import path

from triangle_app.results import views

app_name = "results"
urlpatterns = [
    path("studies/<int:pk>/results/", views.dashboard, name="dashboard"),
    path("studies/<int:pk>/results/tune/", views.tune, name="tune"),
    path("studies/<int:pk>/results/report/", views.report, name="report"),
    path("studies/<int:pk>/results/results.json", views.figures, name="figures"),
    path("studies/<int:pk>/results/triplets.npz", views.arrays, name="arrays"),
    path("studies/<int:pk>/results/charts/<slug:name>.<slug:kind>", views.chart, name="chart"),
    path("studies/<int:pk>/questions/", views.questions, name="questions"),
    path("studies/<int:pk>/questions/<int:number>/", views.question, name="question"),
    path("studies/<int:pk>/evaluators/", views.evaluators, name="evaluators"),
]
