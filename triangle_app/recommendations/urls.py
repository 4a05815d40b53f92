from django.urls import path

from triangle_app.recommendations import admin_views, views

app_name = "recommendations"
urlpatterns = [
    path("serving/", views.overview, name="list"),
    path("serving/promote/", views.promote, name="promote"),
    path("serving/near-duplicates/", views.near_duplicates, name="near_duplicates"),
    path("serving/exports/<slug:name>/", views.exported, name="exported"),
    path("serving/<int:pk>/", views.corpus, name="corpus"),
    path("serving/<int:pk>/roll-back/", views.roll_back, name="roll_back"),
    path("serving/<int:pk>/stop/", views.stop, name="stop"),
    path("serving/<int:pk>/rules/", views.rules, name="rules"),
    path("serving/<int:pk>/try/", views.try_out, name="try"),
    path("serving/<int:pk>/export/", views.export, name="export"),
    path("serving/tokens/", admin_views.token_list, name="tokens"),
    path("serving/tokens/<int:pk>/revoke/", admin_views.revoke_token, name="revoke_token"),
    path("serving/feeds/", admin_views.feed_list, name="feeds"),
    path("serving/feeds/<int:pk>/poll/", admin_views.poll_feed, name="poll_feed"),
    path("serving/feeds/<int:pk>/remove/", admin_views.remove_feed, name="remove_feed"),
]
