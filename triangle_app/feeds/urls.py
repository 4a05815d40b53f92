from django.urls import path

from triangle_app.feeds import views

app_name = "feeds"
urlpatterns = [
    path("serving/feeds/", views.feed_list, name="list"),
    path("serving/feeds/<int:pk>/poll/", views.poll_feed, name="poll"),
    path("serving/feeds/<int:pk>/remove/", views.remove_feed, name="remove"),
]
