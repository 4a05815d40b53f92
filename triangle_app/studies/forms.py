from typing import Any

from django import forms

from evaluation.metrics.judges import METRIC_JUDGES, default_judges
from triangle_app.corpora.models import Corpus
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.studies.models import Study
from triangle_app.studies.planner import seconds_per_question
from triangle_app.studies.protocols import PROTOCOLS
from triangle_app.studies.recipe import DEFAULT_QUESTIONS, LIMITS, Recipe
from triangle_app.studies.wording import PHRASES, default_wording, keys_in_use, wording_of

DESIGNS = [
    ("", "Contested: mostly questions on which the models differ, one person each. Needs far fewer answers."),
    ("graded", "Graded: everyone gets the same questions, at a range of distances, as in the published study."),
]
RULES = [
    ("fixed", "Fixed size: you see the leader as answers come in, but a winner only at the end."),
    (
        "sequential",
        "Sequential: you may stop as soon as a winner shows. It asks for stronger evidence, to stay honest.",
    ),
]


def _count(name: str, initial: int | None, label: str, help_text: str = "") -> forms.IntegerField:
    low, high = LIMITS[name]
    return forms.IntegerField(
        label=label, help_text=help_text, initial=initial, min_value=low, max_value=high, required=False
    )


def _tick(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


def _ticks(label: str) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(label=label, widget=forms.CheckboxSelectMultiple, required=False)


class JudgesForm(forms.Form):
    name = forms.CharField(max_length=100)
    models = _ticks("Models to compare")
    metrics = _ticks("Text metrics to judge as well")

    def __init__(self, *args: Any, corpus: Corpus, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.corpus = corpus
        names = list(ready_spaces().filter(corpus=corpus).order_by("name").values_list("name", flat=True))
        self.has_models = bool(names)
        self.fields["models"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        self.fields["models"].initial = names if len(names) <= 5 else []
        metrics = [(name, METRIC_JUDGES[name].label) for name in default_judges()]
        self.fields["metrics"].choices = metrics  # type: ignore[attr-defined]

    @property
    def judges(self) -> list[str]:
        return self.cleaned_data["models"] + self.cleaned_data["metrics"]


class StudyForm(JudgesForm):
    protocol = forms.ChoiceField(label="What to ask", initial="triplet", widget=forms.RadioSelect)
    design = forms.ChoiceField(
        label="Which triplets", choices=DESIGNS, initial="", widget=forms.RadioSelect, required=False
    )
    evaluators = _count("evaluators", 10, "Evaluators")
    questions = _count("questions", None, "Questions for each")
    gap = forms.FloatField(label="Gap to find, in points", initial=5, min_value=0.1, max_value=99, required=False)
    rule = forms.ChoiceField(label="When to stop", choices=RULES, initial="fixed", widget=forms.RadioSelect)
    close_when_decided = _tick("Close a sequential study by itself, and tell me")
    open_link = _tick(
        "One open link, not personal ones", "For a crowd. It admits as many people as there are evaluators."
    )
    allow_unsure = _tick("Offer “can't tell”", "Such answers are reported, but not counted.")
    one_at_a_time = _tick("Show the texts one at a time", "So that people compare what they read, not its shape.")
    candidates = _count("candidates", 4, "Articles to rate on each screen", "Besides the two controls.")
    repeats = _count("repeats", 0, "Repeated questions", "It takes 8 to flag somebody as inconsistent.")
    attention_checks = _count("attention_checks", 0, "Attention checks", "One candidate is the anchor's own text.")
    seed = _count("seed", 0, "Seed", "The same seed draws the same study.")
    file = forms.FileField(
        label="Your own questions",
        required=False,
        help_text="Columns of article ids: anchor, a and b for triplets; a, b and c for three articles; a and b for "
        "odd one out, where they may also be whole texts, such as an article and its rewrite.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["questions"].widget.attrs["placeholder"] = DEFAULT_QUESTIONS
        choices = []
        for name, protocol in PROTOCOLS.items():
            seconds = seconds_per_question(self.corpus, Recipe(name="", corpus="", models=[], protocol=name))
            label = Study.Protocol(name).label
            choices.append((name, f"{label}. {protocol.summary} About {5 * round(seconds / 5)} seconds a question."))
        self.fields["protocol"].choices = choices  # type: ignore[attr-defined]

    def recipe(self, *, draft: bool = False) -> Recipe:
        data = {key: value for key, value in self.cleaned_data.items() if value is not None}
        data["gap"] = data.get("gap", 5) / 100
        # The page hides the options of other protocols, so what they still hold must not count.
        hidden = ["one_at_a_time"] if data["protocol"] in (Study.Protocol.TRIPLET, Study.Protocol.RATING) else []
        if data["protocol"] != Study.Protocol.TRIPLET:
            hidden += ["design", "rule", "close_when_decided", "repeats", "attention_checks"]
        if data["protocol"] == Study.Protocol.ODD_ONE_OUT:
            hidden.append("allow_unsure")
        for key in ["models", "metrics", "file", *hidden]:
            data.pop(key, None)
        return Recipe(corpus=self.corpus.name, models=self.judges, draft=draft, **data)


class ImportForm(JudgesForm):
    file = forms.FileField(
        label="File of answers",
        help_text="Choices have the columns evaluator, anchor, a, b and choice. Ratings of pairs have evaluator, a, b "
        "and rating. Articles go by their ids.",
    )
    note = forms.CharField(label="Where the answers came from", required=False, max_length=500, help_text="Optional.")
    field_order = ["name", "file", "note"]


class WordingForm(forms.Form):
    def __init__(self, data: Any, *, study: Study) -> None:
        super().__init__(data, initial=wording_of(study))
        defaults = default_wording(study)
        for key in keys_in_use(study):
            widget = forms.Textarea({"rows": 5}) if len(defaults[key]) > 80 or key == "thanks" else forms.TextInput()
            widget.attrs["dir"] = "auto"
            self.fields[key] = forms.CharField(label=PHRASES[key][0], required=False, widget=widget)


class CrowdForm(forms.Form):
    participant_parameter = forms.CharField(help_text="The part of the address that names the participant.")
    completion_code = forms.CharField(required=False, help_text="Shown once all of a person's answers are stored.")
    completion_url = forms.CharField(label="Completion address", required=False, help_text="Where they go next.")


class PlacesForm(forms.Form):
    places = forms.IntegerField(min_value=1, initial=5, label="Places to add")
    via_open_link = _tick("On the open link")


class PeopleForm(forms.Form):
    people = forms.CharField(
        widget=forms.Textarea({"rows": 4, "dir": "auto"}),
        required=False,
        help_text="One to a line: name, e-mail address, group. Any of the three can be left out.",
    )
    file = forms.FileField(label="Or a file", required=False, help_text="With the columns name, email and group.")


class PersonForm(forms.Form):
    name = forms.CharField(max_length=200)
    email = forms.EmailField(label="E-mail address", required=False, max_length=254)
    group = forms.CharField(required=False, max_length=200, help_text="Results are also shown by group.")


class CopyForm(forms.Form):
    name = forms.CharField(label="Name of the copy", max_length=100)
    same_questions = _tick(
        "Ask the same questions again", "Otherwise new ones are drawn, which a later model needs to win."
    )
