from argparse import Namespace
from pathlib import Path

from evaluation.errors import Refusal
from triangle_app.corpora import search_index
from triangle_app.corpora.conflicts import OnConflict
from triangle_app.corpora.deletion import refuse_if_used
from triangle_app.corpora.exporting import export_chunks
from triangle_app.corpora.search import search
from triangle_app.corpora.selectors import corpus_named, visible_corpora, withdrawn_revisions
from triangle_app.corpora.services import restore_articles, withdraw_articles
from triangle_app.corpora.tasks import DECISIONS
from triangle_app.files.article_columns import ARTICLE_COLUMNS
from triangle_app.files.options import ReadOptions, add_read_arguments
from triangle_app.files.records import Remark
from triangle_app.files.writing import write_chunks
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output, Table, terminal_progress
from triangle_app.names import count_of
from triangle_app.storage import command_file

REMARKS_SHOWN = 20


class Command(TriangleCommand):
    help = "Import, search and export articles."

    def declare(self) -> None:
        parser = self.action("import", self.import_files, "Add the articles of files or folders, all or none.")
        parser.add_argument("corpus", metavar="CORPUS")
        parser.add_argument("files", nargs="+", metavar="FILE")
        group = parser.add_argument_group("where a file changes known articles").add_mutually_exclusive_group()
        for decision, (label, effect, flag) in DECISIONS.items():
            group.add_argument(
                flag, dest="on_conflict", action="store_const", const=decision, help=f"{label}. {effect}"
            )
        add_read_arguments(parser, ARTICLE_COLUMNS)

        self.action("list", self.list, "List the corpora.")

        parser = self.action("search", self.search, "Find the articles that hold some words.")
        parser.add_argument("corpus", metavar="CORPUS")
        parser.add_argument("query", nargs="?", default="", metavar="WORDS")
        parser.add_argument("--category", default="")
        parser.add_argument("-n", type=int, default=25, help="how many at most (default: 25)")

        parser = self.action("export", self.export, "Write the articles as JSON Lines, or as CSV if OUT ends in .csv.")
        parser.add_argument("corpus", metavar="CORPUS")
        parser.add_argument("out", type=Path, metavar="OUT.jsonl")

        for parser in (
            self.action("withdraw", self.withdraw, "Take articles out. Studies keep the texts that they showed."),
            self.action("restore", self.restore, "Bring withdrawn articles back."),
        ):
            parser.add_argument("corpus", metavar="CORPUS")
            parser.add_argument("ids", nargs="+", metavar="ARTICLE_ID")

        self.action("withdrawn", self.withdrawn, "List the withdrawn articles.").add_argument(
            "corpus", metavar="CORPUS"
        )

        parser = self.action("delete", self.delete, "Delete a corpus that no model or study rests on.")
        parser.add_argument("corpus", metavar="CORPUS")
        parser.add_argument("--yes", action="store_true")

    def import_files(self, args: Namespace) -> Output:
        arguments = {
            "corpus": args.corpus,
            "files": [command_file(file) for file in args.files],
            "on_conflict": args.on_conflict or OnConflict.ASK,
            "options": ReadOptions.from_arguments(vars(args)).to_json(),
        }
        result = run_task("corpora.import_files", f"Import articles into “{args.corpus}”", arguments)
        remarks = [f"Skipped {Remark(**row)}." for row in result["skipped_rows"]]
        remarks += [f"{Remark(**row)}." for row in result["warnings"]]
        if len(remarks) > REMARKS_SHOWN:
            remarks[REMARKS_SHOWN:] = ["Add --json to see the rest."]
        data = {key: value for key, value in result.items() if key not in ("url", "template")}
        return Output(data, *result["notes"], *remarks, result["message"])

    def list(self, args: Namespace) -> Output:
        rows = list(visible_corpora().values_list("name", "article_count"))
        corpora = [{"name": name, "articles": count} for name, count in rows]
        return Output({"corpora": corpora}, Table(["Corpus", "Articles"], rows))

    def search(self, args: Namespace) -> Output:
        corpus, only = corpus_named(args.corpus), {"category": args.category} if args.category else {}
        if args.query:
            with terminal_progress() as progress:
                search_index.fill(corpus, progress=progress)
        found = search(corpus, args.query, start=0, limit=max(0, args.n), **only)
        return _listed([(article.article_id, article.title) for article in found.articles], found.count, str(found))

    def export(self, args: Namespace) -> Output:
        corpus = corpus_named(args.corpus)
        write_chunks(args.out, export_chunks(corpus, as_csv=args.out.suffix.lower() == ".csv"))
        return Output({"articles": corpus.article_count}, f"Wrote {corpus.article_count:,} articles to {args.out}.")

    def withdraw(self, args: Namespace) -> Output:
        count = withdraw_articles(corpus_named(args.corpus), args.ids)
        return Output({"withdrawn": count}, f"Withdrew {count_of(count, 'article')}.")

    def restore(self, args: Namespace) -> Output:
        count = restore_articles(corpus_named(args.corpus), args.ids)
        return Output({"restored": count}, f"Restored {count_of(count, 'article')}.")

    def withdrawn(self, args: Namespace) -> Output:
        rows = list(withdrawn_revisions(corpus_named(args.corpus)).order_by("pk").values_list("article_id", "title"))
        return _listed(rows, len(rows), f"{count_of(len(rows), 'article')} withdrawn.")

    def delete(self, args: Namespace) -> Output:
        corpus = corpus_named(args.corpus)
        refuse_if_used(corpus)
        if not args.yes:
            raise Refusal(f"Deleting “{corpus.name}” destroys {corpus.article_count:,} articles. Add --yes to do it.")
        result = run_task("corpora.delete", f"Delete “{corpus.name}”", {"corpus": corpus.pk})
        return Output({"deleted": corpus.name}, result["message"])


def _listed(rows: list[tuple[str, str]], count: int, summary: str) -> Output:
    articles = [{"id": id, "title": title} for id, title in rows]
    return Output({"articles": articles, "count": count}, Table(["Id", "Title"], rows), summary)
