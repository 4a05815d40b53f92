"""The forms about evaluators and what they read."""

from typing import Any

from django import forms

from triangle_app.studies.models import Study
from triangle_app.studies.wording import PHRASES, default_wording, keys_in_use, wording_of
from triangle_app.web.forms import EditForm


class WordingForm(EditForm):
    def __init__(self, data: Any, *, study: Study) -> None:
        super().__init__(data, initial=wording_of(study))
        defaults = default_wording(study)
        for key in keys_in_use(study):
            widget = forms.Textarea({"rows": 5}) if len(defaults[key]) > 80 or key == "thanks" else forms.TextInput()
            widget.attrs["dir"] = "auto"
            self.fields[key] = forms.CharField(label=PHRASES[key][0], required=False, widget=widget)


class CrowdForm(EditForm):
    participant_parameter = forms.CharField(help_text="The part of the address that names the participant.")
    completion_code = forms.CharField(required=False, help_text="Shown once all of a person's answers are stored.")
    completion_url = forms.CharField(
        label="Completion address", required=False, help_text="Where people from the open link go next."
    )


class PersonForm(EditForm):
    name = forms.CharField(max_length=200)
    email = forms.EmailField(label="E-mail address", required=False, max_length=254)
    group = forms.CharField(required=False, max_length=200, help_text="Results are also shown by group.")


class PlacesForm(forms.Form):
    places = forms.IntegerField(min_value=1, initial=5, label="Places to add")
    via_open_link = forms.BooleanField(label="On the open link", required=False)


class PeopleForm(forms.Form):
    people = forms.CharField(
        widget=forms.Textarea({"rows": 4, "dir": "auto"}),
        required=False,
        help_text="One to a line: name, e-mail address, group. Any of the three can be left out.",
    )
    file = forms.FileField(label="Or a file", required=False, help_text="With the columns name, email and group.")

    def clean(self) -> None:
        if bool(self.cleaned_data.get("people")) == bool(self.cleaned_data.get("file")):
            raise forms.ValidationError("Either type the people or choose a file of them.")
