"""The actions of `triangle study` that make studies and change their questions."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

from evaluation.errors import Refusal
from triangle_app.corpora.selectors import corpus_named, revision_column
from triangle_app.management.base import run_task
from triangle_app.management.output import Output
from triangle_app.management.signatures import Argument, NameList, options_of, reading
from triangle_app.storage import command_file, job_upload
from triangle_app.studies.building import read_sheet
from triangle_app.studies.job_requests import study_job
from triangle_app.studies.models import Study
from triangle_app.studies.planner import advise
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.recipe import Recipe
from triangle_app.tables import Table

OwnQuestions = Annotated[str, Argument("your own questions: columns anchor, a, b (or a, b)", flags=["--from"])]
QuestionColumns = Annotated[dict, reading("anchor", "a", "b", "c")]


class Designing:
    def create(
        self,
        study: str,
        given: Annotated[dict, options_of(Recipe)],
        options: QuestionColumns,
        *,
        corpus: str = "",
        models: Annotated[NameList, "models, or metrics"] = (),
        file: OwnQuestions = "",
    ) -> Output:
        """Draw a study's questions and open it."""
        recipe = _checked(Recipe(name=study, corpus=corpus, models=models, **given), file)
        return run("create", recipe=recipe.to_json(), file=file and command_file(file), options=options)

    def plan(
        self,
        given: Annotated[dict, options_of(Recipe, without=["draft"])],
        options: QuestionColumns,
        *,
        corpus: str = "",
        models: Annotated[NameList, "models, or metrics"] = (),
        file: OwnQuestions = "",
    ) -> Output:
        """Say how many answers a study needs."""
        recipe = _checked(Recipe(name="", corpus=corpus, models=models, **given), file)
        advice = advise(corpus_named(corpus), recipe, job_upload(command_file(file), options) if file else None)
        curve = Table(["Answers", "Power"], [[answers, f"{power:.0%}"] for answers, power in advice.curve[4::5]])
        return Output(asdict(advice), advice.text, curve)

    def edit(
        self, study: Study, *, name: str | None = None, evaluators: int | None = None, questions: int | None = None
    ) -> Output:
        """Rename a draft, or change its number of evaluators or of questions for each."""
        return run("edit_draft", study, name=name, evaluators=evaluators, questions=questions)

    def preview(self, study: Study) -> Output:
        """List a study's questions."""
        asked = list(map(protocol_of(study).for_review, read_sheet(study).texts))
        shown = {text for texts in asked for text in texts}
        ids, titles = revision_column("article_id", shown), revision_column("title", shown)
        questions = [
            {"number": number + 1, "articles": [ids[text] for text in texts]} for number, texts in enumerate(asked)
        ]
        rows = [
            [number + 1, "\n".join(f"{ids[text]}  {titles[text]}" for text in texts)]
            for number, texts in enumerate(asked)
        ]
        return Output({"questions": questions}, Table(["Question", "Articles"], rows))

    def replace(self, study: Study, number: int) -> Output:
        """Swap one of a draft's questions for another."""
        return run("replace_question", study, number=number)

    def import_(
        self,
        study: str,
        file: str,
        options: Annotated[dict, reading("evaluator", "anchor", "a", "b", "choice", "rating")],
        *,
        corpus: str,
        models: NameList,
        protocol: Annotated[str, Argument("default: as the columns show", choices=["triplet", "rating"])] = "",
        scale: Annotated[Sequence[float], Argument("the lowest and highest rating", type=float, nargs=2)] = (),
        note: Annotated[str, "where the answers came from, shown with the results"] = "",
    ) -> Output:
        """Score models on a file of answers or ratings."""
        if scale and not -1e9 < scale[0] < scale[1] < 1e9:
            raise Refusal("--scale takes the lowest rating and then the highest, such as --scale 1 5.")
        details: dict[str, Any] = {"protocol": protocol, "scale": scale, "note": note, "options": options}
        return run("import_file", name=study, corpus=corpus, models=models, file=command_file(file), **details)

    def copy(
        self,
        study: Study,
        name: str,
        *,
        models: Annotated[NameList, "default: its own, and any tuned on it"] = (),
        same_questions: bool = False,
        seed: int | None = None,
        draft: bool = False,
    ) -> Output:
        """Copy a study for a second round."""
        return run("copy", study, name=name, models=models, same_questions=same_questions, seed=seed, draft=draft)

    def add_model(self, study: Study, model: str) -> Output:
        """Judge a later model, or a metric, on the answers in hand."""
        return run("add_model", study, model=model)


def _checked(recipe: Recipe, file: str) -> Recipe:
    if not recipe.corpus and not (recipe.kind.takes_texts and file):
        raise Refusal("Name the corpus with --corpus; “triangle corpus list” shows which there are.")
    return recipe


def run(task: str, study: Study | None = None, **arguments: Any) -> Output:
    result = run_task(*study_job(task, study, **arguments))
    return Output({key: value for key, value in result.items() if key not in ("url", "redirect")}, result["message"])
