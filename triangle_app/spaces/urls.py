from django.urls import path

from triangle_app.spaces import inspection_views, views

app_name = "spaces"
urlpatterns = [
    path("models/", views.space_list, name="list"),
    path("models/train/", views.train, name="train"),
    path("models/import/", views.import_vectors, name="import"),
    path("models/<int:pk>/", views.overview, name="space"),
    path("models/<int:pk>/vectors.npz", views.export, {"as_csv": False}, name="export"),
    path("models/<int:pk>/vectors.csv", views.export, {"as_csv": True}, name="export_csv"),
    path("models/<int:pk>/retrain/", views.retrain, name="retrain"),
    path("models/<int:pk>/headlines/", inspection_views.headlines, name="headlines"),
    path("models/<int:pk>/delete/", views.delete, name="delete"),
    path("models/<int:pk>/topics/", inspection_views.topics, name="topics"),
    path("models/<int:pk>/topics/<int:number>/", inspection_views.topic, name="topic"),
    path("models/<int:pk>/why/", inspection_views.why, name="why"),
    path("models/<int:pk>/map/", inspection_views.corpus_map, name="map"),
    path("models/articles/<int:pk>/", inspection_views.article, name="article"),
]
