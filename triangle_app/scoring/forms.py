import re
from typing import Any

from django import forms

from evaluation.errors import Refusal
from evaluation.metrics.rouge_settings import DEFAULT_TYPES, RougeSettings
from triangle_app.files.values import clean_text
from triangle_app.names import MAX_NAME
from triangle_app.options.forms import OptionsForm
from triangle_app.scoring.items import Item, split_phrases
from triangle_app.scoring.options import KeyphraseOptions, Trial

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


class ScoringForm(OptionsForm):
    """Pasted texts or a file. An option left blank takes its default."""

    keyphrases: bool
    text_fields = ("output", "references")

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("file") and any(self.cleaned_data.get(name) for name in self.text_fields):
            raise forms.ValidationError(
                "There is both pasted text and a file. Send the text now, or empty its boxes and choose the file again."
            )
        return super().clean()

    def texts(self) -> list[forms.BoundField]:
        return [self[name] for name in self.text_fields]

    def option_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.options]

    def options_need_showing(self) -> bool:
        return self.is_bound and any(field.errors or field.name in self.changed_data for field in self.option_fields())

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
    schemas = (RougeSettings,)

    output = _pasted("Summary", "The text to be scored.", MOST_PASTED)
    references = _pasted("Reference", "To give several, put a line of --- between them.", MOST_PASTED)
    file = _many("candidate")
    types = forms.CharField(
        initial=", ".join(DEFAULT_TYPES), required=False, help_text=RougeSettings.declared()["types"].help
    )


class KeyphraseForm(ScoringForm):
    keyphrases = True
    schemas = (KeyphraseOptions,)

    output = _pasted(
        "Predicted keyphrases", "One a line, best first. A comma is part of its phrase.", MOST_PASTED_PHRASES
    )
    references = _pasted("Reference keyphrases", "One a line.", MOST_PASTED_PHRASES)
    file = _many("predictions")


class TrialForm(OptionsForm):
    schemas = (Trial,)

    name = forms.CharField(label="Name of the study", max_length=MAX_NAME)
    file = forms.FileField(help_text="CSV, Excel or JSON Lines, in one of the layouts described on this page.")
