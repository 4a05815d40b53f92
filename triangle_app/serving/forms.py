from typing import Any

from django import forms

from evaluation.recommending.rules import MOST_BOOST, NO_RULES
from triangle_app.recommendations import selectors
from triangle_app.recommendations.models import Serving
from triangle_app.serving.promotion import LONGEST_NOTE
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.studies.selectors import visible_studies
from triangle_app.web.forms import ByName


class Lines(forms.CharField):
    """A list with an entry on each line, since ids and tags may hold commas."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, widget=forms.Textarea({"rows": 2, "dir": "auto"}), **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]


class CorpusForm(forms.Form):
    """Offers only one corpus's models, and starts on the live one."""

    def __init__(self, serving: Serving, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        for field in self.fields.values():
            if isinstance(field, ByName):
                field.queryset, field.initial = ready_spaces().filter(corpus=serving.pk), serving.live_id


def _model_choice(label: str = "Model") -> ByName:
    return ByName(Space.objects.none(), label=label, empty_label=None)


class TryForm(CorpusForm):
    model = _model_choice()
    article = forms.CharField(label="Article id", required=False)
    text = forms.CharField(label="Or a text", required=False, widget=forms.Textarea({"rows": 3, "dir": "auto"}))
    read = Lines(label="Or the ids of what somebody has read", help_text="One a line, oldest first.")


class ExportForm(CorpusForm):
    model = _model_choice()
    n = forms.IntegerField(label="For each article", initial=10, min_value=1, max_value=selectors.MOST_RECOMMENDATIONS)
    use_rules = forms.BooleanField(label="Apply the rules", required=False, initial=True)


class PreviewForm(CorpusForm):
    model = _model_choice()
    article = forms.CharField(label="Article id", required=False, help_text="Leave it empty for the newest article.")


class RulesForm(CorpusForm):
    max_age_days = forms.FloatField(
        label="Maximum age in days", required=False, min_value=0, help_text="Also leaves out articles with no date."
    )
    recency_boost = forms.FloatField(
        label="Recency boost in percent",
        required=False,
        min_value=0,
        max_value=round(MOST_BOOST * 100),
        help_text="A brand-new article is ranked as if it were this much nearer.",
    )
    half_life_days = forms.FloatField(label="Days until the boost halves", required=False, min_value=0)
    allowed_categories = Lines(label="Only these categories", help_text="One a line, here and in every list.")
    blocked_categories = Lines(label="Never these categories")
    allowed_tags = Lines(label="Only articles with one of these tags")
    blocked_tags = Lines(label="Never articles with these tags")
    category_cap = forms.IntegerField(label="At most this many from one category", required=False, min_value=1)
    pinned_articles = Lines(label="Pinned article ids", help_text="They come first, whatever their age or category.")
    blocked_articles = Lines(label="Blocked article ids")
    near_duplicate_distance = forms.FloatField(
        label="Near-duplicate distance",
        required=False,
        min_value=0,
        help_text="Leaves out what is this close to the article, or to one higher up the list. "
        "An odd-one-out study finds the distance at which readers start to notice a difference.",
    )
    near_duplicate_model = ByName(Space.objects.none(), label="Measured by", required=False, empty_label=None)

    def __init__(self, serving: Serving, data: Any = None) -> None:
        rules = serving.rules
        shown = rules.to_json() | {"recency_boost": rules.recency_boost * 100 or None}
        initial = {name: f"{value:.15g}" if isinstance(value, float) else value for name, value in shown.items()}
        initial["near_duplicate_model"] = serving.near_duplicate_model_id or serving.live_id
        super().__init__(serving, data, initial=initial)

    def changes(self) -> dict[str, Any]:
        changes = dict(self.cleaned_data)
        del changes["near_duplicate_model"]
        changes["recency_boost"] = (changes["recency_boost"] or 0) / 100
        if changes["half_life_days"] is None:
            changes["half_life_days"] = NO_RULES.half_life_days
        return changes


class NearDuplicatesForm(forms.Form):
    model = ByName(ready_spaces().filter(corpus__listed=True))
    distance = forms.FloatField(min_value=0)


class PromoteForm(forms.Form):
    model = ByName(ready_spaces(), widget=forms.HiddenInput)
    study = ByName(visible_studies(), label="On the evidence of", required=False, empty_label="No study")
    note = forms.CharField(required=False, max_length=LONGEST_NOTE, help_text="Optional. It is kept in the history.")
