from typing import Any

from django import forms

from evaluation.recommending.rules import MOST_BOOST, NO_RULES, Rules
from triangle_app.corpora.forms import ArticleId
from triangle_app.corpora.search import article_id_for
from triangle_app.options.forms import Lines, Number, OptionsForm
from triangle_app.recommendations import selectors
from triangle_app.recommendations.models import Serving
from triangle_app.serving.promotion import LONGEST_NOTE
from triangle_app.serving.retraining import MOST_DAYS
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import ready_spaces, vector_spaces
from triangle_app.studies.selectors import visible_studies
from triangle_app.web.forms import ByName, EditForm


class CorpusForm(forms.Form):
    """Offers only one corpus's models, and starts on the live one."""

    def __init__(self, serving: Serving, data: Any = None, **options: Any) -> None:
        super().__init__(data, **options)
        for field in self.fields.values():
            if isinstance(field, ByName):
                field.queryset, field.initial = vector_spaces().filter(corpus=serving.pk), serving.live_id


def _model_choice(label: str = "Model") -> ByName:
    return ByName(Space.objects.none(), label=label, empty_label=None)


class TryForm(CorpusForm):
    model = _model_choice()
    article = ArticleId(label="Article id or headline", required=False)
    text = forms.CharField(label="Or a text", required=False, widget=forms.Textarea({"rows": 3, "dir": "auto"}))
    read = Lines(label="Or the ids of what somebody has read", help_text="One a line, oldest first.")


class ExportForm(CorpusForm):
    model = _model_choice()
    n = forms.IntegerField(label="For each article", initial=10, min_value=1, max_value=selectors.MOST_RECOMMENDATIONS)
    use_rules = forms.BooleanField(label="Apply the rules", required=False, initial=True)


class PreviewForm(CorpusForm):
    model = _model_choice()
    article = ArticleId(
        label="Article id or headline", required=False, help_text="Leave it empty for the newest article."
    )


# A list of ids, and the field that adds an article to it by its headline.
_ADDERS = {"pinned_articles": "pin_another", "blocked_articles": "block_another"}


class RulesForm(CorpusForm, EditForm, OptionsForm):
    schemas = (Rules,)
    field_order = [field for name in Rules.declared() for field in (name, _ADDERS.get(name)) if field]

    # Commands and the API take a share.
    recency_boost = Number(
        percent=True,
        label="Recency boost in percent",
        help_text=Rules.declared()["recency_boost"].help,
        required=False,
        min_value=0,
        max_value=round(MOST_BOOST * 100),
    )
    pin_another = ArticleId(label="Pin one by its headline", required=False)
    block_another = ArticleId(label="Block one by its headline", required=False)
    near_duplicate_model = ByName(Space.objects.none(), label="Measured by", required=False, empty_label=None)

    def __init__(self, serving: Serving, data: Any = None) -> None:
        self.serving = serving
        judge = serving.near_duplicate_model or serving.live or vector_spaces().filter(corpus=serving.pk).first()
        super().__init__(serving, data, initial=serving.rules.to_json() | {"near_duplicate_model": judge and judge.pk})

    def edits(self) -> tuple[dict[str, Any], Space | None]:
        """The rules that this person changed, and the model that they chose to judge near-duplicates."""
        changes: dict[str, Any] = {
            name: getattr(NO_RULES, name, None) if value is None else value for name, value in self.changes().items()
        }
        for name, adder in _ADDERS.items():
            if typed := changes.pop(adder, ""):
                listed = changes.get(name, getattr(self.serving.rules, name))
                changes[name] = [*listed, article_id_for(self.serving.corpus, typed)]
        chose_judge = changes.pop("near_duplicate_model", None) or "near_duplicate_distance" in changes
        return changes, self.cleaned_data["near_duplicate_model"] if chose_judge else None


class PinForm(forms.Form):
    story = forms.CharField(widget=forms.HiddenInput)
    link = ArticleId(label="Pin another article", help_text="Its id or headline.")
    unpin = forms.BooleanField(required=False)


class ScheduleForm(forms.Form):
    days = forms.IntegerField(
        label="Retrain every so many days",
        help_text="Empty for never.",
        required=False,
        min_value=1,
        max_value=MOST_DAYS,
    )


class NearDuplicatesForm(forms.Form):
    model = ByName(ready_spaces().filter(corpus__listed=True))
    distance = forms.FloatField(min_value=0)


class PromoteForm(forms.Form):
    model = ByName(ready_spaces(), widget=forms.HiddenInput)
    study = ByName(visible_studies(), label="On the evidence of", required=False, empty_label="No study")
    replacing = forms.IntegerField(required=False, widget=forms.HiddenInput)
    note = forms.CharField(required=False, max_length=LONGEST_NOTE, help_text="Optional. It is kept in the history.")
