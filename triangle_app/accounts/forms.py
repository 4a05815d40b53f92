from django import forms
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm

from triangle_app.accounts.models import Role, User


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
