import json
import sys
from argparse import ArgumentParser, Namespace

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Count

from evaluation.errors import Refusal
from triangle_app.addresses import is_local_only
from triangle_app.files.options import add_read_arguments
from triangle_app.files.records import Column
from triangle_app.files.writing import write_chunks
from triangle_app.management.base import Handler, TriangleCommand
from triangle_app.management.commands._study_design import file_arguments, run
from triangle_app.management.output import Output, Table
from triangle_app.names import count_of
from triangle_app.studies import recruiting, services
from triangle_app.studies.erasure import erase_evaluator, same_person_elsewhere
from triangle_app.studies.exporting import answers_csv, evaluator_record
from triangle_app.studies.models import Study
from triangle_app.studies.places import mark_dropped_out, warning_before_dropping_out
from triangle_app.studies.selectors import evaluator_named, study_named, visible_studies
from triangle_app.studies.wording import keys_in_use, set_wording, wording_of


def add_actions(command: TriangleCommand) -> None:
    def on_study(name: str, handler: Handler, summary: str) -> ArgumentParser:
        parser = command.action(name, handler, summary)
        parser.add_argument("study", metavar="STUDY")
        return parser

    command.action("list", list_studies, "List the studies.")
    on_study("launch", launch, "Freeze a draft's questions and open it.")
    on_study("close", close, "Take no more answers.")
    on_study("reopen", reopen, "Take answers again.")
    on_study("export", export, "Write every answer as CSV.").add_argument("out", metavar="OUT.csv")
    on_study("delete", delete, "Delete a study and its answers.").add_argument("--yes", action="store_true")
    on_study("links", links, "Print the evaluators' links.").add_argument("--csv", metavar="OUT.csv")
    on_study("invite", invite, "E-mail the links.").add_argument("--remind", action="store_true", help="send reminders")

    parser = on_study("people", people, "Give places their names, e-mail addresses and groups.")
    parser.add_argument("file", metavar="FILE", help="with the columns name, email and group")
    add_read_arguments(parser, map(Column, ("name", "email", "group")))

    parser = on_study("add-places", add_places, "Make room for more evaluators.")
    parser.add_argument("places", type=int, metavar="N")
    parser.add_argument("--open-link", action="store_true", help="on the open link")

    parser = on_study("crowd", crowd, "Set up a study for a crowd platform.")
    parser.add_argument("--participant-parameter", metavar="NAME")
    parser.add_argument("--completion-code", metavar="CODE")
    parser.add_argument("--completion-url", metavar="URL")

    parser = on_study("wording", wording, "Show or change the questionnaire's words.")
    parser.add_argument("--set", action="append", nargs=2, default=[], metavar=("KEY", "PHRASE"), dest="changes")

    parser = on_study("evaluator", evaluator, "Print all that is stored about one evaluator, or act on them.")
    parser.add_argument("evaluator", metavar="EVALUATOR")
    act = parser.add_mutually_exclusive_group()
    act.add_argument("--exclude", metavar="REASON", help="leave their answers out of the verdict")
    act.add_argument("--include", action="store_true", help="undo an exclusion")
    act.add_argument("--drop-out", action="store_true", help="stop waiting for them, and free their place")
    act.add_argument("--renew-link", action="store_true", help="replace their link")
    act.add_argument("--erase", action="store_true", help="delete them and their answers for good")


def _state(study: Study) -> Output:
    return Output({"study": study.name, "state": study.state}, f"“{study.name}” is {study.state}.")


def list_studies(args: Namespace) -> Output:
    columns = ["name", "state", "protocol", "design"]
    rows = list(visible_studies().annotate(count=Count("answers")).values_list(*columns, "count"))
    studies = [dict(zip([*columns, "answers"], row, strict=True)) for row in rows]
    return Output({"studies": studies}, Table([*map(str.title, columns), "Answers"], rows))


def launch(args: Namespace) -> Output:
    study = study_named(args.study)
    return run("launch", f"Launch “{study.name}”", study=study.pk)


def _warn(sentence: str) -> None:
    if sentence:
        print(sentence, file=sys.stderr)


def close(args: Namespace) -> Output:
    _warn(services.warning_before_closing(study := study_named(args.study)))
    services.close_study(study)
    return _state(study)


def reopen(args: Namespace) -> Output:
    _warn(services.warning_before_more_answers(study := study_named(args.study)))
    services.reopen_study(study)
    return _state(study)


def export(args: Namespace) -> Output:
    write_chunks(args.out, answers_csv(study_named(args.study)))
    return Output({"path": args.out}, f"Wrote {args.out}.")


def delete(args: Namespace) -> Output:
    study = study_named(args.study)
    if not args.yes and (answers := study.answers.count()):
        raise Refusal(
            f"Deleting “{study.name}” destroys its {count_of(answers, 'answer')} for good. Add --yes if you mean it."
        )
    return run("delete", f"Delete “{study.name}”", study=study.pk)


def links(args: Namespace) -> Output:
    study = study_named(args.study)
    personal, shared = recruiting.personal_links(study), recruiting.open_link(study)
    if args.csv:
        write_chunks(args.csv, recruiting.links_csv(study))
    if is_local_only():
        print("These links work on this machine only. Set TRIANGLE_URL to change that.", file=sys.stderr)
    lines = [f"{link['evaluator']}\t{link['url']}" for link in personal] + ([f"open link\t{shared}"] if shared else [])
    return Output({"links": personal, "open_link": shared}, *lines)


def invite(args: Namespace) -> Output:
    study = study_named(args.study)
    return run("send_links", f"Send the links of “{study.name}”", study=study.pk, reminders=args.remind)


def people(args: Namespace) -> Output:
    study = study_named(args.study)
    return run("name_evaluators", f"Name the evaluators of “{study.name}”", study=study.pk, **file_arguments(args))


def add_places(args: Namespace) -> Output:
    _warn(services.warning_before_more_answers(study := study_named(args.study)))
    title = f"Add places to “{study.name}”"
    return run(
        "add_places",
        title,
        study=study.pk,
        places=args.places,
        via_open_link=args.open_link,
        seated=study.evaluators.count(),
    )


def crowd(args: Namespace) -> Output:
    study = study_named(args.study)
    keys = ("participant_parameter", "completion_code", "completion_url")
    recruiting.set_crowd_options(study, **{key: value for key in keys if (value := getattr(args, key)) is not None})
    options = {key: getattr(study, key) for key in keys}
    return Output(options, Table(["Setting", "Value"], list(options.items())))


def wording(args: Namespace) -> Output:
    study = study_named(args.study)
    if args.changes:
        set_wording(study, dict(args.changes))
    phrases = {key: wording_of(study)[key] for key in keys_in_use(study)}
    return Output(phrases, Table(["Key", "Phrase"], list(phrases.items())))


def evaluator(args: Namespace) -> Output:
    person = evaluator_named(study_named(args.study), args.evaluator)
    if args.erase:
        studies = sorted({other.study.name for other in same_person_elsewhere(person)})
        erase_evaluator(person)
        also = [f"Their name and address are also gone from “{name}”." for name in studies]
        return Output(
            {"erased": person.name, "also_in": studies}, f"{person.name} and their answers are erased.", *also
        )
    if args.drop_out:
        _warn(warning_before_dropping_out(person))
        mark_dropped_out(person)
        return Output({"dropped_out": True}, f"The study no longer waits for {person.name}, whose place is free.")
    if args.renew_link:
        recruiting.renew_link(person)
        return Output({"path": person.get_absolute_url()}, f"{person.name} has a new link; see “triangle study links”.")
    if args.include or args.exclude is not None:
        if args.include and person.assignments.filter(answer=None).exists():
            _warn(services.warning_before_more_answers(person.study))
        services.set_exclusion(person, not args.include, args.exclude or "")
        return Output({"excluded": not args.include}, f"{person.name} is {'included' if args.include else 'excluded'}.")
    record = evaluator_record(person)
    return Output(record, json.dumps(record, cls=DjangoJSONEncoder, ensure_ascii=False, indent=1))
