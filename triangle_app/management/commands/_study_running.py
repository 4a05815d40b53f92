"""The actions of `triangle study` that run a study that exists."""

import json
import sys
from functools import partial
from typing import Annotated

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Count

from evaluation.errors import Refusal
from triangle_app.addresses import is_local_only
from triangle_app.files.writing import write_chunks
from triangle_app.management.commands._study_design import run
from triangle_app.management.output import Output
from triangle_app.management.signatures import Argument, options_of, reading
from triangle_app.names import count_of, named
from triangle_app.storage import command_file
from triangle_app.studies import recruiting, services
from triangle_app.studies.erasure import erase_evaluator, same_person_elsewhere
from triangle_app.studies.exporting import answers_csv, evaluator_record
from triangle_app.studies.models import Study
from triangle_app.studies.places import mark_dropped_out, warning_before_dropping_out
from triangle_app.studies.selectors import visible_studies
from triangle_app.studies.wording import keys_in_use, set_wording, wording_of
from triangle_app.tables import Table

_SET = Argument(flags=["--set"], action="append", nargs=2, metavar=("KEY", "PHRASE"))
_act = partial(Argument, exclusive=True)


class Running:
    def list_(self) -> Output:
        """List the studies."""
        columns = ["name", "state", "protocol", "design"]
        rows = list(visible_studies().annotate(count=Count("answers")).values_list(*columns, "count"))
        studies = [dict(zip([*columns, "answers"], row, strict=True)) for row in rows]
        return Output({"studies": studies}, Table([*map(str.title, columns), "Answers"], rows))

    def launch(self, study: Study) -> Output:
        """Freeze a draft's questions and open it."""
        return run("launch", study)

    def close(self, study: Study) -> Output:
        """Take no more answers."""
        _warn(services.warning_before_closing(study))
        services.close_study(study)
        return _state(study)

    def reopen(self, study: Study) -> Output:
        """Take answers again."""
        _warn(services.warning_before_more_answers(study))
        services.reopen_study(study)
        return _state(study)

    def export(self, study: Study, out: str) -> Output:
        """Write every answer as CSV."""
        write_chunks(out, answers_csv(study))
        return Output({"path": out}, f"Wrote {out}.")

    def delete(self, study: Study, *, yes: bool = False) -> Output:
        """Delete a study and its answers."""
        if not yes and (answers := study.answers.count()):
            lost = count_of(answers, "answer")
            raise Refusal(f"Deleting “{study.name}” destroys its {lost} for good. Add --yes if you mean it.")
        return run("delete", study)

    def links(self, study: Study, *, csv: Annotated[str, "also write them to this file"] = "") -> Output:
        """Print the evaluators' links."""
        personal, shared = recruiting.personal_links(study), recruiting.open_link(study)
        if csv:
            write_chunks(csv, recruiting.links_csv(study))
        if is_local_only():
            print("These links work on this machine only. Set TRIANGLE_URL to change that.", file=sys.stderr)
        lines = [f"{link['evaluator']}\t{link['url']}" for link in personal] + (
            [f"open link\t{shared}"] if shared else []
        )
        return Output({"links": personal, "open_link": shared}, *lines)

    def invite(self, study: Study, *, remind: Annotated[bool, "send reminders"] = False) -> Output:
        """E-mail the links."""
        return run("send_links", study, reminders=remind)

    def people(self, study: Study, file: str, options: Annotated[dict, reading("name", "email", "group")]) -> Output:
        """Give places their names, from a file with the columns name, email and group."""
        return run("name_evaluators", study, file=command_file(file), options=options)

    def add_places(self, study: Study, n: int, *, open_link: Annotated[bool, "on the open link"] = False) -> Output:
        """Make room for more evaluators."""
        _warn(services.warning_before_more_answers(study))
        return run("add_places", study, places=n, via_open_link=open_link, seated=study.evaluators.count())

    def crowd(self, study: Study, changes: Annotated[dict, options_of(recruiting.CrowdOptions)]) -> Output:
        """Set up a study for a crowd platform."""
        recruiting.set_crowd_options(study, **changes)
        options = {key: getattr(study, key) for key in recruiting.CrowdOptions.declared()}
        return Output(options, Table(["Setting", "Value"], list(options.items())))

    def wording(self, study: Study, *, changes: Annotated[list | None, _SET] = None) -> Output:
        """Show or change the questionnaire's words."""
        if changes:
            set_wording(study, dict(changes))
        phrases = {key: wording_of(study)[key] for key in keys_in_use(study)}
        return Output(phrases, Table(["Key", "Phrase"], list(phrases.items())))

    def evaluator(
        self,
        study: Study,
        evaluator: str,
        *,
        exclude: Annotated[str | None, _act("leave their answers out of the verdict", metavar="REASON")] = None,
        include: Annotated[bool, _act("undo an exclusion")] = False,
        drop_out: Annotated[bool, _act("stop waiting for them, and free their place")] = False,
        renew_link: Annotated[bool, _act("replace their link")] = False,
        erase: Annotated[bool, _act("delete them and their answers for good")] = False,
    ) -> Output:
        """Print all that is stored about one evaluator, or act on them."""
        person = named(study.evaluators.all(), evaluator, "evaluator")
        if erase:
            studies = sorted({other.study.name for other in same_person_elsewhere(person)})
            erase_evaluator(person)
            also = [f"Their name and address are also gone from “{name}”." for name in studies]
            return Output(
                {"erased": person.name, "also_in": studies}, f"{person.name} and their answers are erased.", *also
            )
        if drop_out:
            _warn(warning_before_dropping_out(person))
            mark_dropped_out(person)
            return Output({"dropped_out": True}, f"The study no longer waits for {person.name}, whose place is free.")
        if renew_link:
            recruiting.renew_link(person)
            return Output(
                {"path": person.get_absolute_url()}, f"{person.name} has a new link; see “triangle study links”."
            )
        if include or exclude is not None:
            if include and person.assignments.filter(answer=None).exists():
                _warn(services.warning_before_more_answers(person.study))
            services.set_exclusion(person, not include, exclude or "")
            return Output({"excluded": not include}, f"{person.name} is {'included' if include else 'excluded'}.")
        record = evaluator_record(person)
        return Output(record, json.dumps(record, cls=DjangoJSONEncoder, ensure_ascii=False, indent=1))


def _state(study: Study) -> Output:
    return Output({"study": study.name, "state": study.state}, f"“{study.name}” is {study.state}.")


def _warn(sentence: str) -> None:
    if sentence:
        print(sentence, file=sys.stderr)
