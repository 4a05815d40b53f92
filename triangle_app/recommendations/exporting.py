"""Every article's recommendations, as a file."""

from collections.abc import Iterator

import orjson

from evaluation.progress import Progress, quietly
from evaluation.recommending.batch import top_for_stories
from evaluation.recommending.listing import Pick
from triangle_app.corpora.selectors import current_revisions
from triangle_app.files.writing import csv_chunks
from triangle_app.recommendations.recommender import check_count, recommender_for
from triangle_app.recommendations.selectors import check_has_vectors
from triangle_app.spaces.inference import place_new
from triangle_app.spaces.models import Space

CSV_HEADER = ("article", "rank", "recommendation", "distance", "pinned")


class Export:
    """An article that is under embargo, or that the model cannot place, has no entry. `articles` counts the others."""

    def __init__(self, space: Space, *, n: int, use_rules: bool = True, progress: Progress = quietly) -> None:
        check_count(n)
        check_has_vectors(space)
        place_new(space, progress)
        recommender = recommender_for(space, use_rules=use_rules)
        self.ranker = recommender.ranker
        self.ids = dict(current_revisions(space.corpus, recommender.version).values_list("pk", "article_id").iterator())
        self.n, self.progress, self.articles = n, progress, 0

    def csv(self) -> Iterator[bytes]:
        rows = (
            (id, rank, self.ids[key], distance, int(pinned))
            for id, picks in self._lists()
            for rank, (key, distance, pinned) in enumerate(picks, 1)
        )
        return csv_chunks(CSV_HEADER, rows)

    def jsonl(self) -> Iterator[bytes]:
        for id, picks in self._lists():
            found = [{"id": self.ids[key], "distance": distance, "pinned": pinned} for key, distance, pinned in picks]
            yield orjson.dumps({"id": id, "recommendations": found}, option=orjson.OPT_APPEND_NEWLINE)

    def _lists(self) -> Iterator[tuple[str, list[Pick]]]:
        keys = self.ranker.stories()
        for key, picks in zip(keys.tolist(), top_for_stories(self.ranker, keys, self.n, self.progress), strict=True):
            self.articles += 1
            yield self.ids[key], picks
