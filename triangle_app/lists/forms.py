from typing import Any

from django import forms

from triangle_app.lists.options import ComparisonOptions
from triangle_app.names import MAX_NAME
from triangle_app.options.forms import OptionsForm
from triangle_app.spaces.forms import CorpusField
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import ready_spaces


class ListsForm(forms.Form):
    corpus = CorpusField()
    name = forms.CharField(max_length=MAX_NAME, help_text="Such as “current” or “editors”.")
    file = forms.FileField(
        help_text="CSV, Excel or JSON. Either a link on each row (article, recommended and perhaps rank), "
        "or an article on each row (id, rec_1, rec_2 and so on). Articles go by id or by URL."
    )


class ComparisonForm(OptionsForm):
    schemas = (ComparisonOptions,)
    without = ("against",)

    def __init__(self, data: Any, lists: Space) -> None:
        super().__init__(data)
        names = list(ready_spaces().filter(corpus=lists.corpus_id).exclude(pk=lists.pk).values_list("name", flat=True))
        self.has_models = bool(names)
        self.fields["models"] = forms.MultipleChoiceField(
            label=self.fields["models"].label,
            choices=[(name, name) for name in names],
            initial=names[:10],
            widget=forms.CheckboxSelectMultiple,
        )
