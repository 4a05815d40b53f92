"""Studies that put text metrics on trial: people choose between two systems' outputs, and every metric predicts."""

import random
from collections import Counter
from dataclasses import replace
from itertools import chain, islice

from evaluation.encoders import DEFAULT_ENCODER
from evaluation.errors import Refusal
from evaluation.metrics.judges import check_judges, contrasting_judges
from triangle_app.accounts.models import User
from triangle_app.files.articles import ArticleRecord
from triangle_app.files.options import Upload
from triangle_app.files.records import Batch
from triangle_app.scoring.items import lookalike_systems, read_rows
from triangle_app.scoring.judgements import PAIR_COLUMNS, Judgements, Pair, ask_about_unread_choices, output_columns
from triangle_app.scoring.options import Trial
from triangle_app.studies.building import free_name
from triangle_app.studies.creation import create_study, own_texts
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


def _recipe(trial: Trial, corpus: str) -> Recipe:
    shared = {name: getattr(trial, name) for name in ("name", "evaluators", "questions", "draft", "seed")}
    own = {"embedding": trial.embedding or DEFAULT_ENCODER} if trial.keyphrases else {"stem": trial.stem}
    material = Study.Material.KEYPHRASES if trial.keyphrases else Study.Material.SUMMARIES
    settings = {"language": trial.language, **own}
    return Recipe(corpus=corpus, models=trial.metrics, material=material, metric_settings=settings, **shared)


def create_trial(trial: Trial, upload: Upload, owner: User | None = None) -> tuple[Study, list[str]]:
    """A closed study if the file holds judgements, and otherwise one for evaluators; and notes on what was left out."""
    trial = checked(trial)
    rng = random.Random(trial.seed)
    found = _read(trial, upload, rng)
    notes = [f"Left out {what}: {count:,}." for what, count in found.left_out.items()]
    notes += lookalike_systems(text.system for text in found.texts.values())
    if not found.pairs:
        raise Refusal(
            f"{upload.name} has no two different outputs, from different systems, for the same document"
            f"{' and rated by the same person' if trial.rating else ''}. Check its document and system columns."
        )
    answered = any(pair.choice for pair in found.pairs)
    pairs = found.pairs if answered else _questions(trial, found.pairs, rng)
    used = {key: found.texts[key] for pair in pairs for key in (pair.anchor, pair.a, pair.b)}
    texts = (
        ArticleRecord(id=key, text=text, category=system, extra={"references": list(references)} if references else {})
        for key, (text, system, references) in used.items()
    )
    with own_texts(trial.name, texts, upload.progress) as corpus:
        if answered:
            numbers, *columns = zip(*pairs, strict=True)
            rows = [Batch(upload.name, numbers, dict(zip(Pair._fields[1:], columns, strict=True)))]
            recipe, provenance = _recipe(trial, corpus.name), _provenance(trial, upload.name, found)
            return import_choices(recipe, rows, provenance=provenance, owner=owner, progress=upload.progress), notes
        recipe = _recipe(replace(trial, questions=min(trial.questions or DEFAULT_QUESTIONS, len(pairs))), corpus.name)
        given = [(pair.number, (pair.anchor, pair.a, pair.b)) for pair in pairs]
        return create_study(recipe, given=given, owner=owner, progress=upload.progress), notes


def _read(trial: Trial, upload: Upload, rng: random.Random) -> Judgements:
    found = Judgements(trial.keyphrases, show_reference=trial.anchor == "reference")
    as_pairs = read_rows(upload, PAIR_COLUMNS, trial.keyphrases)
    sample = list(islice(as_pairs, 200))
    if not {"a", "b"} <= sample[0].values.keys():
        outputs = read_rows(upload, output_columns(trial.keyphrases), trial.keyphrases)
        found.add_outputs(outputs, trial.rating, trial.every_pair, rng)
    elif trial.rating:
        raise Refusal(
            f"{upload.name} has two outputs a row, so it takes a choice column rather than ratings. Leave those out."
        )
    else:
        if "choice" not in upload.options.columns:
            ask_about_unread_choices(sample, upload.name)
        found.add_pairs(chain(sample, as_pairs))
    return found


def _questions(trial: Trial, pairs: list[Pair], rng: random.Random) -> list[Pair]:
    """As many distinct pairs as will be answered, spread over as many documents as possible."""
    distinct = list({(pair.anchor, frozenset((pair.a, pair.b))): pair for pair in pairs}.values())
    rng.shuffle(distinct)
    seen, turns = Counter[str](), {}
    for pair in distinct:
        seen[pair.anchor] += 1
        turns[pair] = seen[pair.anchor]
    # A tenth of the answers go to questions that somebody else also has, which shows how far people agree.
    each = trial.questions or DEFAULT_QUESTIONS
    return sorted(distinct, key=turns.__getitem__)[: max(each, trial.evaluators * each * 10 // 11)]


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
