from typing import Any

from django import forms

from triangle_app.names import MAX_NAME
from triangle_app.results.models import Tuning
from triangle_app.studies.judges import judge_of
from triangle_app.studies.models import Study


class TuneForm(forms.Form):
    name = forms.CharField(label="Name of the new model", max_length=MAX_NAME)
    method = forms.ChoiceField(
        label="What to learn",
        choices=Tuning.Method.choices,
        initial=Tuning.Method.BLEND,
        widget=forms.RadioSelect,
        help_text="A blend needs the fewest answers. Weights on topics need many, on many different articles.",
    )
    models = forms.MultipleChoiceField(label="Models to learn from", widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        judges = [judge for judge in study.judges.select_related("space") if judge_of(judge).has_vectors]
        names = [judge.name for judge in judges if judge.space and study.pk not in judge.space.learned_from]
        self.fields["models"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        self.initial = {"name": f"{study.name[: MAX_NAME - 6]}-tuned", "models": names}
