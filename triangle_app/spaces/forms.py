import json
from typing import Any

from django import forms

from evaluation.spaces import KINDS, Preprocessing, Settings
from evaluation.spaces.languages import LANGUAGES
from triangle_app.corpora.forms import ArticleId
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.names import MAX_NAME, count_of
from triangle_app.options.forms import OptionsForm
from triangle_app.spaces import job_requests

_DECLARED = Settings.declared()
ANY_DIRECTION = {"dir": "auto"}


class CorpusField(forms.ModelChoiceField):
    def __init__(self) -> None:
        super().__init__(visible_corpora(), empty_label=None)

    def label_from_instance(self, obj: Corpus) -> str:
        return f"{obj.name} ({count_of(obj.article_count, 'article')})"


class SuggestedForm(forms.Form):
    corpus = CorpusField()


class TrainForm(OptionsForm):
    schemas = (Settings, Preprocessing)

    corpus = CorpusField()
    name = forms.CharField(max_length=MAX_NAME, widget=forms.TextInput(ANY_DIRECTION))
    topics = forms.CharField(label=_DECLARED["topics"].label, help_text=_DECLARED["topics"].help, required=False)
    language = forms.ChoiceField(
        choices=[("auto", "Detect it"), *sorted(LANGUAGES.items(), key=lambda pair: (pair[0] == "none", pair[1]))],
        required=False,
    )
    word_vectors = forms.FileField(
        label="Published word vectors",
        required=False,
        help_text="A fastText, word2vec or GloVe file. Without one, word vectors are learnt from the corpus.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._show_for("takes_word_vectors", "word_vectors")
        self._show_for("counts_words", "stem", "phrases", "stop_words")

    def _show_for(self, trait: str, *names: str) -> None:
        kinds = [name for name, kind in KINDS.items() if getattr(kind, trait)]
        for name in names:
            vars(self.fields[name])["when"] = json.dumps([["kind", kinds, Settings.kind]])

    @property
    def upload(self) -> Any:
        kind = KINDS[self.cleaned_data["kind"] or Settings.kind]
        return self.cleaned_data["word_vectors"] if kind.takes_word_vectors else None

    def wanted(self, *, is_admin: bool) -> job_requests.Wanted:
        values = self.values(Settings) | self.values(Preprocessing)
        return job_requests.wanted_models(self.cleaned_data["name"], values, is_admin=is_admin)


class ModelFileForm(OptionsForm):
    schemas = (job_requests.VectorImport,)

    corpus = CorpusField()
    name = forms.CharField(max_length=MAX_NAME, widget=forms.TextInput(ANY_DIRECTION))
    file = forms.FileField(
        help_text="An .npz with the arrays “ids” and “vectors”, or a table with an id column and a column per number."
    )


class RetrainForm(forms.Form):
    name = forms.CharField(label="The new model's name", max_length=MAX_NAME, widget=forms.TextInput(ANY_DIRECTION))


class PairForm(forms.Form):
    first = ArticleId(label="An article's id or headline")
    second = ArticleId(label="Another's")
