from typing import Any

from django import forms

from evaluation.metrics.judges import METRIC_JUDGES, default_judges
from triangle_app.corpora.models import Corpus
from triangle_app.names import MAX_NAME
from triangle_app.options.forms import OptionsForm
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.studies.building import unused_name
from triangle_app.studies.judging import judges_for_a_copy
from triangle_app.studies.models import Study
from triangle_app.studies.recipe import DEFAULT_QUESTIONS, DESIGNS, HEAD_TO_HEAD, Recipe
from triangle_app.studies.recruiting import CrowdOptions
from triangle_app.studies.wording import PHRASES, default_wording, keys_in_use, wording_of
from triangle_app.web.forms import EditForm

# With more models than this, a form ticks none of them.
MOST_TICKED = 5


def ticks(label: str, **details: Any) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(label=label, widget=forms.CheckboxSelectMultiple, required=False, **details)


def offer(field: Any, names: list[str], *first: tuple[str, str]) -> None:
    field.choices = [*first, *((name, name) for name in names)]


def model_names(corpus: Corpus) -> list[str]:
    """The models that can judge a study of this corpus. Any model can judge a study's own texts."""
    spaces = ready_spaces().filter(corpus=corpus) if corpus.listed else ready_spaces()
    return list(spaces.values_list("name", flat=True))


class JudgesForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME)
    models = ticks("Models to compare")
    metrics = ticks(
        "Text metrics to judge as well", choices=[(name, METRIC_JUDGES[name].label) for name in default_judges()]
    )

    def __init__(self, *args: Any, corpus: Corpus, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.corpus, self.model_names = corpus, model_names(corpus)
        offer(self.fields["models"], self.model_names)
        self.fields["models"].initial = self.model_names if len(self.model_names) <= MOST_TICKED else []

    @property
    def judges(self) -> list[str]:
        return self.cleaned_data["models"] + self.cleaned_data["metrics"]


class StudyForm(JudgesForm, OptionsForm):
    schemas = (Recipe,)
    without = ("draft",)

    file = forms.FileField(
        label="Your own questions",
        required=False,
        help_text="They replace the design. Columns of article ids: anchor, a and b for triplets; a, b and c for three "
        "articles; a and b for odd one out, where they may also be whole texts, such as an article and its rewrite.",
    )
    baseline = forms.ChoiceField(
        label=Recipe.declared()["baseline"].label, help_text=Recipe.declared()["baseline"].help, required=False
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer(self.fields["baseline"], self.model_names, ("", "None of these"))
        # The page always shows which design it will use.
        design: Any = self.fields["design"]
        design.choices, design.help_text = list(DESIGNS.items()), ""
        design.initial = HEAD_TO_HEAD if len(self.model_names) > 1 else Study.Design.GRADED
        self.fields["questions"].widget.attrs["placeholder"] = DEFAULT_QUESTIONS
        self.fields["questions"].help_text = ""

    def recipe(self, *, draft: bool = False) -> Recipe:
        name = self.cleaned_data["name"]
        return Recipe(name=name, corpus=self.corpus.name, models=self.judges, draft=draft, **self.values())

    @property
    def has_folded_errors(self) -> bool:
        return any(name in self.errors for name in ("file", "metrics", *(one.name for one in self.advanced_fields())))


class AnswersFileForm(JudgesForm):
    file = forms.FileField(
        label="File of answers",
        help_text="Choices have the columns evaluator, anchor, a, b and choice. Ratings of pairs have evaluator, a, b "
        "and rating. Articles go by their ids.",
    )
    note = forms.CharField(label="Where the answers came from", required=False, max_length=500, help_text="Optional.")
    field_order = ["name", "file", "note"]


class DraftForm(EditForm, OptionsForm):
    schemas = (Recipe,)
    without = Recipe.declared().keys() - {"evaluators", "questions"}

    name = forms.CharField(max_length=MAX_NAME)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["evaluators"].required = self.fields["questions"].required = True
        self.fields["questions"].help_text = ""


class CopyForm(forms.Form):
    name = forms.CharField(label="Name of the copy", max_length=MAX_NAME)
    models = ticks("Models to compare")
    same_questions = forms.BooleanField(
        label="Ask the same questions again",
        help_text="Otherwise new ones are drawn, which a later model needs to win.",
        required=False,
    )

    def __init__(self, data: Any, *, study: Study, also: list[str]) -> None:
        usual = judges_for_a_copy(study)
        super().__init__(data, initial={"name": unused_name(study.name[: MAX_NAME - 4]), "models": usual + also})
        offer(self.fields["models"], list(dict.fromkeys(usual + model_names(study.corpus))))
        self.fields["models"].required = bool(usual)


class WordingForm(EditForm):
    def __init__(self, data: Any, *, study: Study) -> None:
        super().__init__(data, initial=wording_of(study))
        defaults = default_wording(study)
        for key in keys_in_use(study):
            widget = forms.Textarea({"rows": 5}) if len(defaults[key]) > 80 or key == "thanks" else forms.TextInput()
            widget.attrs["dir"] = "auto"
            self.fields[key] = forms.CharField(label=PHRASES[key][0], required=False, widget=widget)


class CrowdForm(EditForm, OptionsForm):
    schemas = (CrowdOptions,)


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
