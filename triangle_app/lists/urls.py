from django.urls import path

from triangle_app.lists import views

app_name = "lists"
urlpatterns = [
    path("models/lists/", views.upload, name="upload"),
    path("models/<int:pk>/lists/", views.overview, name="overview"),
]
