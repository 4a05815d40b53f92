"""Studies that put text metrics on trial: people choose between two systems' outputs, and every metric predicts."""

import random
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from evaluation.encoders import DEFAULT_ENCODER
from evaluation.errors import Refusal
from evaluation.metrics.judges import check_judges, contrasting_judges
from evaluation.progress import Progress, quietly
from triangle_app.accounts.models import User
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.services import store_articles
from triangle_app.files.articles import ArticleRecord
from triangle_app.files.reading import Column, ReadOptions, Record
from triangle_app.files.records import Batch
from triangle_app.scoring.items import lookalike_systems, read_rows
from triangle_app.scoring.judgements import PAIR_COLUMNS, Judgements, Pair, ask_about_unread_choices, output_columns
from triangle_app.scoring.options import Trial
from triangle_app.studies.building import free_name
from triangle_app.studies.creation import create_study
from triangle_app.studies.deletion import discard_own_texts
from triangle_app.studies.importing import import_choices
from triangle_app.studies.models import Study
from triangle_app.studies.recipe import DEFAULT_QUESTIONS, Recipe


def checked(trial: Trial) -> Trial:
    """Refuse what can be refused before the file is read, and settle the defaults."""
    check_judges(trial.metrics, trial.keyphrases)
    metrics = list(trial.metrics or contrasting_judges(trial.keyphrases))
    trial = replace(trial, name=free_name(trial.name), metrics=metrics)
    _recipe(trial, "")
    return trial


def _material(trial: Trial) -> str:
    return Study.Material.KEYPHRASES if trial.keyphrases else Study.Material.SUMMARIES


def _metric_settings(trial: Trial) -> dict[str, Any]:
    own = {"embedding": trial.embedding or DEFAULT_ENCODER} if trial.keyphrases else {"stem": trial.stem}
    return {"language": trial.language, **own}


def _recipe(trial: Trial, corpus: str) -> Recipe:
    shared = {name: getattr(trial, name) for name in ("name", "evaluators", "questions", "draft", "seed")}
    return Recipe(corpus=corpus, models=trial.metrics, material=_material(trial), **shared)


def create_trial(
    trial: Trial,
    path: str | Path,
    *,
    file_name: str,
    options: ReadOptions,
    owner: User | None = None,
    progress: Progress = quietly,
) -> tuple[Study, list[str]]:
    """A closed study if the file holds judgements, and otherwise one for evaluators; and notes on what was left out."""
    trial = checked(trial)
    rng = random.Random(trial.seed)
    found = _read(trial, path, file_name, options, rng, progress)
    notes = [f"Left out: {count:,} {what}." for what, count in found.left_out.items()]
    notes += lookalike_systems(text.system for text in found.texts.values())
    if not found.pairs:
        raise Refusal(
            f"{file_name} has no two different outputs, from different systems, for the same document"
            f"{' and rated by the same person' if trial.rating else ''}. Check its document and system columns."
        )
    answered = any(pair.choice for pair in found.pairs)
    pairs = found.pairs if answered else _questions(trial, found.pairs, rng)
    corpus = _store_texts(trial.name, found, pairs, progress)
    shared: dict[str, Any] = {"metric_settings": _metric_settings(trial), "owner": owner, "progress": progress}
    try:
        if answered:
            numbers, *columns = zip(*pairs, strict=True)
            rows = [Batch(file_name, numbers, dict(zip(Pair._fields[1:], columns, strict=True)))]
            provenance = _provenance(trial, file_name, found)
            return import_choices(
                trial.name, corpus, trial.metrics, rows, material=_material(trial), provenance=provenance, **shared
            ), notes
        each = min(trial.questions or DEFAULT_QUESTIONS, len(pairs))
        recipe = _recipe(replace(trial, questions=each), corpus.name)
        given = [(pair.anchor, pair.a, pair.b) for pair in pairs]
        return create_study(recipe, given=given, row_numbers=[pair.number for pair in pairs], **shared), notes
    except BaseException:
        discard_own_texts(corpus)
        raise


def _read(
    trial: Trial, path: str | Path, name: str, options: ReadOptions, rng: random.Random, progress: Progress
) -> Judgements:
    def records(columns: Sequence[Column]) -> Iterator[Record]:
        known = {column.name for column in columns}
        chosen = replace(options, columns={key: value for key, value in options.columns.items() if key in known})
        return read_rows(path, trial.keyphrases, name=name, columns=columns, options=chosen, progress=progress)

    found = Judgements(trial.keyphrases, show_reference=trial.anchor == "reference")
    as_pairs = records(PAIR_COLUMNS)
    sample = list(islice(as_pairs, 200))
    if not {"a", "b"} <= sample[0].values.keys():
        found.add_outputs(records(output_columns(trial.keyphrases)), trial.rating, trial.every_pair, rng)
    elif trial.rating:
        raise Refusal(
            f"{name} has two outputs a row, so it takes a choice column rather than ratings. Leave those out."
        )
    else:
        if "choice" not in options.columns:
            ask_about_unread_choices(sample, name)
        found.add_pairs(chain(sample, as_pairs))
    return found


def _questions(trial: Trial, pairs: list[Pair], rng: random.Random) -> list[Pair]:
    """As many distinct pairs as will be answered, spread over as many documents as possible."""
    distinct = list({(pair.anchor, frozenset((pair.a, pair.b))): pair for pair in pairs}.values())
    rng.shuffle(distinct)
    seen: dict[str, int] = {}
    turns = {}
    for pair in distinct:
        turns[pair] = seen[pair.anchor] = seen.get(pair.anchor, 0) + 1
    # A tenth of the answers go to questions that somebody else also has, which shows how far people agree.
    wanted = max(
        trial.questions or DEFAULT_QUESTIONS, trial.evaluators * (trial.questions or DEFAULT_QUESTIONS) * 10 // 11
    )
    return sorted(distinct, key=turns.__getitem__)[:wanted]


def _store_texts(study: str, found: Judgements, pairs: list[Pair], progress: Progress) -> Corpus:
    used = {key: found.texts[key] for pair in pairs for key in (pair.anchor, pair.a, pair.b)}
    articles = (
        ArticleRecord(id=key, text=text, category=system, extra={"references": list(references)} if references else {})
        for key, (text, system, references) in used.items()
    )
    # A fresh name, so that neither a corpus of the user's nor one left by a killed attempt is added to.
    return store_articles(
        f"{study[:80]} texts {secrets.token_hex(4)}", articles, listed=False, progress=progress
    ).corpus


def _provenance(trial: Trial, file_name: str, found: Judgements) -> str:
    if not trial.rating:
        unnamed = (
            " It does not say who chose, so the first, second and later choices on a pair are filed under “unnamed 1”, "
            "“unnamed 2” and so on. The intervals cannot allow for personal tastes."
        )
        return f"These choices were imported from {file_name}." + unnamed * bool(found.unnamed_choices)
    derived = (
        f"These choices are derived from the ratings in the column “{trial.rating}” of {file_name}: "
        "of two outputs, the one rated higher counts as chosen. Nobody was asked to compare them."
    )
    reused = " Each rating feeds several choices, so the intervals are too narrow and the p-values too small."
    return derived + reused * trial.every_pair
