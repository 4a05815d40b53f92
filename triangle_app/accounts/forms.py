from django import forms
from django.contrib.auth.forms import UserCreationForm

from triangle_app.accounts.models import Role, User


class AccountForm(UserCreationForm):
    class Meta:
        model = User
        fields = ("username", "email")


class InviteForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.RESEARCHER, widget=forms.RadioSelect)
