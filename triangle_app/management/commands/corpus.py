from argparse import ArgumentParser
from pathlib import Path
from typing import Annotated

from evaluation.errors import Refusal
from triangle_app.corpora import search_index
from triangle_app.corpora.deletion import refuse_if_used
from triangle_app.corpora.exporting import export_chunks
from triangle_app.corpora.merging import OnConflict
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.search import search
from triangle_app.corpora.selectors import visible_corpora, withdrawn_revisions
from triangle_app.corpora.services import restore_articles, withdraw_articles
from triangle_app.corpora.tasks import DECISIONS
from triangle_app.files.article_columns import ARTICLE_COLUMNS
from triangle_app.files.records import Remark
from triangle_app.files.writing import write_chunks
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output, terminal_progress
from triangle_app.management.signatures import ArgumentGroup, HowMany, reading
from triangle_app.names import count_of
from triangle_app.storage import command_file
from triangle_app.tables import Table

REMARKS_SHOWN = 20


def _add_decisions(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("where a file changes known articles").add_mutually_exclusive_group()
    for decision, (label, effect, flag) in DECISIONS.items():
        group.add_argument(flag, dest="decision", action="store_const", const=decision, help=f"{label}. {effect}")


class Command(TriangleCommand):
    help = "Import, search and export articles."

    def import_(
        self,
        corpus: str,
        files: list[str],
        on_conflict: Annotated[str, ArgumentGroup(_add_decisions, lambda args: args.decision or OnConflict.ASK)],
        options: Annotated[dict, reading(*ARTICLE_COLUMNS)],
    ) -> Output:
        """Add the articles of files or folders, all or none."""
        given = list(map(command_file, files))
        arguments = {"corpus": corpus, "files": given, "on_conflict": on_conflict, "options": options}
        result = run_task("corpora.import_files", f"Import articles into “{corpus}”", arguments)
        remarks = [f"Skipped {Remark(**row)}." for row in result["skipped_rows"]]
        remarks += [f"{Remark(**row)}." for row in result["warnings"]]
        if len(remarks) > REMARKS_SHOWN:
            remarks[REMARKS_SHOWN:] = ["Add --json to see the rest."]
        data = {key: value for key, value in result.items() if key not in ("url", "template")}
        return Output(data, *result["notes"], *remarks, result["message"])

    def list_(self) -> Output:
        """List the corpora."""
        rows = list(visible_corpora().values_list("name", "article_count"))
        corpora = [{"name": name, "articles": count} for name, count in rows]
        return Output({"corpora": corpora}, Table(["Corpus", "Articles"], rows))

    def search(self, corpus: Corpus, words: str = "", *, category: str = "", n: HowMany = 25) -> Output:
        """Find the articles that hold some words."""
        if words:
            with terminal_progress() as progress:
                search_index.fill(corpus, progress=progress)
        only = {"category": category} if category else {}
        found = search(corpus, words, start=0, limit=max(0, n), **only)
        return _listed([(article.article_id, article.title) for article in found.articles], found.count, str(found))

    def export(self, corpus: Corpus, out: Path) -> Output:
        """Write the articles as JSON Lines, or as CSV if OUT ends in .csv."""
        write_chunks(out, export_chunks(corpus, as_csv=out.suffix.lower() == ".csv"))
        count = corpus.article_count
        return Output({"articles": count}, f"Wrote {count_of(count, 'article')} to {out}.")

    def withdraw(self, corpus: Corpus, article_id: list[str]) -> Output:
        """Take articles out. Studies keep the texts that they showed."""
        count = withdraw_articles(corpus, article_id)
        return Output({"withdrawn": count}, f"Withdrew {count_of(count, 'article')}.")

    def restore(self, corpus: Corpus, article_id: list[str]) -> Output:
        """Bring withdrawn articles back."""
        count = restore_articles(corpus, article_id)
        return Output({"restored": count}, f"Restored {count_of(count, 'article')}.")

    def withdrawn(self, corpus: Corpus) -> Output:
        """List the withdrawn articles."""
        rows = list(withdrawn_revisions(corpus).order_by("pk").values_list("article_id", "title"))
        return _listed(rows, len(rows), f"{count_of(len(rows), 'article')} withdrawn.")

    def delete(self, corpus: Corpus, *, yes: bool = False) -> Output:
        """Delete a corpus that no model or study rests on."""
        refuse_if_used(corpus)
        if not yes:
            articles = count_of(corpus.article_count, "article")
            raise Refusal(f"Deleting “{corpus.name}” destroys {articles}. Add --yes to do it.")
        result = run_task("corpora.delete", f"Delete “{corpus.name}”", {"corpus": corpus.pk})
        return Output({"deleted": corpus.name}, result["message"])


def _listed(rows: list[tuple[str, str]], count: int, summary: str) -> Output:
    articles = [{"id": id, "title": title} for id, title in rows]
    return Output({"articles": articles, "count": count}, Table(["Id", "Title"], rows), summary)
