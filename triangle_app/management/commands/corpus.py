from argparse import Namespace
from pathlib import Path

from evaluation.errors import Refusal
from triangle_app.corpora.exporting import export_chunks
from triangle_app.corpora.search import search
from triangle_app.corpora.selectors import corpus_named, visible_corpora
from triangle_app.corpora.services import refuse_if_used, withdraw_articles
from triangle_app.files.article_columns import ARTICLE_COLUMNS
from triangle_app.files.options import ReadOptions, add_read_arguments
from triangle_app.files.records import Remark
from triangle_app.files.writing import write_chunks
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output, Table
from triangle_app.storage import command_file

REMARKS_SHOWN = 20


class Command(TriangleCommand):
    help = "Import, search and export articles."

    def declare(self) -> None:
        parser = self.action("import", self.import_files, "Add the articles of files or folders, all or none.")
        parser.add_argument("corpus", metavar="CORPUS")
        parser.add_argument("files", nargs="+", metavar="FILE")
        parser.add_argument("--update", action="store_true", help="let a known id get a new text")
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

        parser = self.action("withdraw", self.withdraw, "Take articles out. Studies keep the texts that they showed.")
        parser.add_argument("corpus", metavar="CORPUS")
        parser.add_argument("ids", nargs="+", metavar="ARTICLE_ID")

        parser = self.action("delete", self.delete, "Delete a corpus that no model or study rests on.")
        parser.add_argument("corpus", metavar="CORPUS")
        parser.add_argument("--yes", action="store_true")

    def import_files(self, args: Namespace) -> Output:
        arguments = {
            "corpus": args.corpus,
            "files": [command_file(file) for file in args.files],
            "update": args.update,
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
        matches = search(corpus_named(args.corpus), args.query, args.category)
        rows = list(matches.values_list("article_id", "title")[: max(0, args.n)])
        return Output({"articles": [{"id": id, "title": title} for id, title in rows]}, Table(["Id", "Title"], rows))

    def export(self, args: Namespace) -> Output:
        corpus = corpus_named(args.corpus)
        write_chunks(args.out, export_chunks(corpus, as_csv=args.out.suffix.lower() == ".csv"))
        return Output({"articles": corpus.article_count}, f"Wrote {corpus.article_count:,} articles to {args.out}.")

    def withdraw(self, args: Namespace) -> Output:
        count = withdraw_articles(corpus_named(args.corpus), args.ids)
        return Output({"withdrawn": count}, f"Withdrew {count:,} article{'s' * (count != 1)}.")

    def delete(self, args: Namespace) -> Output:
        corpus = corpus_named(args.corpus)
        refuse_if_used(corpus)
        if not args.yes:
            raise Refusal(f"Deleting “{corpus.name}” destroys {corpus.article_count:,} articles. Add --yes to do it.")
        result = run_task("corpora.delete", f"Delete “{corpus.name}”", {"corpus": corpus.pk})
        return Output({"deleted": corpus.name}, result["message"])
