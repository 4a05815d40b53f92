"""Finding the articles that a file of questions or answers names."""

from evaluation.errors import Refusal
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import corpus_named, current_revisions
from triangle_app.files.options import shortened


def study_corpus(name: str) -> Corpus:
    """A corpus by name, including the unlisted ones that hold a study's own texts."""
    return Corpus.objects.filter(name=name, listed=False, version__gt=0).first() or corpus_named(name)


class ArticleIndex:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        rows = list(current_revisions(corpus).values_list("article_id", "pk", "digest"))
        self.revisions = {article_id: pk for article_id, pk, _ in rows}
        self.digests = {pk: digest for _, pk, digest in rows}

    def revision(self, article_id: str, row: int) -> int:
        try:
            return self.revisions[article_id]
        except KeyError:
            if not article_id:
                raise Refusal(f"Row {row} lacks an article's id. Fill it in, or remove the row.") from None
            raise Refusal(
                f"Row {row} names the article “{shortened(article_id)}”, "
                f"which “{self.corpus.name}” lacks or has withdrawn. "
                "Import that article first, or choose the corpus that has it."
            ) from None
