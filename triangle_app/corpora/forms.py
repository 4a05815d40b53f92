from typing import Any

from django import forms
from django.conf import settings

from triangle_app.files.limits import MAX_CELL_CHARACTERS
from triangle_app.files.values import clean_text
from triangle_app.web.forms import EditForm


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
        help_text="CSV, Excel, JSON or Parquet; a feed; an export from WordPress, Ghost, Nexis, Factiva or ProQuest; "
        "ninjs or NewsML; text, Markdown, HTML, RTF or Word files; or a zip or tar of them. Only each article's text "
        "is needed; id, title, url, published, category, tags, summary, image and language are used too.",
    )


class ArticleForm(EditForm):
    title = forms.CharField(required=False, max_length=2000, widget=forms.TextInput({"dir": "auto"}))
    text = forms.CharField(max_length=MAX_CELL_CHARACTERS, widget=forms.Textarea({"rows": 18, "dir": "auto"}))
    published = forms.DateTimeField(
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local", "step": 1}, format="%Y-%m-%dT%H:%M:%S"),
        help_text=f"In {settings.TIME_ZONE} time. Until then the article is under embargo.",
    )
    url = forms.CharField(label="URL", required=False, max_length=2000)
    category = forms.CharField(required=False, max_length=200, widget=forms.TextInput({"dir": "auto"}))
    tags = forms.CharField(required=False, help_text="One a line.", widget=forms.Textarea({"rows": 3, "dir": "auto"}))
    summary = forms.CharField(required=False, max_length=2000, widget=forms.Textarea({"rows": 3, "dir": "auto"}))
    image = forms.CharField(label="URL of its image", required=False, max_length=2000)
    language = forms.CharField(required=False, max_length=200, help_text="Such as en or cy. Detected if left empty.")

    def changes(self) -> dict[str, Any]:
        """Cleaned as a file's fields are. A field that the request does not have is not changed."""
        changes = {name: value for name, value in super().changes().items() if name in self.data}
        changes |= {name: clean_text(value) for name, value in changes.items() if isinstance(value, str)}
        if "tags" in changes:
            changes["tags"] = list(dict.fromkeys(filter(None, map(str.strip, changes["tags"].splitlines()))))
        return changes


class ArticleId(forms.CharField):
    """It suggests articles whose headlines hold what is typed."""

    def __init__(self, **options: Any) -> None:
        suggest = {"hx-get": "../headlines/", "hx-trigger": "input changed delay:250ms", "hx-target": "#headlines"}
        attributes = {"list": "headlines", "autocomplete": "off", "dir": "auto", **suggest}
        super().__init__(widget=forms.TextInput(attributes), **options)
