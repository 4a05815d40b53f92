from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import asdict, fields

from evaluation.errors import Refusal
from triangle_app.corpora.models import Revision
from triangle_app.corpora.selectors import corpus_named
from triangle_app.files.options import ReadOptions, add_read_arguments
from triangle_app.files.records import Column
from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output, Table
from triangle_app.options.arguments import comma_separated
from triangle_app.storage import command_file
from triangle_app.studies.building import read_sheet
from triangle_app.studies.models import Study
from triangle_app.studies.planner import advise
from triangle_app.studies.recipe import Recipe
from triangle_app.studies.selectors import study_named


def add_actions(command: TriangleCommand) -> None:
    parser = command.action("create", create, "Draw a study's questions and open it.")
    parser.add_argument("name", metavar="STUDY")
    _add_recipe_arguments(parser)
    parser.add_argument("--draft", action="store_true", help="do not launch it yet")
    parser.add_argument(
        "--from", dest="file", metavar="FILE", help="your own questions: columns anchor, a, b (or a, b)"
    )
    add_read_arguments(parser, map(Column, ("anchor", "a", "b", "c")))

    _add_recipe_arguments(command.action("plan", plan, "Say how many answers a study needs."))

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
    parser.add_argument("--same-questions", action="store_true")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--draft", action="store_true")

    parser = command.action("add-model", add_model, "Judge a later model, or a metric, on the answers in hand.")
    parser.add_argument("study", metavar="STUDY")
    parser.add_argument("model", metavar="MODEL")


def _add_recipe_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--corpus", default="")
    parser.add_argument("--models", type=comma_separated, default=[], metavar="M1,M2", help="models, or metrics")
    parser.add_argument("--questions", type=int, help="for each evaluator (default: 16)")
    parser.add_argument("--evaluators", type=int, help="default: 10")
    parser.add_argument("--design", choices=["contested", "graded"], help="default: contested")
    parser.add_argument("--protocol", choices=Study.Protocol.values, help="default: triplet")
    parser.add_argument("--rule", choices=Study.Rule.values, help="sequential may stop early (default: fixed)")
    parser.add_argument("--close-when-decided", action="store_true", help="a sequential study closes itself")
    parser.add_argument("--gap", type=lambda points: float(points) / 100, help="to find, in points (default: 5)")
    parser.add_argument("--everyone-answers-all", action=BooleanOptionalAction, help="default: only if graded")
    parser.add_argument("--repeats", type=int, help="questions that each evaluator sees twice")
    parser.add_argument("--attention-checks", type=int)
    parser.add_argument("--candidates", type=int, help="on a rating screen (default: 4)")
    parser.add_argument("--allow-unsure", action="store_true", help="offer “can't tell”")
    parser.add_argument("--one-at-a-time", action="store_true", help="odd one out: show the texts in turn")
    parser.add_argument("--open-link", action="store_true", help="one link with --evaluators places")
    parser.add_argument("--seed", type=int, help="default: 0")


def _recipe(args: Namespace) -> Recipe:
    if not args.corpus and not (args.protocol == Study.Protocol.ODD_ONE_OUT and getattr(args, "file", None)):
        raise Refusal("Name the corpus with --corpus; “triangle corpus list” shows which there are.")
    given = {field.name: getattr(args, field.name, None) for field in fields(Recipe)}
    return Recipe(**{"name": ""} | {key: value for key, value in given.items() if value is not None})  # type: ignore[arg-type]


def file_arguments(args: Namespace) -> dict[str, object]:
    file = args.file and command_file(args.file)
    return {"file": file, "options": ReadOptions.from_arguments(vars(args)).to_json()}


def run(task: str, title: str, **arguments: object) -> Output:
    result = run_task(f"studies.{task}", title, arguments)
    return Output({key: value for key, value in result.items() if key not in ("url", "redirect")}, result["message"])


def create(args: Namespace) -> Output:
    return run("create", f"Create the study “{args.name}”", recipe=_recipe(args).to_json(), **file_arguments(args))


def plan(args: Namespace) -> Output:
    from triangle_app.studies.judging import judges_named, spaces_of

    recipe = _recipe(args)
    corpus = corpus_named(recipe.corpus)
    advice = advise(corpus, spaces_of(judges_named(recipe.models, corpus)), recipe)
    curve = Table(["Answers", "Power"], [[answers, f"{power:.0%}"] for answers, power in advice.curve[4::5]])
    return Output(asdict(advice), advice.text, *([curve] if advice.curve else []))


def preview(args: Namespace) -> Output:
    sheet = read_sheet(study_named(args.study))
    revisions = Revision.objects.only("article_id", "title").in_bulk({text for texts in sheet.texts for text in texts})
    questions = [
        {"number": number + 1, "articles": [revisions[text].article_id for text in texts]}
        for number, texts in enumerate(sheet.texts)
    ]
    rows = [
        [number + 1, "\n".join(f"{revisions[text].article_id}  {revisions[text].title}" for text in texts)]
        for number, texts in enumerate(sheet.texts)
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
    choices = {key: getattr(args, key) for key in ("name", "same_questions", "seed", "draft")}
    return run("copy", f"Copy “{study.name}” as “{args.name}”", study=study.pk, **choices)


def add_model(args: Namespace) -> Output:
    study = study_named(args.study)
    return run("add_model", f"Add “{args.model}” to “{study.name}”", study=study.pk, model=args.model)
