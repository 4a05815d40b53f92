"""The actions of `triangle model` that only look."""

from typing import Any

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.management.output import Output
from triangle_app.management.signatures import WantsJson
from triangle_app.names import first_few
from triangle_app.spaces import freshness, inspecting, mapping, presenting
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import (
    anchor_ids,
    article_of,
    describe,
    main_model,
    parts_of,
    ready_spaces,
)
from triangle_app.studies.models import Study
from triangle_app.tables import Table


class Inspecting:
    def list_(self, *, corpus: Corpus | None = None) -> Output:
        """List the models, or one corpus's."""
        spaces = ready_spaces().filter(corpus=corpus) if corpus else ready_spaces()
        models = [describe(space) for space in spaces]
        keys = ("name", "corpus", "kind", "distance", "dimensions", "articles")
        table = Table([key.capitalize() for key in keys], [[model.get(key, "") for key in keys] for model in models])
        return Output({"models": models}, table if models else "There are no models yet. Make one with “model train”.")

    def show(self, model: Space) -> Output:
        """Show how a model was made, and the articles it leaves out."""
        empty = [title["id"] for title in inspecting.headlines(inspecting.empty_revision_ids(model)).values()]
        data = describe(model) | {"empty_articles": empty}
        rows = [("Corpus", model.corpus.name), *presenting.facts(model), *presenting.provenance(model)]
        if fresh := freshness.unknown_share(model):
            data["unknown_words"] = fresh._asdict() | {"is_stale": fresh.is_stale}
            advice = ". The news has moved on: retrain it" if fresh.is_stale else ""
            rows.append(("Unknown words", f"{fresh.share:.1%} lately, {fresh.at_training:.1%} at training{advice}"))
        if model.is_blend:
            data["parts"] = [
                {"model": part.space.name, "weight": part.weight, "topic_weights": part.topic_weights}
                for part in parts_of(model)
            ]
            rows += [("Part", f"{part['weight']:.4g} × {part['model']}") for part in data["parts"]]
        if empty:
            rows.append(("Left out", first_few(empty, 20)))
        return Output(data, Table(["Model", model.name], rows))

    def topics(self, model: Space, as_json: WantsJson, *, words: int = 10) -> Output:
        """Show the topics of an LDA or LSA model, with ten words each unless told."""
        found = inspecting.topics(model, words)
        if as_json:
            inspecting.add_typical_articles(model, found, 3)
        rows = [
            [topic["index"] + 1, f"{topic['share']:.1%}", f"{topic['coherence']:.2f}", ", ".join(topic["words"])]
            for topic in found
        ]
        return Output({"topics": found}, Table(["Topic", "Share", "Coherence", "Words"], rows))

    def article(self, model: Space, article_id: str) -> Output:
        """Show an article's topics, salient words and closest articles."""
        reading = inspecting.read_article(model, article_of(model, article_id))
        if not reading["usable"]:
            return Output(reading, "The model has no usable vector for this article, so it is left out.")
        words = dict.fromkeys(word["word"] for word in sorted(reading["salient"], key=lambda word: -word["weight"]))
        closest = [[other["id"], f"{other['distance']:.4f}", other["title"]] for other in reading["closest"]]
        salient = [f"Salient words: {', '.join(words)}"] if words else []
        return Output(reading, _topic_table(reading), *salient, Table(["Closest", "Distance", "Title"], closest))

    def explain(self, model: Space, first_id: str, second_id: str) -> Output:
        """Say why two articles are close."""
        found = inspecting.compare(model, article_of(model, first_id), article_of(model, second_id))
        rank = "" if found["closer_than"] is None else f", closer than {found['closer_than']:.0%} of a random sample"
        lines = [f"Distance {found['distance']:.4f}{rank}.", f"Shared words: {', '.join(found['words']) or 'none'}"]
        if found["related_words"]:
            lines.append(f"Related words: {', '.join(' ~ '.join(pair) for pair in found['related_words'])}")
        if found["passages"]:
            lines += ["Closest sentences:", *(f"  {passage}" for passage in found["passages"])]
        return Output(found, *lines, _topic_table(found))

    def map(self, model: Space, *, study: Study | None = None) -> Output:
        """List the regions of the corpus's map, with a study's anchors in each; --json adds every place."""

        space = main_model(model)
        if study and study.corpus_id != space.corpus_id:
            raise Refusal(f"“{study.name}” is not a study of this corpus. Name one of “{space.corpus.name}”.")
        layout = mapping.map_of(space)
        anchors = mapping.locate(space, layout, anchor_ids(study) if study else [])

        def places(rows: dict[int, int]) -> list[dict[str, Any]]:
            return [
                {
                    "id": title["id"],
                    "place": layout.places[rows[pk]].tolist(),
                    "region": int(layout.regions[rows[pk]]) + 1,
                }
                for pk, title in inspecting.headlines(rows).items()
            ]

        regions = mapping.summarise(layout, anchors)
        every = {pk: row for row, pk in enumerate(layout.revision_ids.tolist())}
        rows = [[one["number"], f"{one['share']:.0%}", one["anchors"], ", ".join(one["words"])] for one in regions]
        data = {"regions": regions, "articles": places(every), "anchors": places(anchors)}
        return Output(data, Table(["Region", "Share", "Anchors", "Words"], rows))


def _topic_table(found: dict[str, Any]) -> Table:
    rows = [
        [topic["index"] + 1, topic["label"], f"{topic['share']:.0%}", ", ".join(topic["words"])]
        for topic in found["topics"]
    ]
    return Table(["Topic", "About", "Share", "Words here"], rows)
