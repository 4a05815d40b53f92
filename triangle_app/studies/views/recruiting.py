"""Links, invitations and single evaluators."""

import csv
import json
from email.utils import parseaddr
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import messages
from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from evaluation.errors import Refusal
from triangle_app.addresses import is_local_only, site_url
from triangle_app.jobs.views import start_job
from triangle_app.names import count_of
from triangle_app.storage import save_upload
from triangle_app.studies import mailing, recruiting, services
from triangle_app.studies.erasure import erase_evaluator, same_person_elsewhere
from triangle_app.studies.exporting import answers_csv, evaluator_record
from triangle_app.studies.forms import CrowdForm, PeopleForm, PersonForm, PlacesForm, WordingForm
from triangle_app.studies.job_requests import study_job
from triangle_app.studies.models import Evaluator, Study
from triangle_app.studies.places import (
    idle_open_places,
    mark_dropped_out,
    unused_open_places,
    warning_before_dropping_out,
)
from triangle_app.studies.recruiting import Person
from triangle_app.studies.selectors import evaluator_progress, visible_studies
from triangle_app.studies.uploads import is_people_header
from triangle_app.studies.wording import set_wording
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import download, page_of, render_form


def links(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(visible_studies().exclude(design=Study.Design.IMPORTED), pk=pk)
    sent = request.POST.get("form")
    people = PeopleForm(*((request.POST, request.FILES) if sent == "people" else ()))
    places = PlacesForm(request.POST if sent == "places" else None)
    crowd = CrowdForm(request.POST if sent == "crowd" else None, initial=vars(study))
    if people.is_valid():
        if file := people.cleaned_data["file"]:
            return start_job(request, *study_job("name_evaluators", study, file=save_upload(file)))
        with refusals_shown_on(people):
            count = recruiting.name_evaluators(study, _typed_people(people.cleaned_data["people"]))
            messages.success(
                request, f"Named {count_of(count, 'evaluator')}. New people have new links: send those shown here."
            )
            return redirect("studies:links", pk)
    if places.is_valid():
        job = study_job("add_places", study, seated=study.evaluators.count(), **places.cleaned_data)
        return start_job(request, *job)
    if crowd.is_valid():
        with refusals_shown_on(crowd):
            recruiting.set_crowd_options(study, **crowd.changes())
            messages.success(request, "The settings for crowd platforms are saved.")
            return redirect("studies:links", pk)
    everybody = evaluator_progress(study)
    on_open_link = [person for person in everybody if person.via_open_link and not person.dropped_out_at]
    context = {
        "study": study,
        "page": page_of(request, [person for person in everybody if not person.via_open_link], 100),
        "address": site_url(),
        "local_only": is_local_only(),
        "open_link": recruiting.open_link(study),
        "open_places": len(on_open_link),
        "open_taken": len(on_open_link) - unused_open_places(study).count() - idle_open_places(study).count(),
        "rule_warning": services.warning_before_more_answers(study),
        "can_mail": settings.MAIL_IS_SET_UP,
        "has_addresses": any(person.email for person in everybody),
        "forms": {"people": people, "places": places, "crowd": crowd},
    }
    return render(request, "studies/links.html", context, status=400 if sent else 200)


def _typed_people(text: str) -> list[Person]:
    """Lines typed, or pasted from a spreadsheet or an address book. The part with an @ is the address."""
    people: list[Person] = []
    for number, line in enumerate(filter(str.strip, text.splitlines())):
        delimiter = next((mark for mark in "\t;" if mark in line), ",")
        parts = [part.strip() for part in next(csv.reader([line[:2000]], delimiter=delimiter, skipinitialspace=True))]
        if not number and is_people_header(parts):
            continue
        at = next((index for index, part in enumerate(parts) if "@" in part), None)
        if at is None:
            people.append(Person(parts[0], "", " ".join(parts[1:])))
        else:
            shown_name, address = parseaddr(parts[at])
            people.append(Person(" ".join([*parts[:at], shown_name]), address or parts[at], " ".join(parts[at + 1 :])))
    return people


def links_csv(request: HttpRequest, pk: int) -> HttpResponseBase:
    study = get_object_or_404(visible_studies(), pk=pk)
    return download(recruiting.links_csv(study), f"{study.name} links.csv")


@require_POST
def send_links(request: HttpRequest, pk: int) -> HttpResponse:
    study, reminders = get_object_or_404(visible_studies(), pk=pk), "reminders" in request.POST
    mailing.check_mail_is_possible(study)
    job = study_job("send_links", study, reminders=reminders, since=timezone.now().isoformat() if reminders else "")
    return start_job(request, *job, key=f"mail-{pk}-{reminders}")


def wording(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(visible_studies(), pk=pk)
    form = WordingForm(request.POST or None, study=study)
    if form.is_valid():
        with refusals_shown_on(form):
            set_wording(study, form.changes())
            messages.success(request, "The wording is saved, and evaluators see it from now on.")
            return redirect("studies:wording", pk)
    return render_form(request, "studies/wording.html", form, study=study)


def export(request: HttpRequest, pk: int) -> HttpResponseBase:
    study = get_object_or_404(visible_studies(), pk=pk)
    return download(answers_csv(study), f"{study.name} answers.csv")


def _evaluator(pk: int) -> Evaluator:
    return get_object_or_404(Evaluator.objects.select_related("study"), pk=pk, study__in=visible_studies())


def evaluator(request: HttpRequest, pk: int) -> HttpResponse:
    person = _evaluator(pk)
    form = PersonForm(request.POST or None, initial=vars(person))
    if form.is_valid():
        with refusals_shown_on(form):
            recruiting.update_evaluator(person, **form.changes())
            messages.success(request, "Saved.")
            return redirect("studies:evaluator", pk)
    context = {
        "study": person.study,
        "person": person,
        "waiting": person.assignments.filter(answer=None).count(),
        "address": site_url(),
        "drop_warning": warning_before_dropping_out(person),
        "elsewhere": same_person_elsewhere(person),
        "rule_warning": person.study.state == Study.State.OPEN and services.warning_before_more_answers(person.study),
    }
    return render_form(request, "studies/evaluator.html", form, **context)


@require_POST
def exclude(request: HttpRequest, pk: int) -> HttpResponse:
    person = _evaluator(pk)
    services.set_exclusion(person, request.POST.get("action") != "include", request.POST.get("reason", ""))
    query = urlencode({key: value for key in ("show", "page") if (value := request.POST.get(key))})
    return redirect(f"{person.study.get_absolute_url()}evaluators/{'?' * bool(query)}{query}#evaluator-{pk}")


@require_POST
def drop_out(request: HttpRequest, pk: int) -> HttpResponse:
    mark_dropped_out(_evaluator(pk))
    messages.success(request, "The study no longer waits for this person, and their place is free.")
    return redirect("studies:evaluator", pk)


@require_POST
def renew_link(request: HttpRequest, pk: int) -> HttpResponse:
    recruiting.renew_link(_evaluator(pk))
    messages.success(request, "The old link no longer works. Send the new one.")
    return redirect("studies:evaluator", pk)


def evaluator_data(request: HttpRequest, pk: int) -> HttpResponseBase:
    person = _evaluator(pk)
    document = json.dumps(evaluator_record(person), cls=DjangoJSONEncoder, ensure_ascii=False, indent=1)
    return download([document.encode()], f"{person.study.name} evaluator {pk}.json", "application/json")


@require_POST
def erase(request: HttpRequest, pk: int) -> HttpResponse:
    person = _evaluator(pk)
    if "sure" not in request.POST:
        raise Refusal("Nothing was erased. Go back and confirm it.")
    erase_evaluator(person)
    messages.success(request, "The person and their answers are erased. Backups made before now still hold them.")
    return redirect(person.study)
