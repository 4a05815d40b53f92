"""What evaluators see. The link is their key, so there is no session, and no other site can forge a request."""

import math
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from csp.decorators import csp_replace
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from triangle_app.storage import DISK_FULL, is_disk_full
from triangle_app.studies import answering, places
from triangle_app.studies.answering import Screen, Seat
from triangle_app.studies.models import Answer, Assignment, Study, new_token
from triangle_app.studies.protocols import protocol_of
from triangle_app.studies.protocols.base import Response
from triangle_app.studies.screens import hidden_questions, texts_of
from triangle_app.studies.selectors import visible_studies
from triangle_app.studies.wording import fill, words_for
from triangle_app.web.errors import explain_failure
from triangle_app.web.rates import over_limit
from triangle_app.web.responses import whole_number

PLACE_COOKIE = "place"
PLACE_COOKIE_SECONDS = 90 * 24 * 3600


@login_not_required
@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
def questionnaire(request: HttpRequest, token: str) -> HttpResponseBase:
    seat = answering.seat_of(token)
    if seat is None or seat.study.design == Study.Design.IMPORTED:
        raise Http404
    pages = Pages(request, seat.study)
    return _guarded(pages, token, lambda: (_receive if request.method == "POST" else _show)(pages, seat))


@login_not_required
@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, token: str) -> HttpResponseBase:
    pages = Pages(request, get_object_or_404(visible_studies().exclude(design=Study.Design.IMPORTED), open_token=token))
    return _guarded(pages, token, lambda: _join(pages))


@csrf_exempt  # It stores nothing.
def preview(request: HttpRequest, pk: int) -> HttpResponse:
    """The pages of the study's first place, for its owner. Screens that are still blank get the first questions."""
    study = get_object_or_404(visible_studies().exclude(design=Study.Design.IMPORTED), pk=pk)
    pages, screens = (
        Pages(request, study, previewing=True),
        Assignment.objects.filter(evaluator=study.evaluators.first()),
    )
    position = whole_number((request.POST if request.method == "POST" else request.GET).get("position")) or 0
    if request.method == "POST":
        return HttpResponseRedirect(f"{request.path}?position={position + 1}")
    if not position:
        return pages.render("welcome")
    if (shown := screens.filter(position=position).first()) is None:
        return pages.render("thanks", code=study.completion_code)
    questions = study.questions.filter(is_check=False).order_by("number")
    question = shown.question or questions[(position - 1) % questions.count()]
    screen = Screen(shown.pk, position, screens.count(), shown.arrangement, question.pk, question.text_ids)
    return pages.question(screen, hidden_questions(study, study.corpus.version))


@dataclass(frozen=True)
class Pages:
    """Renders the questionnaire in a study's own words."""

    request: HttpRequest
    study: Study
    previewing: bool = False

    def render(self, name: str, status: int = 200, **context: Any) -> HttpResponse:
        template = name if "/" in name else f"studies/questionnaire/{name}.html"
        context = {"study": self.study, "previewing": self.previewing, "action": self.request.path, **context}
        words = context.get("words") or words_for(self.study)
        return HttpResponse(render_to_string(template, context | {"words": words}), status=status)

    def notice(self, key: str = "", status: int = 200, cause: str = "") -> HttpResponse:
        words = words_for(self.study)
        key = key or ("not_open" if self.study.state == Study.State.DRAFT else "closed")
        return self.render("notice", status, words=words, notice=words[key], cause=cause)

    def question(self, screen: Screen, hidden: frozenset[int], *, incomplete: bool = False) -> HttpResponse:
        request, study = self.request, self.study
        protocol, words = protocol_of(study), words_for(study, screen.total)
        shown = request.POST.get("shown") or request.GET.get("shown", "")
        context = {
            "words": words,
            "screen": screen,
            "counter": fill(words["counter"], number=screen.position),
            "shown": shown if _seconds_since(shown) is not None else str(time.time()),
        }
        if screen.question_id in hidden:
            return self.render("withdrawn", 200, **context)
        texts = texts_of(screen.text_ids, words["language"])
        step = request.GET.get("step", "0") if request.GET.get("position") == str(screen.position) else "0"
        return self.render(
            protocol.template,
            400 if incomplete else 200,
            anchor=texts[0] if protocol.shows_anchor else None,
            options=[option | {"article": texts[option["text"]]} for option in self._options(screen, words)],
            offer_neither="neither" in protocol.own_phrases,
            incomplete=incomplete,
            step=(int(step) if step in ("1", "2", "3") else 0)
            if study.recipe.get("one_at_a_time") and not incomplete
            else None,
            **context,
        )

    def _options(self, screen: Screen, words: dict[str, str]) -> list[dict[str, Any]]:
        """The candidates in reading order."""
        protocol, typed = protocol_of(self.study), dict(enumerate(self.request.POST.getlist("choice")))
        if protocol.shows_anchor:
            labels = list("ABCDEFGHIJ")
        else:
            # Neutral codes, as in sensory testing: they suggest no order, and stay put on reload.
            labels = [str(code) for code in random.Random(screen.assignment_id).sample(range(100, 1000), 3)]
            if self.study.recipe.get("one_at_a_time"):
                # The texts are gone when the choice comes, and people remember an order better than a code.
                labels = [f"{place} ({code})" for place, code in enumerate(labels, 1)]
        candidates = list(zip(protocol.places, map(int, screen.arrangement), strict=False))
        if words["direction"] == "rtl" and "right" in protocol.places:
            candidates.reverse()
        return [
            {
                "text": text,
                "value": place,
                "keys": f"{labels[index]} {index + 1}" if protocol.shows_anchor else str(index + 1),
                "label": fill(words["candidate"], label=labels[index]),
                "button": fill(words["choose"], label=labels[index]),
                "rating_label": fill(words["rating"], label=labels[index]),
                "typed": typed.get(index, ""),
            }
            for index, (place, text) in enumerate(candidates)
        ]


def _guarded(pages: Pages, token: str, respond: Callable[[], HttpResponse]) -> HttpResponseBase:
    """Limit a link's rate, and explain failures in the study's words."""
    try:
        if over_limit(token):
            response = pages.notice("too_often", 429)
            response["Retry-After"] = "60"
        else:
            response = respond()
    except Exception as error:
        if (explained := explain_failure(pages.request, error)) is None:
            raise
        response = pages.notice("failed", explained.status_code, DISK_FULL if is_disk_full(error) else "")
    response["Cache-Control"] = "no-store"
    if pages.study.completion_url:
        # Browsers apply form-action to the redirects after a form too, and the last one leaves for the crowd platform.
        return csp_replace({"form-action": None})(lambda request: response)(pages.request)
    return response


def _show(pages: Pages, seat: Seat) -> HttpResponse:
    study = seat.study
    if not seat.may_answer and not (seat.started and answering.has_finished(seat)):
        return pages.notice()
    if not seat.started:
        return pages.render("welcome")
    if screen := answering.next_screen(seat):
        return pages.question(screen, seat.hidden)
    address = study.completion_url if seat.via_open_link else ""
    if address and not study.completion_code:
        return HttpResponseRedirect(address)
    return pages.render("thanks", code=study.completion_code, url=address)


def _join(pages: Pages) -> HttpResponse:
    request, study = pages.request, pages.study
    participant, joined = (
        request.GET.get(study.participant_parameter, "").strip(),
        study.evaluators.filter(via_open_link=True),
    )
    # A platform's unfilled placeholder would make everybody the same person.
    if len(participant) > 200 or not participant.isprintable() or re.search(r"[{}%$]", participant):
        return pages.notice("no_participant", 400)
    # Without a participant id, only this browser's cookie can say who is back.
    who = {"participant_id": participant} if participant else {"token": request.COOKIES.get(PLACE_COOKIE, "")[:32]}
    if known := joined.filter(**who).first():
        return HttpResponseRedirect(known.get_absolute_url())
    if study.state != Study.State.OPEN:
        return pages.notice()
    if request.method != "POST" and places.has_room(study):
        return pages.render("welcome", visit=new_token(), action=request.get_full_path())
    if request.method != "POST" or not (place := places.join(study, participant, request.POST.get("visit", ""))):
        return pages.notice(
            "busy" if places.under_way(joined).exists() else "full", 409 if request.method == "POST" else 200
        )
    if seat := answering.seat_of(place.token):
        answering.next_screen(seat)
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


def _receive(pages: Pages, seat: Seat) -> HttpResponse:
    posted = pages.request.POST
    if not seat.started:
        if seat.may_answer and "position" not in posted:
            answering.start(seat)
    elif "position" in posted or "choice" in posted:
        # The form says which screen it answers, so a stale tab cannot answer the next one unseen.
        if (screen := answering.screen_at(seat, whole_number(posted.get("position")) or 0)) is None:
            return pages.notice("no_question", 400)
        if (response := _response(pages.request, seat, screen)) is None:
            return pages.question(screen, seat.hidden, incomplete=True)
        try:
            answering.record_answer(seat, screen, response, _seconds_since(posted.get("shown", "")))
        except answering.StudyClosed:
            return pages.notice("closed", 409)
    return HttpResponseRedirect(pages.request.path)


def _response(request: HttpRequest, seat: Seat, screen: Screen) -> Response | None:
    if request.POST.get("skip") == Answer.Skip.BROKEN:
        return Response(skip=Answer.Skip.BROKEN.value, note=request.POST.get("note", ""))
    choices, protocol = request.POST.getlist("choice"), protocol_of(seat.study)
    offered = {
        Answer.Skip.UNSURE: seat.study.recipe.get("allow_unsure"),
        Answer.Skip.NEITHER: "neither" in protocol.own_phrases,
        Answer.Skip.WITHDRAWN: screen.question_id in seat.hidden,
    }
    if skips := [skip.value for skip in offered if offered[skip] and skip in choices]:
        return Response(skip=skips[0])
    return protocol.read(choices, screen.arrangement)


def _seconds_since(shown: str) -> float | None:
    try:
        seconds = time.time() - float(shown)
    except ValueError:
        return None
    return round(seconds, 2) if math.isfinite(seconds) and 0 <= seconds < 10**8 else None
