"""Models, highlighted texts and maps in the shape that templates and terminals show them."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

from evaluation.spaces.languages import LANGUAGES
from triangle_app.corpora.models import Revision
from triangle_app.files.values import paragraphs
from triangle_app.spaces.models import Space

if TYPE_CHECKING:
    from triangle_app.spaces.mapping import CorpusMap

_MAP_SIDE = 1000


def facts(space: Space) -> list[tuple[str, str]]:
    """The settings that bear on this kind of model, and what it was made from."""
    record, kind = space.record, space.traits
    settings = record.get("settings", {})
    found = [("Kind", space.kind_label), ("Distance", space.distance_label)]
    if space.distance == "kl":
        found.append(("Epsilon", f"{settings['epsilon']:g}"))
    if space.is_topic_model:
        found += [("Topics", str(settings["topics"])), ("Runs", str(settings["runs"]))]
    if "dimensions" in record:
        found.append(("Dimensions", f"{record['dimensions']:,}"))
    if kind.topics:
        found.append(("Seed", str(settings["seed"])))
    if kind.takes_passes:
        found.append(("Passes", str(settings["passes"] or "Chosen for the corpus")))
    if source := settings.get("source"):
        found.append(("Source", PurePath(source).name if kind.takes_word_vectors else source))
    if kind.takes_embedding:
        found.append(("Embeds", embedded_part(space).capitalize()))
        details = {"Service": "endpoint", "Precision": "precision", "Prompt": "prompt", "Window": "window"}
        found += [(label, str(settings[key])) for label, key in details.items() if settings.get(key)]
    if language := record.get("language"):
        steps = settings["preprocessing"]
        found += [
            ("Language", LANGUAGES[language] + (" (detected)" if steps["language"] == "auto" else "")),
            ("Other languages", ", ".join(LANGUAGES[code] for code in record.get("other_languages", [])) or "None"),
            ("Stemming", "On" if steps["stem"] else "Off"),
            ("Phrases", "On" if steps["phrases"] else "Off"),
            ("Extra stop words", ", ".join(steps["stop_words"]) or "None"),
            ("Vocabulary", f"{record['terms']:,} terms"),
        ]
    if space.tuned_on:
        found.append(("Tuned on", space.tuned_on))
    return found


def embedded_part(space: Space) -> str:
    return "the headline and lead" if space.record["settings"].get("read") == "lead" else "the whole article"


def provenance(space: Space) -> list[tuple[str, str]]:
    record = space.record
    found = [("Made", f"{space.created_at:%Y-%m-%d %H:%M} UTC")]
    if "retrained_from" in record:
        found.append(("Retrained from", record["retrained_from"]))
    if "seconds" in record:
        found.append(("Training took", f"{record['seconds']:,.1f} seconds"))
    if "fingerprint" in record:
        found += [
            ("Made from", f"{record['articles']:,} articles, of corpus version {record['corpus_version']}"),
            ("Corpus fingerprint", record["fingerprint"]),
            ("Libraries", ", ".join(f"{name} {version}" for name, version in record["versions"].items())),
        ]
    return found


class Piece(NamedTuple):
    """A stretch of text. `tone` is None if it is plain, 0 if it is marked, or else its topic's place in a list."""

    text: str
    tone: int | None = None


def highlighted(revision: Revision, salient: Sequence[dict[str, Any]], topics: Sequence[int]) -> list[list[Piece]]:
    """The paragraphs of an article's body, cut at its salient words."""
    from triangle_app.spaces.texts import article_text

    text = article_text(revision.title, revision.text)
    position, marks = len(text) - len(revision.text), iter(salient)
    mark, result = next(marks, None), []
    for paragraph in paragraphs(revision.text):
        position = text.index(paragraph, position)
        end, pieces = position + len(paragraph), []
        while mark and mark["start"] < end:
            if position <= mark["start"] and mark["end"] <= end:
                tone = topics.index(mark["topic"]) + 1 if mark["topic"] in topics else 0
                pieces += [Piece(text[position : mark["start"]]), Piece(text[mark["start"] : mark["end"]], tone)]
                position = mark["end"]
            mark = next(marks, None)
        result.append([*pieces, Piece(text[position:end])])
        position = end
    return result


def drawing(layout: "CorpusMap", anchors: dict[int, int]) -> dict[str, Any]:
    """SVG path data. A region's dots are one path of zero-length lines, a tenth the weight of as many circles."""
    import numpy as np

    spots = np.rint(layout.places * _MAP_SIDE).astype(int)
    regions = []
    for region in range(len(layout.words)):
        own = spots[layout.regions == region]
        x, y = np.median(own, axis=0).astype(int).tolist()
        dots = "".join(f"M{left} {top}h0" for left, top in np.unique(own, axis=0).tolist())
        regions.append({"number": region + 1, "dots": dots, "x": x, "y": y})
    size = 14 if len(anchors) <= 100 else 7
    triangles = "".join(
        f"M{x} {y - size}l{size} {size * 7 // 4}h-{2 * size}z" for x, y in spots[list(anchors.values())].tolist()
    )
    corner, extent = spots.min(axis=0) - 30, np.ptp(spots, axis=0) + 60
    padding = np.maximum(0, np.array([_MAP_SIDE + 60, _MAP_SIDE // 2]) - extent) // 2
    box = " ".join(map(str, [*(corner - padding), *(extent + 2 * padding)]))
    return {"box": box, "regions": regions, "anchors": triangles, "dot": int(np.clip(300 / len(spots) ** 0.5, 4, 16))}
