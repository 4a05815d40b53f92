from django.urls import path

from triangle_app.tokens import views

app_name = "tokens"
urlpatterns = [
    path("serving/tokens/", views.token_list, name="list"),
    path("serving/tokens/<int:pk>/revoke/", views.revoke_token, name="revoke"),
]
