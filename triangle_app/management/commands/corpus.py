import zlib
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from evaluation.errors import Refusal
from triangle_app.cli.base import TriangleCommand, run_task
from triangle_app.cli.output import Output, Table
from triangle_app.corpora.models import Revision
from triangle_app.corpora.selectors import corpus_named, visible_corpora
from triangle_app.files.article_columns import ARTICLE_COLUMNS
from triangle_app.files.options import ReadOptions, add_read_arguments, shortened
from triangle_app.files.records import Remark
from triangle_app.files.writing import write_chunks
from triangle_app.names import clean_name

REMARKS_SHOWN = 20


class Command(TriangleCommand):
    help = "Import, search, export and delete sets of articles."

    def declare(self) -> None:
        importing = self.action("import", self.import_files, "Add the articles in files, all of them or none.")
        importing.add_argument("corpus", help="created if it is new")
        importing.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a file, a zip or a folder")
        importing.add_argument("--update", action="store_true", help="let a known id have a new text")
        add_read_arguments(importing, ARTICLE_COLUMNS)
        export = self.action("export", self.export, "Write a corpus to a file.")
        export.add_argument("corpus")
        export.add_argument("out", type=Path, help="a .jsonl or .csv file, with .gz added to compress it")
        self.action("list", self.list_corpora, "List the corpora.")
        search = self.action("search", self.search, "Find the articles that hold some words.")
        search.add_argument("corpus")
        search.add_argument("words", nargs="+", help='words, "a phrase" in quotes, or the start of a word and *')
        search.add_argument("-n", type=int, default=20, help="how many to list (20)")
        withdraw = self.action("withdraw", self.withdraw, "Take articles out. Studies keep the texts they showed.")
        withdraw.add_argument("corpus")
        withdraw.add_argument("ids", nargs="+", metavar="ID")
        self.action("delete", self.delete, "Delete a corpus that no study or model uses.").add_argument("corpus")
        self.action("reindex", self.reindex, "Build the search index again.")

    def import_files(self, args: Namespace) -> Output:
        name = clean_name(args.corpus, "corpus")
        for path in args.files:
            if not path.exists():
                raise Refusal(f"There is no file at {path}; check the path.")
        arguments = {
            "corpus": name,
            "files": [{"path": str(path.absolute())} for path in args.files],
            "update": args.update,
            "options": ReadOptions.from_arguments(vars(args)).to_json(),
        }
        result = run_task("corpora.import_files", f"Importing into {name}", arguments)
        lines = [result.pop("message"), *result["notes"]]
        for label, key, count in (("Skipped", "skipped_rows", "skipped"), ("Kept", "warnings", "warning_count")):
            lines += [f"{label} {Remark(**remark)}." for remark in result[key][:REMARKS_SHOWN]]
            if result[count] > REMARKS_SHOWN:
                lines.append(f"… and {result[count] - REMARKS_SHOWN:,} more; --json lists up to a thousand.")
        return Output(result, *lines)

    def export(self, args: Namespace) -> Output:
        from triangle_app.corpora.exporting import jsonl_chunks, spreadsheet_chunks

        corpus, name = corpus_named(args.corpus), args.out.name.lower()
        suffix = Path(name.removesuffix(".gz")).suffix
        if suffix not in (".jsonl", ".ndjson", ".csv", ""):
            raise Refusal(f"A corpus cannot be written as {suffix}; name a .jsonl file, or a .csv file for Excel.")
        chunks = (spreadsheet_chunks if suffix == ".csv" else jsonl_chunks)(corpus)
        write_chunks(args.out, _gzipped(chunks) if name.endswith(".gz") else chunks)
        count = corpus.article_count
        return Output({"articles": count, "path": str(args.out)}, f"Wrote {count:,} articles to {args.out}.")

    def list_corpora(self, args: Namespace) -> Output:
        rows = list(visible_corpora().values_list("name", "article_count"))
        listing = Table(["Name", "Articles"], rows) if rows else "No corpora yet: run `corpus import NAME FILE`."
        return Output({"corpora": [{"name": name, "articles": count} for name, count in rows]}, listing)

    def search(self, args: Namespace) -> Output:
        from triangle_app.corpora.search import search

        matches = search(corpus_named(args.corpus), " ".join(args.words))
        keys = matches.keys[: max(args.n, 0)]
        found = Revision.objects.only("article_id", "title", "text").in_bulk(keys)
        rows = [(found[key].article_id, found[key].title or shortened(found[key].text)) for key in keys]
        data = {"count": len(matches.keys), "complete": matches.complete}
        return Output(
            data | {"articles": [{"id": id, "title": title} for id, title in rows]},
            f"{'' if matches.complete else 'At least '}{len(matches.keys):,} found.",
            *([Table(["Id", "Title"], rows)] if rows else []),
        )

    def withdraw(self, args: Namespace) -> Output:
        from triangle_app.corpora.services import withdraw_articles

        count = withdraw_articles(corpus_named(args.corpus), args.ids)
        return Output({"withdrawn": count}, f"{count:,} withdrawn.")

    def delete(self, args: Namespace) -> Output:
        from triangle_app.corpora.services import delete_corpus

        corpus = corpus_named(args.corpus)
        delete_corpus(corpus)
        return Output({"deleted": corpus.name}, f"“{corpus.name}” was deleted.")

    def reindex(self, args: Namespace) -> Output:
        from triangle_app.corpora.indexing import rebuild_index

        rebuild_index()
        return Output({"corpora": visible_corpora().count()}, "The search index was built again.")


def _gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(level=3, wbits=31)
    yield from map(packer.compress, chunks)
    yield packer.flush()
