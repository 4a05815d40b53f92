"""Every article's recommendations, as a file."""

import json
from collections.abc import Iterator
from typing import Any

from evaluation.progress import Progress, quietly
from triangle_app.database import batches
from triangle_app.files.writing import csv_chunks
from triangle_app.recommendations import lookups
from triangle_app.recommendations.recommender import check_count, recommender_for
from triangle_app.spaces.inference import place_new
from triangle_app.spaces.models import Space

CSV_HEADER = ("article", "rank", "recommendation", "distance", "pinned")
_IDS_AT_ONCE = 5000


class Export:
    """Articles that the model cannot place have no entry. `articles` counts those written so far."""

    def __init__(self, space: Space, *, n: int, use_rules: bool = True, progress: Progress = quietly) -> None:
        check_count(n)
        place_new(space, progress)
        self.ranker = recommender_for(space, use_rules=use_rules).ranker
        self.n, self.progress, self.articles = n, progress, 0

    def csv(self) -> Iterator[bytes]:
        rows = (
            (entry["id"], rank, pick["id"], pick["distance"], int(pick["pinned"]))
            for entry in self._entries()
            for rank, pick in enumerate(entry["recommendations"], 1)
        )
        return csv_chunks(CSV_HEADER, rows)

    def jsonl(self) -> Iterator[bytes]:
        return (json.dumps(entry).encode() + b"\n" for entry in self._entries())

    def _entries(self) -> Iterator[dict[str, Any]]:
        total = int(self.ranker.catalogue.present.sum())
        for batch in batches(self.ranker.top_for_every_article(self.n), max(1, _IDS_AT_ONCE // (self.n + 1))):
            self.progress("Ranking every article", self.articles, total)
            cards = lookups.cards(list({key for key, _ in batch} | {pick.key for _, picks in batch for pick in picks}))
            for key, picks in batch:
                found = [
                    {"id": cards[pick.key]["id"], "distance": pick.distance, "pinned": pick.pinned} for pick in picks
                ]
                self.articles += 1
                yield {"id": cards[key]["id"], "recommendations": found}
