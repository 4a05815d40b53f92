from django.urls import include, path

from triangle_app.site import views

urlpatterns = [
    path("", include("triangle_app.studies.urls")),  # First, because a crowd asks for its questionnaire.
    path("", views.home, name="home"),
    path("healthz", views.healthz, name="healthz"),
    path("", include("triangle_app.api.urls")),
    path("", include("triangle_app.site.urls")),
    path("", include("triangle_app.accounts.urls")),
    path("", include("triangle_app.jobs.urls")),
    path("", include("triangle_app.corpora.urls")),
    path("", include("triangle_app.spaces.urls")),
    path("", include("triangle_app.lists.urls")),
    path("", include("triangle_app.results.urls")),
    path("", include("triangle_app.serving.urls")),
    path("", include("triangle_app.feeds.urls")),
    path("", include("triangle_app.tokens.urls")),
    path("", include("triangle_app.scoring.urls")),
]

handler400 = "triangle_app.web.errors.bad_request"
handler403 = "triangle_app.web.errors.forbidden"
handler404 = "triangle_app.web.errors.not_found"
handler500 = "triangle_app.web.errors.server_error"
