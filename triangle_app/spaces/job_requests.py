"""What people ask for, checked at once and turned into a job, alike for pages and commands."""

import os
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evaluation.errors import OptionRefusal, Refusal
from evaluation.options import Options, option
from evaluation.spaces import KINDS, SUGGESTED_CANDIDATES, Preprocessing, Settings
from evaluation.spaces.settings import DISTANCE_LABELS
from triangle_app.corpora.models import Corpus
from triangle_app.files.options import shortened
from triangle_app.jobs.services import JobRequest
from triangle_app.names import MAX_NAME, clean_name
from triangle_app.spaces.models import Space
from triangle_app.spaces.retraining import obstacle
from triangle_app.spaces.selectors import IMPORT_JOB, RETRAIN_JOB, TRAIN_JOB
from triangle_app.spaces.services import free_names

Wanted = list[tuple[str, Settings]]

_HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class VectorImport(Options):
    distance: str = option(
        "cosine",
        "Distance",
        "Kullback–Leibler, Jensen–Shannon and Hellinger compare shares, so they take no negative numbers.",
        choices=DISTANCE_LABELS,
    )
    epsilon: float = option(Settings.epsilon, "Epsilon", "For Kullback–Leibler only.", limits=(0, 0.1))
    skip_unknown: bool = option(False, "Skip rows whose id is not in the corpus")


def _topic_counts(given: str | int | list[int]) -> list[int]:
    """Read "30,50,75"."""
    text = ",".join(map(str, given)) if isinstance(given, list) else str(given)
    try:
        return [int(part) for part in text.replace(",", " ").split()]
    except ValueError:
        sentence = f"“{shortened(text)}” is not a number of topics. Give one, or several as in 30,50,75."
        raise OptionRefusal(sentence, "topics") from None


def wanted_models(name: str, values: dict[str, Any], *, is_admin: bool) -> Wanted:
    """A model for each number of topics, named NAME-30, NAME-50 and so on if there are several."""
    sizes = _topic_counts(values.get("topics", ""))
    name, usual = clean_name(name, "model"), Settings.from_options(values | {"topics": sizes[0] if sizes else None})
    if usual.endpoint and not is_admin:
        raise OptionRefusal("Only admins can name an embedding service. Ask one to train this model.", "endpoint")
    usual = replace(usual, source=_checked_source(usual, may_read_files=is_admin))
    if len(sizes) < 2:
        return [(name, usual)]
    if not (kind := KINDS[usual.kind]).topics:
        raise OptionRefusal(f"{kind.label} models have no number of topics to vary. Leave the topics out.", "topics")
    return [(f"{name}-{size}", replace(usual, topics=size)) for size in sizes]


def suggested(prefix: str, values: dict[str, Any] | None = None) -> Wanted:
    """A sensible set of candidates, named PREFIX-lda-30 and so on."""
    if (values or {}).keys() - {"seed", *Preprocessing.declared()}:
        raise Refusal("The suggested set has its own kinds and settings. Give it only a seed and preprocessing.")
    shared = Settings.from_options(values or {})
    prefix = clean_name(prefix, "model")[: MAX_NAME - 1 - max(map(len, SUGGESTED_CANDIDATES))]
    return [
        (f"{prefix}-{name}", replace(settings, seed=shared.seed, preprocessing=shared.preprocessing))
        for name, settings in SUGGESTED_CANDIDATES.items()
    ]


def _checked_source(settings: Settings, *, may_read_files: bool) -> str:
    """A name on Hugging Face, or, for those who may read the server's files, a path that any process can follow."""
    if not (source := settings.source):
        return ""
    if not source.isprintable() or len(source) > 250:
        raise OptionRefusal("The source is not a name or a path. Check what was typed.", "source")
    if settings.endpoint:
        return source
    if may_read_files:
        path = Path(os.path.expanduser(source))
        return str(path.resolve()) if os.path.exists(path) else source
    # The loader prefers a folder to a download, and a relative path can look like a name.
    if not KINDS[settings.kind].takes_embedding or not _HUB_NAME.fullmatch(source) or os.path.exists(source):
        raise OptionRefusal(
            "Only admins can use files and folders on the server. Name an embedding on Hugging Face as owner/name, "
            "or upload the word vectors.",
            "source",
        )
    return source


def training_request(corpus: Corpus, wanted: Wanted, upload: str = "", *, suggested: bool = False) -> JobRequest:
    """``upload`` is the storage key of published word vectors."""
    names = free_names([name for name, _ in wanted])
    models = [
        {"name": name, "settings": settings.to_json(), "upload": upload}
        for name, (_, settings) in zip(names, wanted, strict=True)
    ]
    arguments = {"corpus_id": corpus.pk, "models": models, "ticket": secrets.token_hex(8), "suggested": suggested}
    return JobRequest(TRAIN_JOB, f"Train {', '.join(names)}", arguments)


def suggested_names(corpus: Corpus) -> dict[str, str]:
    """The name that each suggested candidate has, or would have, for this corpus."""
    return dict(zip(SUGGESTED_CANDIDATES, (name for name, _ in suggested(corpus.name)), strict=True))


def suggested_request(corpus: Corpus, only: Collection[str] = SUGGESTED_CANDIDATES) -> JobRequest | None:
    """For those of the suggested candidates that the corpus lacks. None if it has them all."""
    lacking = {name for key, name in suggested_names(corpus).items() if key in only}
    lacking -= set(corpus.spaces.values_list("name", flat=True))
    wanted = [model for model in suggested(corpus.name) if model[0] in lacking]
    return training_request(corpus, wanted, suggested=True) if wanted else None


def retraining_request(space: Space, name: str) -> JobRequest:
    if sentence := obstacle(space):
        raise Refusal(sentence)
    (name,) = free_names([name])
    arguments = {"space_id": space.pk, "name": name, "ticket": secrets.token_hex(8)}
    return JobRequest(RETRAIN_JOB, f"Retrain {space.name} as {name}", arguments)


def import_request(corpus: Corpus, name: str, file: dict[str, str], **choices: Any) -> JobRequest:
    """``file`` comes from `save_upload` or `command_file`."""
    (name,) = free_names([name])
    VectorImport(**{key: value for key, value in choices.items() if key in VectorImport.declared()})
    arguments = {"corpus_id": corpus.pk, "name": name, "file": file, "ticket": secrets.token_hex(8)}
    title = f"Import the {'lists' if choices.get('lists') else 'vectors'} of {name}"
    return JobRequest(IMPORT_JOB, title, arguments | choices)
