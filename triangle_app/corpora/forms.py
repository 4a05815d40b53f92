from typing import Any

from django import forms


class ManyFiles(forms.ClearableFileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = ManyFiles

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file, initial) for file in data or [None]]


class UploadForm(forms.Form):
    name = forms.CharField(
        label="Name of the corpus", max_length=100, help_text="An existing name adds to that corpus."
    )
    file = FilesField(
        label="Files",
        help_text="CSV, Excel, JSON, JSON Lines, RSS, Atom, a WordPress export, text, HTML or Word files, or a zip or "
        "gzip of them. Only each article's text is needed; id, title, url, published, category and tags are used too.",
    )


class EditForm(forms.Form):
    title = forms.CharField(required=False, max_length=2000, widget=forms.TextInput({"dir": "auto"}))
    text = forms.CharField(widget=forms.Textarea({"rows": 18, "dir": "auto"}))
    category = forms.CharField(required=False, max_length=200)
