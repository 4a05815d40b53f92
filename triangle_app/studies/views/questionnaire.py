"""What evaluators see. The link is their key, so there is no session, and no other site can forge a request."""

import math
import random
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from triangle_app.studies import answering, handing_on, recruiting
from triangle_app.studies.answering import Screen, Seat
from triangle_app.studies.models import Answer, Evaluator, Study, new_token
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.protocols.base import Response
from triangle_app.studies.selectors import visible_studies
from triangle_app.studies.wording import fill, wording_of
from triangle_app.web.errors import error_page
from triangle_app.web.rates import over_limit

LinkView = Callable[[HttpRequest, str], HttpResponse]

PLACE_COOKIE = "place"
PLACE_COOKIE_SECONDS = 90 * 24 * 3600


def link_view(view: LinkView) -> LinkView:
    @login_not_required
    @csrf_exempt
    @require_http_methods(["GET", "HEAD", "POST"])
    @wraps(view)
    def guarded(request: HttpRequest, token: str) -> HttpResponse:
        if over_limit(token):
            sentence = "This link was used too often in the last minute, so this was not saved. Wait, then reload."
            response = error_page(request, 429, "Too many requests", sentence)
            response["Retry-After"] = "60"
            return response
        response = view(request, token)
        response["Cache-Control"] = "no-store"
        return response

    return guarded


@link_view
def questionnaire(request: HttpRequest, token: str) -> HttpResponse:
    seat = answering.seat_of(token)
    if seat is None or seat.study.design == Study.Design.IMPORTED:
        raise Http404
    if request.method == "POST":
        return _receive(request, seat)
    screen = answering.next_screen(seat)
    if screen is None and seat.started:
        return _last_page(seat)
    if screen is None or seat.study.state != Study.State.OPEN or answering.comes_too_late(seat, screen):
        return _notice(seat.study)
    if not seat.started:
        return _welcome(seat.study, screen.total)
    return _question(request, seat, screen)


@link_view
def join(request: HttpRequest, token: str) -> HttpResponse:
    study = get_object_or_404(visible_studies(), open_token=token)
    places = study.evaluators.filter(via_open_link=True)
    participant = recruiting.check_participant(request.GET.get(study.participant_parameter, "").strip())
    # Without a participant id, only this browser's cookie can say who is back.
    who = {"participant_id": participant} if participant else {"token": request.COOKIES.get(PLACE_COOKIE, "")[:32]}
    if known := places.filter(**who).first():
        return HttpResponseRedirect(known.get_absolute_url())
    if study.state != Study.State.OPEN:
        return _notice(study)
    if request.method != "POST":
        place = recruiting.free_places(study).first()
        return _welcome(study, place.assignments.count(), visit=new_token()) if place else _notice(study, "full")
    try:
        place = recruiting.join(study, participant=participant, visit=request.POST.get("visit", ""))
    except recruiting.StudyFull:
        return _notice(study, "full", status=409)
    response = HttpResponseRedirect(place.get_absolute_url())
    if not participant:
        response.set_cookie(
            PLACE_COOKIE,
            place.token,
            max_age=PLACE_COOKIE_SECONDS,
            path=request.path,
            secure=request.is_secure(),
            httponly=True,
            samesite="Lax",
        )
    return response


def _receive(request: HttpRequest, seat: Seat) -> HttpResponse:
    study, posted = seat.study, request.POST
    if "more" in posted:
        handing_on.volunteer(Evaluator.objects.get(pk=seat.evaluator_id))
    elif not seat.started:
        if study.state == Study.State.OPEN and "position" not in posted:
            answering.start(seat)
    elif "position" in posted or "choice" in posted:
        # The form says which screen it answers, so a stale tab cannot answer the next one unseen.
        position = posted.get("position", "")
        screen = answering.screen_at(seat, int(position)) if position.isdecimal() and len(position) < 10 else None
        if screen is None:
            return error_page(
                request, 400, "Not saved", "That answer names none of your questions. Open your link again."
            )
        response = _response(request, study, screen)
        if response is None:
            return _question(request, seat, screen, incomplete=True)
        try:
            answering.record_answer(seat, screen, response, _seconds_since(posted.get("shown", "")))
        except answering.StudyClosed:
            return _notice(study, "closed", status=409)
    return HttpResponseRedirect(request.path)


def _response(request: HttpRequest, study: Study, screen: Screen) -> Response | None:
    if request.POST.get("skip") == Answer.Skip.BROKEN:
        return Response(skip=Answer.Skip.BROKEN.value, note=request.POST.get("note", ""))
    choices = request.POST.getlist("choice")
    if study.allow_unsure and Answer.Skip.UNSURE in choices:
        return Response(skip=Answer.Skip.UNSURE.value)
    return protocol_of(study).read(choices, screen.arrangement)


def _seconds_since(shown: str) -> float | None:
    try:
        seconds = time.time() - float(shown)
    except ValueError:
        return None
    return round(seconds, 2) if math.isfinite(seconds) and 0 <= seconds < 10**8 else None


def _page(template: str, study: Study, status: int = 200, **context: Any) -> HttpResponse:
    response = HttpResponse(render_to_string(template, {"words": wording_of(study), **context}), status=status)
    if study.completion_url:
        # Browsers hold the redirects after a form to this rule too, and the last one leaves for the crowd platform.
        response._csp_replace = {"form-action": None}  # type: ignore[attr-defined]
    return response


def _welcome(study: Study, total: int, visit: str = "") -> HttpResponse:
    welcome = fill(wording_of(study)["welcome"], total=total)
    return _page("studies/questionnaire/welcome.html", study, welcome=welcome, visit=visit)


def _notice(study: Study, key: str = "", status: int = 200) -> HttpResponse:
    key = key or ("not_open" if study.state == Study.State.DRAFT else "closed")
    return _page("studies/questionnaire/notice.html", study, status, notice=wording_of(study)[key])


def _last_page(seat: Seat) -> HttpResponse:
    study = seat.study
    if study.completion_url and not study.completion_code:
        return HttpResponseRedirect(study.completion_url)
    more = not study.completion_code and handing_on.left_over_for(study, seat.evaluator_id).exists()
    return _page(
        "studies/questionnaire/thanks.html", study, code=study.completion_code, url=study.completion_url, more=more
    )


def _question(request: HttpRequest, seat: Seat, screen: Screen, incomplete: bool = False) -> HttpResponse:
    study, texts = seat.study, answering.texts_of(screen)
    protocol, words = protocol_of(study), wording_of(study)
    if protocol.shows_anchor:
        labels = list("ABCDEFGHIJ")
    else:
        # Neutral codes, as in sensory testing: they suggest no order, and stay put on reload.
        labels = [str(code) for code in random.Random(screen.assignment_id).sample(range(100, 1000), 3)]
        if study.one_at_a_time:
            # The texts are gone when the choice comes, and people remember an order better than a code.
            labels = [f"{place} ({code})" for place, code in enumerate(labels, 1)]
    typed = dict(enumerate(request.POST.getlist("choice")))
    options = [
        {
            "article": texts[int(text)],
            "value": protocol.places[place],
            "keys": f"{labels[place]} {place + 1}" if protocol.shows_anchor else str(place + 1),
            "label": fill(words["candidate"], label=labels[place]),
            "button": fill(words["choose"], label=labels[place]),
            "rating_label": fill(words["rating"], label=labels[place]),
            "typed": typed.get(place, ""),
        }
        for place, text in enumerate(screen.arrangement)
    ]
    shown = request.POST.get("shown") or request.GET.get("shown", "")
    step = request.GET.get("step", "0") if request.GET.get("position") == str(screen.position) else "0"
    return _page(
        protocol.template,
        study,
        400 if incomplete else 200,
        screen=screen,
        counter=fill(words["counter"], number=screen.position, total=screen.total),
        anchor=texts[0] if protocol.shows_anchor else None,
        options=options,
        is_list=study.material == Study.Material.KEYPHRASES,
        allow_unsure=study.allow_unsure,
        incomplete=incomplete,
        shown=shown if _seconds_since(shown) is not None else f"{time.time():.2f}",
        step=(int(step) if step in ("1", "2", "3") else 0) if study.one_at_a_time and not incomplete else None,
        action=request.path,
    )
