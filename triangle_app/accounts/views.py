from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, SetPasswordForm, UserCreationForm
from django.contrib.auth.views import LoginView, PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from triangle_app.accounts import services
from triangle_app.accounts.access import admin_required, signed_in
from triangle_app.accounts.models import Invitation, Role, User
from triangle_app.web.errors import error_page
from triangle_app.web.responses import render_form

CHANGES: dict[str, dict] = {
    "admin": {"role": Role.ADMIN},
    "researcher": {"role": Role.RESEARCHER},
    "suspend": {"is_active": False},
    "restore": {"is_active": True},
}


class AccountForm(UserCreationForm):
    class Meta:
        model = User
        fields = ("username", "email")


class SignInForm(AuthenticationForm):
    def get_invalid_login_error(self) -> forms.ValidationError:
        """Only somebody who knows the password learns of the suspension."""
        suspended = User.objects.filter(username=self.cleaned_data["username"], is_active=False).first()
        if suspended and suspended.check_password(self.cleaned_data["password"]):
            return forms.ValidationError("This account is suspended. Ask an admin to restore it.")
        return super().get_invalid_login_error()


class InviteForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.RESEARCHER, widget=forms.RadioSelect)


class SignIn(LoginView):
    template_name = "accounts/login.html"
    form_class = SignInForm


class ChangePassword(SuccessMessageMixin, PasswordChangeView):
    template_name = "accounts/password.html"
    success_url = "/"
    success_message = "Your password is changed, and your other browsers are signed out."


@login_not_required
@never_cache
def accept_invitation(request: HttpRequest, key: str) -> HttpResponse:
    invitation = services.live_invitation(key)
    if invitation is None:
        return error_page(request, 410, "This link no longer works", services.SPENT)
    data = request.POST or None
    form = SetPasswordForm(invitation.user, data) if invitation.user else AccountForm(data)
    if form.is_valid():
        user = form.save(commit=False)
        services.accept_invitation(invitation, user)
        login(request, user, backend="django.contrib.auth.backends.ModelBackend")
        messages.success(request, "Your new password is set." if invitation.user else "Your account is ready.")
        return redirect("home")
    return render_form(request, "accounts/accept.html", form, invitation=invitation)


@admin_required
@never_cache
def people(request: HttpRequest) -> HttpResponse:
    form = InviteForm(request.POST or None)
    link = services.invite(role=form.cleaned_data["role"], made_by=signed_in(request)) if form.is_valid() else None
    return render_form(
        request,
        "accounts/people.html",
        form,
        link=link,
        people=User.objects.order_by("username"),
        invitations=Invitation.objects.filter(used_at=None, expires_at__gt=timezone.now()).select_related("user"),
    )


@admin_required
@require_POST
def change_person(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    change = request.POST.get("change", "")
    if change == "password":
        link = services.invite(role=person.role, user=person, made_by=signed_in(request))
        return render(request, "accounts/password_link.html", {"person": person, "link": link})
    services.change_person(person, **CHANGES.get(change, {}))
    messages.success(request, f"{person.username} is {person.role if person.is_active else 'suspended'} now.")
    return redirect("home" if person == request.user else "people")


@admin_required
@require_POST
def revoke_invitation(request: HttpRequest, pk: int) -> HttpResponse:
    Invitation.objects.filter(pk=pk, used_at=None).delete()
    if Invitation.objects.filter(pk=pk).exists():
        messages.warning(request, "That link had already been used. Suspend the account if it should not have been.")
    else:
        messages.success(request, "That link no longer works.")
    return redirect("people")
