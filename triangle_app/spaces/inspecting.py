"""What a model makes of its corpus, of one article and of two, for pages and commands alike."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import compress
from typing import Any

import numpy as np
from django.db.models.functions import Left
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.spaces import inspection
from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions, revision_column
from triangle_app.database import KEYS_PER_QUERY, among, batches
from triangle_app.spaces import vectors
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import main_model, parts_of
from triangle_app.spaces.stored import trained_matrix, trained_model
from triangle_app.spaces.texts import read_texts, text_of

MAX_WORDS = 1000
# Copies and withdrawn articles are dropped after ranking, so a few more are ranked than are shown.
_SPARE = 10
_MOST_PLACED = 5000


def headlines(revision_ids: Iterable[int]) -> dict[int, dict[str, Any]]:
    """Each revision's id and title, by its key and in the order given. An untitled article shows its first words."""
    ids, rows = list(revision_ids), Revision.objects.values_list("pk", "article_id", "title", Left("text", 70))
    found = {
        pk: {"revision": pk, "id": article_id, "title": title or opening + "…"}
        for pk, article_id, title, opening in among(rows, "pk", ids)
    }
    return {pk: found[pk] for pk in ids if pk in found}


def present_revisions(corpus: Corpus, revision_ids: Iterable[int]) -> list[int]:
    """The articles of these revisions as they stand now, in order and once each, unless withdrawn or a copy."""
    ids = list(revision_ids)
    articles = revision_column("article_id", ids)
    current = current_revisions(corpus, by_lookup=True).filter(is_copy=False).values_list("article_id", "pk")
    now = dict(among(current, "article_id", set(articles.values())))
    return list(dict.fromkeys(now[articles[pk]] for pk in ids if articles.get(pk) in now))


def as_it_stands(revision: Revision) -> Revision:
    """The article's present revision, or this one if the article has been withdrawn."""
    return current_revisions(revision.corpus, by_lookup=True).filter(article_id=revision.article_id).first() or revision


def empty_revision_ids(space: Space) -> list[int]:
    """Today's articles that the model has no usable vector for."""
    empty: set[int] = set()
    for part in [] if space.is_lists else parts_of(space):
        matrix = trained_matrix(part.space)
        empty.update(matrix.revision_ids[matrix.empty].tolist())
        empty.update(part.space.placements.filter(empty=True).values_list("revision_id", flat=True))
    # Naming the corpus would make SQLite walk its index instead of using the keys.
    current = Revision.objects.exclude(removed_in__lte=space.corpus.version).values_list("pk", flat=True)
    return sorted(among(current, "pk", empty))


def topics(space: Space, words: int = 10) -> list[dict[str, Any]]:
    """In the order of the vectors' columns."""
    if not 1 <= words <= MAX_WORDS:
        raise Refusal(f"Ask for 1 to {MAX_WORDS:,} words a topic.")
    model = trained_model(space)
    if model is None or not space.has_topics:
        raise Refusal(f"“{space.name}” has no topics: only LDA and LSA models do. Choose one of those.")
    return [asdict(topic) for topic in inspection.topics(model, words)]


def without_embargoed_words(space: Space, some_topics: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The topics without the words that the model met only in articles that are still under embargo."""
    waiting = Revision.objects.filter(corpus=space.corpus_id, published__gt=timezone.now())
    ids, model = np.fromiter(waiting.values_list("pk", flat=True), np.int64), trained_model(space)
    if model is None or not len(ids := ids[trained_matrix(space).rows_of(ids) >= 0]):
        return some_topics
    lexicon = model.lexicon
    met = np.zeros(len(lexicon), np.int64)
    for texts in batches(read_texts(ids.tolist()), KEYS_PER_QUERY):
        met += np.bincount(lexicon.bags(texts).terms, minlength=len(lexicon))
    secret = {lexicon.labels[term] for term in np.flatnonzero(met >= lexicon.frequencies)}
    for topic in some_topics:
        kept = [row for row, word in enumerate(topic["words"]) if word not in secret]
        topic |= {key: [topic[key][row] for row in kept] for key in ("words", "weights")}
    return some_topics


def add_typical_articles(space: Space, some_topics: Sequence[dict[str, Any]], count: int) -> None:
    """Give each topic its "articles": those of the training corpus that have most of it, with how much."""
    matrix, runs = trained_matrix(space), space.record["settings"]["runs"]
    ranked = [
        inspection.typical_articles(matrix.points.vectors, topic["index"], count + _SPARE, matrix.empty)
        for topic in some_topics
    ]
    # An article that was edited since is ranked by its present text.
    ids = _usable(space, present_revisions(space.corpus, matrix.revision_ids[np.concatenate(ranked)].tolist()))
    table, titles = vectors.vectors_of(space, ids), list(headlines(ids).values())
    for topic in some_topics:
        rows = inspection.typical_articles(table, topic["index"], count + _SPARE)
        topic["articles"] = _distinct(
            titles[row] | {"share": float(table[row, topic["index"]]) * runs} for row in rows
        )[:count]


def _usable(space: Space, revision_ids: list[int]) -> list[int]:
    return list(compress(revision_ids, vectors.usable(space, revision_ids)))


def _distinct(articles: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first of each headline: a story that was filed twice says nothing more about a topic."""
    first: dict[str, dict[str, Any]] = {}
    for article in articles:
        first.setdefault(article["title"], article)
    return list(first.values())


def read_article(space: Space, revision: Revision) -> dict[str, Any]:
    """An article's topics, its salient words (as spans of `article_text`) and its closest articles."""
    space = main_model(space)
    if not vectors.usable(space, [revision.pk])[0]:
        return {"usable": False, "topics": [], "salient": [], "closest": []}
    model, text = trained_model(space), text_of(revision)
    return {
        "usable": True,
        "topics": [asdict(topic) for topic in inspection.article_topics(model, text)] if model else [],
        "salient": [asdict(word) for word in inspection.salient_words(model, text)] if model else [],
        "closest": _closest(space, revision),
    }


def _closest(space: Space, revision: Revision, count: int = 6) -> list[dict[str, Any]]:
    """Among the training articles and the latest that were placed, each by its present text."""
    matrix, query = trained_matrix(space), vectors.vectors_of(space, [revision.pk])
    nearby = matrix.revision_ids[matrix.points.nearest(query, count + _SPARE, ~matrix.empty)[0]].tolist()
    latest = space.placements.filter(empty=False, trained_row=None).order_by("-edition")[:_MOST_PLACED]
    if placed := list(latest.values_list("revision", flat=True)):
        points = vectors.part_points(parts_of(space)[0], vectors.vectors_of(space, placed))
        nearby += [placed[row] for row in points.nearest(query, count + _SPARE)[0]]
    ids = _usable(space, [pk for pk in present_revisions(space.corpus, nearby) if pk != revision.pk])
    distances = vectors.geometry(space, [revision.pk, *ids]).between(0, np.arange(1, len(ids) + 1)).tolist()
    titles = headlines(ids)
    return [titles[pk] | {"distance": distance} for distance, pk in sorted(zip(distances, ids, strict=True))[:count]]


def compare(space: Space, first: Revision, second: Revision) -> dict[str, Any]:
    """The distance from the first to the second, what they share, and what part of the corpus lies further off."""
    pair = [first.pk, second.pk]
    for revision, fine in zip((first, second), vectors.usable(space, pair), strict=True):
        if not fine:
            raise Refusal(f"“{space.name}” has no usable vector for “{revision.article_id}”. Choose another article.")
    trained = trained_matrix(main_model(space)).revision_ids
    sample = np.random.default_rng(0).choice(trained, min(len(trained), 1000), replace=False)
    sample = np.array(_usable(space, sorted(set(revision_column("id", sample.tolist())) - set(pair))), np.int64)
    distances = vectors.geometry(space, np.concatenate([pair, sample])).between(0, np.arange(1, len(sample) + 2))
    texts = (text_of(revision) for revision in (first, second))
    closer_than = float((distances[1:] > distances[0]).mean()) if len(sample) else None
    return {"distance": float(distances[0]), "closer_than": closer_than} | asdict(vectors.explain(space, *texts))


def shared_spans(space: Space, revision: Revision, comparison: dict[str, Any]) -> list[dict[str, Any]]:
    """Where the words that a comparison names stand in one of its articles."""
    model = trained_model(main_model(space))
    if model is None or not model.counts_words:
        return []
    topic_of = dict.fromkeys([*comparison["words"], *(word for pair in comparison["related_words"] for word in pair)])
    topic_of |= {word: topic["index"] for topic in comparison["topics"] for word in topic["words"]}
    spans = model.lexicon.spans(inspection.explained_part(text_of(revision)))
    labelled = ((start, end, model.lexicon.labels[term]) for start, end, term in spans)
    return [{"start": start, "end": end, "topic": topic_of[word]} for start, end, word in labelled if word in topic_of]
