"""The actions of `triangle model` that only look."""

from argparse import Namespace
from typing import Any

from triangle_app.corpora.selectors import corpus_named
from triangle_app.management.base import TriangleCommand
from triangle_app.management.output import Output, Table
from triangle_app.names import named
from triangle_app.spaces import freshness, inspecting, presenting
from triangle_app.spaces.selectors import (
    anchor_ids,
    article_of,
    describe,
    main_model,
    parts_of,
    ready_spaces,
    space_named,
    studies_of,
)

_EMPTY_SHOWN = 20


def add_inspection_actions(command: TriangleCommand) -> None:
    command.action("list", list_models, "List the models.").add_argument("--corpus", help="only this corpus's")
    command.action("show", show, "Show how a model was made, and the articles it leaves out.").add_argument("model")
    parser = command.action("topics", topics, "Show the topics of an LDA or LSA model.")
    parser.add_argument("model")
    parser.add_argument("--words", type=int, default=10, help="how many words a topic (default: 10)")
    parser = command.action("article", article, "Show an article's topics, salient words and closest articles.")
    parser.add_argument("model")
    parser.add_argument("article_id")
    parser = command.action("explain", explain, "Say why two articles are close.")
    parser.add_argument("model")
    parser.add_argument("first_id")
    parser.add_argument("second_id")
    parser = command.action("map", corpus_map, "List the regions of the corpus's map; --json adds every place.")
    parser.add_argument("model")
    parser.add_argument("--study", help="count this study's anchors in each region")


def list_models(args: Namespace) -> Output:
    spaces = ready_spaces().filter(corpus=corpus_named(args.corpus)) if args.corpus else ready_spaces()
    models = [describe(space) for space in spaces]
    keys = ("name", "corpus", "kind", "distance", "dimensions", "articles")
    table = Table([key.capitalize() for key in keys], [[model.get(key, "") for key in keys] for model in models])
    return Output({"models": models}, table if models else "There are no models yet. Make one with “model train”.")


def show(args: Namespace) -> Output:
    space = space_named(args.model)
    empty = [title["id"] for title in inspecting.headlines(inspecting.empty_revision_ids(space)).values()]
    data = describe(space) | {"empty_articles": empty}
    rows = [("Corpus", space.corpus.name), *presenting.facts(space), *presenting.provenance(space)]
    if fresh := freshness.unknown_share(space):
        data["unknown_words"] = fresh._asdict() | {"is_stale": fresh.is_stale}
        advice = ". The news has moved on: retrain it" if fresh.is_stale else ""
        rows.append(("Unknown words", f"{fresh.share:.1%} lately, {fresh.at_training:.1%} at training{advice}"))
    if space.is_blend:
        data["parts"] = [
            {"model": part.space.name, "weight": part.weight, "topic_weights": part.topic_weights}
            for part in parts_of(space)
        ]
        rows += [("Part", f"{part['weight']:.4g} × {part['model']}") for part in data["parts"]]
    if empty:
        more = f" and {len(empty) - _EMPTY_SHOWN:,} more (see --json)" if len(empty) > _EMPTY_SHOWN else ""
        rows.append(("Left out", ", ".join(empty[:_EMPTY_SHOWN]) + more))
    return Output(data, Table(["Model", space.name], rows))


def topics(args: Namespace) -> Output:
    space = space_named(args.model)
    found = inspecting.topics(space, args.words)
    if args.json:
        inspecting.add_typical_articles(space, found, 3)
    rows = [
        [topic["index"] + 1, f"{topic['share']:.1%}", f"{topic['coherence']:.2f}", ", ".join(topic["words"])]
        for topic in found
    ]
    return Output({"topics": found}, Table(["Topic", "Share", "Coherence", "Words"], rows))


def article(args: Namespace) -> Output:
    space = space_named(args.model)
    reading = inspecting.read_article(space, article_of(space, args.article_id))
    if not reading["usable"]:
        return Output(reading, "The model has no usable vector for this article, so it is left out.")
    words = dict.fromkeys(word["word"] for word in sorted(reading["salient"], key=lambda word: -word["weight"]))
    closest = [[other["id"], f"{other['distance']:.4f}", other["title"]] for other in reading["closest"]]
    salient = [f"Salient words: {', '.join(words)}"] if words else []
    return Output(reading, *_topic_table(reading), *salient, Table(["Closest", "Distance", "Title"], closest))


def explain(args: Namespace) -> Output:
    space = space_named(args.model)
    found = inspecting.compare(space, article_of(space, args.first_id), article_of(space, args.second_id))
    rank = "" if found["closer_than"] is None else f", closer than {found['closer_than']:.0%} of a random sample"
    lines = [f"Distance {found['distance']:.4f}{rank}.", f"Shared words: {', '.join(found['words']) or 'none'}"]
    if found["related_words"]:
        lines.append(f"Related words: {', '.join(' ~ '.join(pair) for pair in found['related_words'])}")
    if found["passages"]:
        lines += ["Closest sentences:", *(f"  {passage}" for passage in found["passages"])]
    return Output(found, *lines, *_topic_table(found))


def _topic_table(found: dict[str, Any]) -> list[Table]:
    rows = [
        [topic["index"] + 1, topic["label"], f"{topic['share']:.0%}", ", ".join(topic["words"])]
        for topic in found["topics"]
    ]
    return [Table(["Topic", "About", "Share", "Words here"], rows)] if rows else []


def corpus_map(args: Namespace) -> Output:
    from triangle_app.spaces import mapping

    space = main_model(space_named(args.model))
    study = named(studies_of(space), args.study, "study of this corpus") if args.study else None
    layout = mapping.map_of(space)
    anchors = mapping.locate(space, layout, anchor_ids(study) if study else [])

    def places(rows: dict[int, int]) -> list[dict[str, Any]]:
        return [
            {"id": title["id"], "place": layout.places[rows[pk]].tolist(), "region": int(layout.regions[rows[pk]]) + 1}
            for pk, title in inspecting.headlines(rows).items()
        ]

    regions = mapping.summarise(layout, anchors)
    every = {pk: row for row, pk in enumerate(layout.revision_ids.tolist())}
    rows = [[one["number"], f"{one['share']:.0%}", one["anchors"], ", ".join(one["words"])] for one in regions]
    data = {"regions": regions, "articles": places(every), "anchors": places(anchors)}
    return Output(data, Table(["Region", "Share", "Anchors", "Words"], rows))
