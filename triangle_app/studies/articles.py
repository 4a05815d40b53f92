"""Finding the articles that a file of questions or answers names."""

import re

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import corpus_named, current_revisions, withdrawn_revisions
from triangle_app.files.options import shortened


def study_corpus(name: str) -> Corpus:
    """A corpus by name, including the unlisted ones that hold a study's own texts."""
    return Corpus.objects.filter(name=name, listed=False, version__gt=0).first() or corpus_named(name)


class ArticleIndex:
    """The latest revision of each article, withdrawn or not: people may have judged it before it went."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        rows = [
            row
            for revisions in (withdrawn_revisions(corpus), current_revisions(corpus))
            for row in revisions.values_list("article_id", "pk", "digest")
        ]
        self.revisions = {article_id: pk for article_id, pk, _ in rows}
        self.digests = {pk: digest for _, pk, digest in rows}

    def find(self, article_id: str) -> int:
        """Its revision, or 0. In a column with a gap, pandas writes 105 as 105.0."""
        return self.revisions.get(article_id) or self.revisions.get(re.sub(r"^(\d+)\.0+$", r"\1", article_id), 0)

    def revision(self, article_id: str, row: int) -> int:
        if found := self.find(article_id):
            return found
        if not article_id:
            raise Refusal(f"Row {row} lacks an article's id. Fill it in, or remove the row.")
        raise Refusal(
            f"Row {row} names the article “{shortened(article_id)}”, which “{self.corpus.name}” lacks. "
            "Import that article first, or choose the corpus that has it."
        )
