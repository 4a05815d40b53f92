from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

from evaluation.errors import Refusal
from triangle_app.corpora.selectors import corpus_named, revision_column
from triangle_app.files.options import ReadOptions, add_read_arguments
from triangle_app.files.records import Column
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output, Table
from triangle_app.options.arguments import add_options, comma_separated, given_options
from triangle_app.storage import command_file
from triangle_app.studies.building import read_sheet
from triangle_app.studies.planner import advise
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.recipe import Recipe
from triangle_app.studies.selectors import study_named


def add_actions(command: TriangleCommand) -> None:
    parser = command.action("create", create, "Draw a study's questions and open it.")
    parser.add_argument("name", metavar="STUDY")
    _add_recipe_arguments(parser)

    _add_recipe_arguments(command.action("plan", plan, "Say how many answers a study needs."), "draft")

    parser = command.action("edit", edit, "Rename or resize a draft.")
    parser.add_argument("study", metavar="STUDY")
    parser.add_argument("--name")
    add_options(parser, Recipe, without=Recipe.declared().keys() - {"evaluators", "questions"})

    command.action("preview", preview, "List a study's questions.").add_argument("study", metavar="STUDY")

    parser = command.action("replace", replace, "Swap one of a draft's questions for another.")
    parser.add_argument("study", metavar="STUDY")
    parser.add_argument("number", type=int, metavar="NUMBER")

    parser = command.action("import", import_file, "Score models on a file of answers or ratings.")
    parser.add_argument("name", metavar="STUDY")
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--corpus", required=True)
    parser.add_argument("--models", type=comma_separated, required=True, metavar="M1,M2")
    parser.add_argument("--protocol", choices=["triplet", "rating"], default="", help="default: as the columns show")
    parser.add_argument("--scale", type=float, nargs=2, metavar=("LOW", "HIGH"), help="the ends of the rating scale")
    parser.add_argument("--note", default="", help="where the answers came from, shown with the results")
    add_read_arguments(parser, map(Column, ("evaluator", "anchor", "a", "b", "choice", "rating")))

    parser = command.action("copy", copy, "Copy a study for a second round.")
    parser.add_argument("study", metavar="STUDY")
    parser.add_argument("name", metavar="COPY")
    parser.add_argument("--models", type=comma_separated, metavar="M1,M2", help="default: its own, and any tuned on it")
    parser.add_argument("--same-questions", action="store_true")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--draft", action="store_true")

    parser = command.action("add-model", add_model, "Judge a later model, or a metric, on the answers in hand.")
    parser.add_argument("study", metavar="STUDY")
    parser.add_argument("model", metavar="MODEL")


def _add_recipe_arguments(parser: ArgumentParser, *without: str) -> None:
    parser.add_argument("--corpus", default="")
    parser.add_argument("--models", type=comma_separated, default=[], metavar="M1,M2", help="models, or metrics")
    add_options(parser, Recipe, without=without)
    parser.add_argument(
        "--from", dest="file", metavar="FILE", help="your own questions: columns anchor, a, b (or a, b)"
    )
    add_read_arguments(parser, map(Column, ("anchor", "a", "b", "c")))


def _recipe(args: Namespace, name: str = "") -> Recipe:
    recipe = Recipe(name=name, corpus=args.corpus, models=args.models, **given_options(args, Recipe))
    if not recipe.corpus and not (recipe.kind.takes_texts and args.file):
        raise Refusal("Name the corpus with --corpus; “triangle corpus list” shows which there are.")
    return recipe


def file_arguments(args: Namespace) -> dict[str, Any]:
    file = args.file and command_file(args.file)
    return {"file": file, "options": ReadOptions.from_arguments(vars(args)).to_json()}


def run(task: str, title: str, **arguments: object) -> Output:
    result = run_task(f"studies.{task}", title, arguments)
    return Output({key: value for key, value in result.items() if key not in ("url", "redirect")}, result["message"])


def create(args: Namespace) -> Output:
    return run(
        "create", f"Create the study “{args.name}”", recipe=_recipe(args, args.name).to_json(), **file_arguments(args)
    )


def plan(args: Namespace) -> Output:
    from triangle_app.studies.creation import own_questions
    from triangle_app.studies.uploads import Upload

    recipe = _recipe(args)
    given = own_questions(recipe, Upload(**file_arguments(args))) if args.file else None
    advice = advise(corpus_named(recipe.corpus), recipe, given)
    curve = Table(["Answers", "Power"], [[answers, f"{power:.0%}"] for answers, power in advice.curve[4::5]])
    return Output(asdict(advice), advice.text, *([curve] if advice.curve else []))


def edit(args: Namespace) -> Output:
    study = study_named(args.study)
    changes = {key: getattr(args, key) for key in ("name", "evaluators", "questions")}
    return run("edit_draft", f"Change the draft “{study.name}”", study=study.pk, **changes)


def preview(args: Namespace) -> Output:
    study = study_named(args.study)
    asked = list(map(protocol_of(study).for_review, read_sheet(study).texts))
    shown = {text for texts in asked for text in texts}
    ids, titles = revision_column("article_id", shown), revision_column("title", shown)
    questions = [
        {"number": number + 1, "articles": [ids[text] for text in texts]} for number, texts in enumerate(asked)
    ]
    rows = [
        [number + 1, "\n".join(f"{ids[text]}  {titles[text]}" for text in texts)] for number, texts in enumerate(asked)
    ]
    return Output({"questions": questions}, Table(["Question", "Articles"], rows))


def replace(args: Namespace) -> Output:
    study = study_named(args.study)
    return run("replace_question", f"Replace a question of “{study.name}”", study=study.pk, number=args.number)


def import_file(args: Namespace) -> Output:
    if args.scale and not -1e9 < args.scale[0] < args.scale[1] < 1e9:
        raise Refusal("--scale takes the lowest rating and then the highest, such as --scale 1 5.")
    choices = {key: getattr(args, key) for key in ("name", "corpus", "models", "protocol", "scale", "note")}
    return run("import_file", f"Import the answers of “{args.name}”", **choices, **file_arguments(args))


def copy(args: Namespace) -> Output:
    study = study_named(args.study)
    choices = {key: getattr(args, key) for key in ("name", "models", "same_questions", "seed", "draft")}
    return run("copy", f"Copy “{study.name}” as “{args.name}”", study=study.pk, **choices)


def add_model(args: Namespace) -> Output:
    study = study_named(args.study)
    return run("add_model", f"Add “{args.model}” to “{study.name}”", study=study.pk, model=args.model)
