from django.urls import path

from triangle_app.spaces import views

app_name = "spaces"
urlpatterns = [
    path("models/", views.space_list, name="list"),
    path("models/<int:pk>/", views.space_list, name="space"),
]
