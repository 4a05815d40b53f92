from argparse import ArgumentParser, Namespace
from pathlib import Path

from evaluation.spaces import Preprocessing, Settings
from triangle_app.corpora.selectors import corpus_named
from triangle_app.files.options import ReadOptions, add_read_arguments
from triangle_app.files.records import Column
from triangle_app.files.writing import write_chunks
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.commands._model_comparison import add_comparison_action
from triangle_app.management.commands._model_inspection import add_inspection_actions
from triangle_app.management.commands._results import add_model_actions
from triangle_app.management.output import Output
from triangle_app.options.arguments import add_options, given_options
from triangle_app.spaces import job_requests, retraining, services
from triangle_app.spaces.selectors import space_named
from triangle_app.storage import command_file


class Command(TriangleCommand):
    help = "Train, import, export and inspect models."

    def declare(self) -> None:
        _add_training_arguments(self.action("train", self.train, "Train a model, or one for each number of topics."))
        parser = self.action(
            "retrain",
            self.retrain,
            "Train a model again, on its corpus as it is now. “serving retrain” also serves it.",
        )
        parser.add_argument("model")
        parser.add_argument("new_model", nargs="?", help="the new model's name (default: MODEL-v2 and so on)")
        parser = self.action(
            "import", self.import_vectors, "Make a model of vectors, or of ranked lists, from elsewhere."
        )
        parser.add_argument("corpus")
        parser.add_argument("model")
        parser.add_argument("file", help="an .npz with the arrays ids and vectors, or a table")
        add_options(parser, job_requests.VectorImport)
        parser.add_argument("--lists", action="store_true", help="the file holds a recommender's lists, not vectors")
        add_read_arguments(parser, [Column(name) for name in ("id", "vector", "article", "recommended", "rank")])
        parser = self.action("export", self.export, "Write a model's vectors to a file.")
        parser.add_argument("model")
        parser.add_argument("file", type=Path, help="OUT.npz, or OUT.csv")
        add_inspection_actions(self)
        add_model_actions(self)
        add_comparison_action(self)
        self.action("place", self.place, "Place new and edited articles now, without a worker.").add_argument("corpus")
        parser = self.action("delete", self.delete, "Delete a model that nothing rests on.")
        parser.add_argument("model")
        parser.add_argument("--force", action="store_true", help="even if a rollback would return to it")

    def train(self, args: Namespace) -> Output:
        corpus = corpus_named(args.corpus)
        values = given_options(args, Settings) | given_options(args, Preprocessing)
        if args.suggested:
            wanted = job_requests.suggested(args.model, values)
        else:
            sizes = job_requests.topic_counts(values.pop("topics", ""))
            wanted = job_requests.wanted_models(args.model, sizes, values, is_admin=True)
        result = run_task(*job_requests.training_request(corpus, wanted, suggested=args.suggested))
        return Output(result, result["message"])

    def retrain(self, args: Namespace) -> Output:
        space = space_named(args.model)
        result = run_task(*job_requests.retraining_request(space, args.new_model or retraining.next_name(space)))
        return Output(result, result["message"])

    def import_vectors(self, args: Namespace) -> Output:
        choices = given_options(args, job_requests.VectorImport) | {"lists": args.lists}
        choices["options"] = ReadOptions.from_arguments(vars(args)).to_json()
        file = command_file(args.file)
        result = run_task(*job_requests.import_request(corpus_named(args.corpus), args.model, file, **choices))
        return Output(result, result["message"])

    def export(self, args: Namespace) -> Output:
        from triangle_app.spaces.exporting import VectorExport

        export = VectorExport.of(space_named(args.model))
        write_chunks(args.file, export.csv() if args.file.suffix.lower() == ".csv" else export.npz())
        data = {"articles": len(export.ids), "dimensions": int(export.vectors.shape[1]), "left_out": export.left_out}
        left_out = f" Articles left out for lack of a usable vector: {export.left_out:,}." if export.left_out else ""
        return Output(data, f"Wrote {len(export.ids):,} vectors to {args.file}.{left_out}")

    def place(self, args: Namespace) -> Output:
        corpus = corpus_named(args.corpus)
        result = run_task("spaces.place_new_articles", f"Place new articles of {corpus.name}", {"corpus_id": corpus.pk})
        return Output(result, result["message"])

    def delete(self, args: Namespace) -> Output:
        space = space_named(args.model)
        services.delete_space(space, force=args.force)
        return Output({"deleted": space.name}, f"Deleted the model “{space.name}”.")


def _add_training_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus")
    parser.add_argument("model")
    add = parser.add_argument
    add("--suggested", action="store_true", help="train a sensible set of candidates, named MODEL-lda-30 and so on")
    add("--topics", "--dimensions", help=Settings.declared()["topics"].help)
    add_options(parser, Settings, without=["topics"])
    add("--embedding", dest="source", help="the same as --source")
    add_options(parser, Preprocessing)
