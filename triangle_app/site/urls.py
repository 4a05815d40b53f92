from django.urls import path

from triangle_app.site import views

app_name = "site"
urlpatterns = [
    path("demo/", views.demo, name="demo"),
    path("backups/", views.backups, name="backups"),
    path("backups/<int:pk>.zip", views.download_backup, name="download_backup"),
    path("backups/restore/", views.restore, name="restore"),
]
