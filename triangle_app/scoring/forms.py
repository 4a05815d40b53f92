import re
from dataclasses import asdict
from typing import Any

from django import forms

from evaluation.errors import Refusal
from evaluation.metrics.judges import METRIC_JUDGES, contrasting_judges
from evaluation.metrics.rouge_settings import DEFAULT_TYPES, HEAVIEST_WEIGHT, RougeSettings
from triangle_app.files.cleaning import clean_text
from triangle_app.names import MAX_NAME
from triangle_app.scoring.items import Item, split_phrases

MOST_PASTED = 150_000
MOST_PASTED_PHRASES = 10_000  # In characters, since the embedding runs while the page waits.
MOST_PASTED_REFERENCES = 50


def _pasted(label: str, help_text: str, max_length: int) -> forms.CharField:
    box = forms.Textarea({"rows": 7, "dir": "auto"})
    too_long = {"max_length": f"This is over {max_length:,} characters. Upload it in a file instead."}
    return forms.CharField(
        label=label, help_text=help_text, required=False, max_length=max_length, widget=box, error_messages=too_long
    )


def _many(column: str) -> forms.FileField:
    explained = f"CSV, Excel or JSON Lines, with the columns {column} and references. Add system to compare systems."
    return forms.FileField(label="Or a file of many", required=False, help_text=explained)


def _language() -> forms.CharField:
    return forms.CharField(initial="en", required=False, max_length=20, help_text="A code such as en, fr, ru or zh.")


def _embedding() -> forms.CharField:
    explained = "A Hugging Face name or a folder on the server. Blank means all-MiniLM-L6-v2, which is for English."
    return forms.CharField(required=False, max_length=300, help_text=explained)


class ScoringForm(forms.Form):
    """Pasted texts or a file. An option left blank takes its default."""

    keyphrases: bool
    text_fields = ("output", "references")

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("file") and any(self.cleaned_data.get(name) for name in self.text_fields):
            raise forms.ValidationError(
                "There is both pasted text and a file. Send the text now, or empty its boxes and choose the file again."
            )
        return self.cleaned_data

    def texts(self) -> list[forms.BoundField]:
        return [self[name] for name in self.text_fields]

    def options(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in (*self.text_fields, "file")]

    def options_need_showing(self) -> bool:
        return self.is_bound and any(field.errors or field.name in self.changed_data for field in self.options())

    def chosen(self) -> dict[str, Any]:
        values = {field.name: self.cleaned_data[field.name] for field in self.options()}
        return {name: value for name, value in values.items() if value not in ("", None)}

    def item(self) -> Item:
        output, references = (clean_text(self.cleaned_data[name]) for name in self.text_fields)
        if not references:
            raise Refusal("There is no reference to score against. Paste one, or choose a file.")
        if self.keyphrases:
            return Item(1, split_phrases(output), split_phrases(references))
        several = [text.strip() for text in re.split(r"^\s*---+[ \t]*$", references, flags=re.M) if text.strip()]
        if len(several) > MOST_PASTED_REFERENCES:
            raise Refusal(f"There are more than {MOST_PASTED_REFERENCES} references. Upload them in a file instead.")
        return Item(1, output, several)


class RougeForm(ScoringForm):
    keyphrases = False

    output = _pasted("Summary", "The text to be scored.", MOST_PASTED)
    references = _pasted("Reference", "To give several, put a line of --- between them.", MOST_PASTED)
    file = _many("candidate")
    types = forms.CharField(
        initial=", ".join(DEFAULT_TYPES),
        required=False,
        max_length=400,
        help_text="Also rouge3, rougeW, rougeS, rougeSU4 and the like.",
    )
    language = _language()
    stem = forms.BooleanField(label="Compare stems, so that “cats” matches “cat”", required=False)
    tokenizer = forms.ChoiceField(
        label="Words",
        initial="unicode",
        required=False,
        choices=[("unicode", "In any script"), ("rouge-score", "Only a to z and digits, as in rouge-score")],
    )
    sentences = forms.ChoiceField(
        label="Sentences, for ROUGE-Lsum",
        initial="auto",
        required=False,
        choices=[("auto", "Line breaks, or else punctuation"), ("newline", "Line breaks only, as in rouge-score")],
    )
    beta = forms.FloatField(initial=1, required=False, help_text="Above 1, F favours recall.")
    weight = forms.FloatField(
        initial=1.2,
        required=False,
        min_value=1,
        max_value=HEAVIEST_WEIGHT,
        help_text="How much ROUGE-W rewards unbroken runs.",
    )

    def chosen(self) -> dict[str, Any]:
        return asdict(RougeSettings(**super().chosen()))


class KeyphraseForm(ScoringForm):
    keyphrases = True

    output = _pasted(
        "Predicted keyphrases", "One a line, best first. A comma is part of its phrase.", MOST_PASTED_PHRASES
    )
    references = _pasted("Reference keyphrases", "One a line.", MOST_PASTED_PHRASES)
    file = _many("predictions")
    language = _language()
    k = forms.IntegerField(
        label="k",
        initial=3,
        required=False,
        min_value=1,
        max_value=2000,
        help_text="How many references an inexact prediction is compared with.",
    )
    embedding = _embedding()


def _usual(keyphrases: bool) -> str:
    return ", ".join(METRIC_JUDGES[name].label for name in contrasting_judges(keyphrases))


class TrialForm(forms.Form):
    name = forms.CharField(label="Name of the study", max_length=MAX_NAME)
    file = forms.FileField(help_text="CSV, Excel or JSON Lines, in one of the layouts described on this page.")
    material = forms.ChoiceField(
        label="The systems wrote",
        initial="summaries",
        widget=forms.RadioSelect,
        choices=[("summaries", "Summaries, to be judged by ROUGE"), ("keyphrases", "Ranked keyphrase lists")],
    )
    anchor = forms.ChoiceField(
        label="People compare them with",
        initial="article",
        widget=forms.RadioSelect,
        choices=[("article", "The article, if the file has it"), ("reference", "The reference")],
    )
    evaluators = forms.IntegerField(initial=10, min_value=1, help_text="Unless the file already holds judgements.")
    questions = forms.IntegerField(label="Questions for each evaluator", initial=16, min_value=1, required=False)
    rating = forms.CharField(
        label="Column of ratings",
        required=False,
        max_length=200,
        help_text="Only if people have already rated each output.",
    )
    metrics = forms.CharField(
        required=False,
        max_length=1000,
        help_text=f"Blank means {_usual(False)}; for keyphrases, {_usual(True)}. "
        "To choose others, type their keys, such as rougeLsum, rouge2-recall or ndcg.",
    )
    language = _language()
    stem = forms.BooleanField(label="ROUGE compares stems", required=False)
    embedding = _embedding()

    def trial(self) -> dict[str, Any]:
        chosen = {name: value for name, value in self.cleaned_data.items() if name != "file" and value != ""}
        chosen["keyphrases"] = chosen.pop("material") == "keyphrases"
        return chosen | {"metrics": self.cleaned_data["metrics"].replace(",", " ").split()}
