"""Getting people into a study: naming them, their personal links, and the open link."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator, validate_email
from django.urls import reverse

from evaluation.errors import Refusal
from evaluation.options import Options, option
from triangle_app.addresses import site_url
from triangle_app.database import interactive_transaction
from triangle_app.files.options import shortened
from triangle_app.files.writing import csv_chunks
from triangle_app.studies.models import Evaluator, Study, new_token
from triangle_app.studies.places import add_replacements, vacancies
from triangle_app.studies.services import changing, warning_before_more_answers


class Person(NamedTuple):
    name: str = ""
    email: str = ""
    group: str = ""


def personal_links(study: Study) -> list[dict[str, str]]:
    if study.design == Study.Design.IMPORTED:
        raise Refusal(f"The answers of “{study.name}” came from a file, so it has no links. Copy it to ask people.")
    address = site_url()
    return [
        {"evaluator": person.name, "path": path, "url": address + path, "email": person.email, "group": person.group}
        for person in study.evaluators.filter(via_open_link=False)
        if (path := person.get_absolute_url())
    ]


def links_csv(study: Study) -> Iterator[bytes]:
    columns = ["evaluator", "email", "group", "url"]
    return csv_chunks(columns, [[link[column] for column in columns] for link in personal_links(study)])


def open_link(study: Study) -> str | None:
    has_places = study.evaluators.filter(via_open_link=True).exists()
    return site_url() + reverse("studies:join", args=[study.open_token]) if has_places else None


def name_evaluators(study: Study, people: Iterable[Person]) -> int:
    """Update the people who are known by name or address, and give the others places that are unused or given up."""
    checked = [_checked(person) for person in people]
    if twice := [name for name, count in Counter(person.name for person in set(checked)).items() if count > 1]:
        raise Refusal(f"Two people are named “{shortened(twice[0])}”. Give them different names.")
    with changing(study):
        seats = list(study.evaluators.select_for_update(no_key=True))
        by_name = {seat.name: seat for seat in seats}
        by_email = {seat.email.lower(): seat for seat in seats if seat.email}
        listed = {person.name for person in checked}
        free = [seat for seat in reversed(seats) if _is_unused(seat) and seat.name not in listed]
        may_replace = study.state == Study.State.OPEN and not warning_before_more_answers(study)
        for person in checked:
            seat = by_email.get(person.email.lower()) or by_name.get(person.name)
            # A replacement in a complete study would change its rule, and adding places asks about that first.
            if seat is None and not free and may_replace and vacancies(study) > 0:
                free = add_replacements(study, 1, via_open_link=False)
            if seat is None and not free:
                raise Refusal(f"There is no unused place left for “{shortened(person.name)}”. Add places first.")
            if seat is None:
                # Its old link may have been handed out, and two people must never share one.
                seat = free.pop()
                seat.token = new_token()
            elif seat.email and person.email and seat.email.lower() != person.email.lower():
                raise Refusal(f"Two people are named “{shortened(person.name)}”. Give them different names.")
            if person.name not in by_name and (person.name != person.email or not seat.email):
                seat.name = person.name
            seat.email, seat.group = person.email or seat.email, person.group or seat.group
            seat.save()
            by_name[seat.name] = seat
            if seat.email:
                by_email[seat.email.lower()] = seat
    return len(checked)


def update_evaluator(evaluator: Evaluator, **changes: str) -> None:
    with changing(evaluator.study) as study:
        evaluator.refresh_from_db()
        person = _checked(Person(evaluator.name, evaluator.email, evaluator.group)._replace(**changes))
        if study.evaluators.filter(name=person.name).exclude(pk=evaluator.pk).exists():
            raise Refusal(f"Somebody else is named “{person.name}”. Choose another name.")
        if evaluator.email != person.email:
            evaluator.invited_at = None
        evaluator.name, evaluator.email, evaluator.group = person
        evaluator.save(update_fields=["name", "email", "group", "invited_at"])


def renew_link(evaluator: Evaluator) -> None:
    with interactive_transaction():
        evaluator.token, evaluator.invited_at = new_token(), None
        evaluator.save(update_fields=["token", "invited_at"])


def _is_unused(seat: Evaluator) -> bool:
    taken = seat.via_open_link or seat.email or seat.started_at or seat.dropped_out_at or seat.excluded_at
    return not taken and seat.is_unnamed and seat.study.design != Study.Design.IMPORTED


def _checked(person: Person) -> Person:
    name, email, group = (" ".join(part.replace("\x00", "").split()) for part in person)
    try:
        if email:
            validate_email(email)
    except ValidationError:
        raise Refusal(f"“{shortened(email)}” is not an e-mail address. Mend it or leave it out.") from None
    if not (name or email) or max(len(name or email), len(group)) > 200:
        raise Refusal("Everybody needs a name or an e-mail address; names and groups have at most 200 characters.")
    return Person(name or email, email, group)


@dataclass(frozen=True, kw_only=True)
class CrowdOptions(Options):
    participant_parameter: str = option(
        "PROLIFIC_PID", "Participant parameter", "The part of the address that names the participant."
    )
    completion_code: str = option("", "Completion code", "Shown once all of a person's answers are stored.")
    completion_url: str = option("", "Completion address", "Where people from the open link go next.")


def set_crowd_options(study: Study, **changes: str) -> None:
    """Change any of the `CrowdOptions`."""
    with changing(study):
        for name, value in changes.items():
            setattr(study, name, value)
        if not study.participant_parameter.replace("-", "_").isidentifier() or len(study.participant_parameter) > 60:
            raise Refusal("The participant parameter is one word of a URL, such as PROLIFIC_PID or workerId.")
        if len(study.completion_code) > 200 or len(study.completion_url) > 1000:
            raise Refusal("A completion code has at most 200 characters, and a completion address 1,000.")
        try:
            if study.completion_url:
                URLValidator(schemes=["http", "https"])(study.completion_url)
        except ValidationError:
            raise Refusal("The completion address must be a whole address that starts with https://.") from None
