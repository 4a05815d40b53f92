from django.urls import path

from triangle_app.corpora import views

app_name = "corpora"
urlpatterns = [
    path("corpora/", views.corpus_list, name="list"),
    path("corpora/upload/", views.upload, name="upload"),
    path("corpora/<int:pk>/", views.corpus_page, name="corpus"),
    path("corpora/<int:pk>/export/", views.export, name="export"),
    path("corpora/<int:pk>/withdrawn/", views.withdrawn_list, name="withdrawn"),
    path("corpora/<int:pk>/delete/", views.delete, name="delete"),
    path("corpora/articles/<int:pk>/", views.article, name="article"),
    path("corpora/articles/<int:pk>/edit/", views.edit, name="edit"),
    path("corpora/articles/<int:pk>/withdraw/", views.withdraw, name="withdraw"),
    path("corpora/articles/<int:pk>/restore/", views.restore, name="restore"),
]
