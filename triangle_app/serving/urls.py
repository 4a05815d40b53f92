from django.urls import path

from triangle_app.serving import views

app_name = "serving"
urlpatterns = [
    path("serving/", views.overview, name="list"),
    path("serving/promote/", views.promote, name="promote"),
    path("serving/near-duplicates/", views.near_duplicates, name="near_duplicates"),
    path("serving/exports/<slug:name>/", views.exported, name="exported"),
    path("serving/<int:pk>/", views.corpus, name="corpus"),
    path("serving/<int:pk>/roll-back/", views.roll_back, name="roll_back"),
    path("serving/<int:pk>/stop/", views.stop, name="stop"),
    path("serving/<int:pk>/retrain/", views.retrain, name="retrain"),
    path("serving/<int:pk>/schedule/", views.schedule, name="schedule"),
    path("serving/<int:pk>/rules/", views.rules, name="rules"),
    path("serving/<int:pk>/pin/", views.pin, name="pin"),
    path("serving/<int:pk>/headlines/", views.headlines, name="headlines"),
    path("serving/<int:pk>/try/", views.try_out, name="try"),
    path("serving/<int:pk>/export/", views.export, name="export"),
]
