from typing import Any

from django import forms

from evaluation.spaces import KINDS, MAX_RUNS, Preprocessing, Settings
from evaluation.spaces.languages import LANGUAGES
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.names import MAX_NAME
from triangle_app.spaces import job_requests
from triangle_app.spaces.models import BLEND
from triangle_app.spaces.presenting import DISTANCE_LABELS

DISTANCE_CHOICES = [(name, label) for name, label in DISTANCE_LABELS.items() if name != BLEND]
ANY_DIRECTION = {"dir": "auto"}


class CorpusField(forms.ModelChoiceField):
    def __init__(self) -> None:
        super().__init__(visible_corpora(), empty_label=None)

    def label_from_instance(self, obj: Corpus) -> str:
        return f"{obj.name} ({obj.article_count:,} articles)"


class SuggestedForm(forms.Form):
    corpus = CorpusField()


class TrainForm(forms.Form):
    corpus = CorpusField()
    name = forms.CharField(max_length=MAX_NAME, widget=forms.TextInput(ANY_DIRECTION))
    kind = forms.ChoiceField(
        choices=[(name, f"{kind.label}. {kind.description}") for name, kind in KINDS.items()],
        initial="lda",
        widget=forms.RadioSelect,
    )
    topics = forms.CharField(
        label="Topics or dimensions",
        required=False,
        help_text="Several, as in 30,50,75, train a model each. Left empty: "
        + ", ".join(
            f"{kind.topics} for {kind.label}" for name, kind in KINDS.items() if kind.topics and "-" not in name
        )
        + ".",
    )
    runs = forms.IntegerField(
        initial=1,
        required=False,
        min_value=1,
        max_value=MAX_RUNS,
        help_text="Joins several trainings with different seeds. Five make a model that owes much less to luck.",
    )
    embedding = forms.CharField(
        required=False, help_text="Its name on Hugging Face, as owner/name. Left empty, a small English model is used."
    )
    word_vectors = forms.FileField(
        label="Published word vectors",
        required=False,
        help_text="A fastText .vec or .bin file. Without one, word vectors are learnt from the corpus.",
    )
    word_vectors_path = forms.CharField(label="Or their path on the server", required=False)
    distance = forms.ChoiceField(
        choices=[("", "The kind's usual one"), *DISTANCE_CHOICES],
        required=False,
        help_text="Topic models take any, and usually Kullback–Leibler. The others take cosine or Euclidean.",
    )
    seed = forms.IntegerField(initial=0, required=False, help_text="The same seed gives the same model.")
    passes = forms.IntegerField(required=False, help_text="Left empty, it is chosen for the size of the corpus.")
    epsilon = forms.FloatField(
        initial=Settings.epsilon, required=False, help_text="Added to every share before Kullback–Leibler is taken."
    )
    language = forms.ChoiceField(
        choices=[("auto", "Detect it"), *sorted(LANGUAGES.items(), key=lambda pair: (pair[0] == "none", pair[1]))],
        required=False,
    )
    stem = forms.BooleanField(label="Count “vote”, “votes” and “voting” as one word", required=False)
    phrases = forms.BooleanField(label="Count common phrases, such as “prime minister”", required=False)
    stop_words = forms.CharField(
        label="More words to ignore",
        required=False,
        widget=forms.Textarea({"rows": 2} | ANY_DIRECTION),
        help_text="Separated by spaces or commas. The language's own stop words are always ignored.",
    )

    def __init__(self, *args: Any, is_admin: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.is_admin = is_admin
        if is_admin:
            self.fields["embedding"].help_text += " A folder on the server will do too."
        else:
            self.fields["word_vectors_path"].widget = forms.HiddenInput()

    @property
    def upload(self) -> Any:
        return self.cleaned_data["word_vectors"] if self.cleaned_data["kind"] == "fasttext" else None

    def wanted(self) -> job_requests.Wanted:
        """The page hides the fields that a kind has no use for, so what was left in them is ignored."""
        data = self.cleaned_data
        kind = KINDS[data["kind"]]
        source = {"embedding": data["embedding"], "fasttext": data["word_vectors_path"]}.get(data["kind"], "")
        steps = {key: data[key] for key in ("language", "stem", "phrases")}
        settings = {
            "kind": data["kind"],
            "distance": data["distance"],
            "seed": data["seed"],
            "runs": data["runs"] if kind.is_topic_model else None,
            "passes": data["passes"] if kind.takes_passes else None,
            "epsilon": data["epsilon"] if kind.is_topic_model else None,
            "source": job_requests.checked_source(source, data["kind"], may_read_files=self.is_admin),
            "preprocessing": Preprocessing(**steps, stop_words=job_requests.word_list(data["stop_words"])),
        }
        sizes = job_requests.topic_counts(data["topics"]) if kind.topics else []
        return job_requests.one_per_size(data["name"], sizes, settings)


class ImportForm(forms.Form):
    corpus = CorpusField()
    name = forms.CharField(max_length=MAX_NAME, widget=forms.TextInput(ANY_DIRECTION))
    file = forms.FileField(
        help_text="An .npz with the arrays “ids” and “vectors”, or a table with an id column and a column per number."
    )
    distance = forms.ChoiceField(
        choices=DISTANCE_CHOICES,
        initial="cosine",
        help_text="Kullback–Leibler, Jensen–Shannon and Hellinger compare shares, so they take no negative numbers.",
    )
    epsilon = forms.FloatField(initial=Settings.epsilon, required=False, help_text="For Kullback–Leibler only.")
    skip_unknown = forms.BooleanField(label="Skip rows whose id is not in the corpus", required=False)


class PairForm(forms.Form):
    first = forms.CharField(label="An article's id", strip=True)
    second = forms.CharField(label="Another's", strip=True)
