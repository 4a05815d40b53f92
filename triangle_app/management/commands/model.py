from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from evaluation.spaces import Preprocessing
from evaluation.spaces.settings import Settings
from triangle_app.corpora.models import Corpus
from triangle_app.files.writing import write_chunks
from triangle_app.lists.options import ComparisonOptions
from triangle_app.management.base import TriangleCommand, job_output, run_task
from triangle_app.management.commands._model_inspection import Inspecting
from triangle_app.management.output import Output
from triangle_app.management.signatures import Argument, NameList, options_of, reading
from triangle_app.results.models import Tuning
from triangle_app.spaces import job_requests, retraining, services
from triangle_app.spaces.exporting import VectorExport
from triangle_app.spaces.models import Space
from triangle_app.storage import command_file
from triangle_app.studies.analysis.formats import share
from triangle_app.studies.models import Study
from triangle_app.tables import Table


class Command(Inspecting, TriangleCommand):
    help = "Train, import, export and inspect models."

    def train(
        self,
        corpus: Corpus,
        model: str,
        settings: Annotated[dict, options_of(Settings, without=["topics"])],
        preprocessing: Annotated[dict, options_of(Preprocessing)],
        *,
        topics: Annotated[
            str | None, Argument(Settings.declared()["topics"].help, flags=["--topics", "--dimensions"])
        ] = None,
        source: Annotated[str | None, Argument("the same as --source", flags=["--embedding"])] = None,
        suggested: Annotated[bool, "train a sensible set of candidates, named MODEL-lda-30 and so on"] = False,
    ) -> Output:
        """Train a model, or one for each number of topics."""
        values = settings | preprocessing
        wanted = (
            job_requests.suggested(model, values)
            if suggested
            else job_requests.wanted_models(model, values, is_admin=True)
        )
        return job_output(*job_requests.training_request(corpus, wanted, suggested=suggested))

    def retrain(self, model: Space, new_model: Annotated[str, "by default MODEL-v2 and so on"] = "") -> Output:
        """Train a model again, on its corpus as it is now. “serving retrain” also serves it."""
        return job_output(*job_requests.retraining_request(model, new_model or retraining.next_name(model)))

    def import_(
        self,
        corpus: Corpus,
        model: str,
        file: Annotated[str, "an .npz with the arrays ids and vectors, or a table"],
        choices: Annotated[dict, options_of(job_requests.VectorImport)],
        options: Annotated[dict, reading("id", "vector", "article", "recommended", "rank")],
        *,
        lists: Annotated[bool, "the file holds a recommender's lists, not vectors"] = False,
    ) -> Output:
        """Make a model of vectors, or of ranked lists, from elsewhere."""
        choices |= {"lists": lists, "options": options}
        return job_output(*job_requests.import_request(corpus, model, command_file(file), **choices))

    def export(self, model: Space, out: Path) -> Output:
        """Write a model's vectors as .npz, or as CSV if OUT ends in .csv."""

        export = VectorExport.of(model)
        write_chunks(out, export.csv() if out.suffix.lower() == ".csv" else export.npz())
        data = {"articles": len(export.ids), "dimensions": int(export.vectors.shape[1]), "left_out": export.left_out}
        left_out = f" Articles left out for lack of a usable vector: {export.left_out:,}." if export.left_out else ""
        return Output(data, f"Wrote {len(export.ids):,} vectors to {out}.{left_out}")

    def tune(
        self,
        study: Study,
        model: Annotated[str, "a name for the new model"],
        *,
        method: Annotated[str, Argument("default: blend", choices=Tuning.Method.values)] = Tuning.Method.BLEND,
        models: Annotated[NameList, "those to learn from (default: all)"] = (),
    ) -> Output:
        """Learn a new model from a study's answers."""
        arguments = {"study_id": study.pk, "name": model, "method": method, "models": models}
        outcome = run_task("results.tune", f"Tune {model}", arguments)["tuning"]
        table = Table(["Model", "Influence"], [[name, share(part, 0)] for name, part in outcome["influence"].items()])
        return Output(outcome, f"Made the model {outcome['name']}. {outcome['text']}", table)

    def compare(self, models: NameList, given: Annotated[dict, options_of(ComparisonOptions, ["models"])]) -> Output:
        """Score models on imported lists, by recall and nDCG."""
        options = ComparisonOptions(**given)
        result = run_task("lists.compare", f"Score models on {options.against}", asdict(options))
        tables = (Table(**section) for section in result["sections"])
        return Output(result["comparison"] | {"text": result["message"]}, *tables, result["message"])

    def place(self, corpus: Corpus) -> Output:
        """Place new and edited articles now, without a worker."""
        return job_output("spaces.place_new_articles", f"Place new articles of {corpus.name}", {"corpus_id": corpus.pk})

    def delete(self, model: Space, *, force: Annotated[bool, "even if a rollback returns to it"] = False) -> Output:
        """Delete a model that nothing rests on."""
        services.delete_space(model, force=force)
        return Output({"deleted": model.name}, f"Deleted the model “{model.name}”.")
