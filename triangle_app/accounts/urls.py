from django.contrib.auth import views as auth
from django.urls import path

from triangle_app.accounts import views
from triangle_app.accounts.forms import SignInForm

urlpatterns = [
    path("login/", auth.LoginView.as_view(template_name="accounts/login.html", form_class=SignInForm), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("password/", views.ChangePassword.as_view(), name="password"),
    path("invite/<slug:key>/", views.accept_invitation, name="accept_invitation"),
    path("people/", views.people, name="people"),
    path("people/<int:pk>/", views.change_person, name="change_person"),
    path("people/invitations/<int:pk>/revoke/", views.revoke_invitation, name="revoke_invitation"),
]
