"""A sequential study that closes itself.

The stopping rule's guarantee is about the moment at which it is met. An answer may be on its way just then, and it is
kept and counted; but it must not turn the verdict that the owner was told into another, so that verdict is stored.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from django.urls import reverse
from django.utils import timezone

from triangle_app.addresses import site_url
from triangle_app.database import interactive_transaction
from triangle_app.jobs.commit import committing
from triangle_app.results.models import Decision
from triangle_app.results.selectors import stamp_of
from triangle_app.studies import services as studies
from triangle_app.studies.analysis.findings import Findings
from triangle_app.studies.models import Study

if TYPE_CHECKING:
    from triangle_app.results.result import StudyResult


@dataclass(frozen=True, kw_only=True)
class SelfClosing:
    closed_at: str
    answers: int
    verdict: dict[str, Any]  # As it was stored.
    stands: bool
    text: str


def close_if_decided(study: Study, result: StudyResult) -> bool:
    """``study`` is as it was when ``result`` was computed. Returns whether that result is now out of date."""
    if not (study.state == Study.State.OPEN and study.is_sequential and study.close_when_decided):
        return False
    if not result.findings.verdict.winner:
        return False
    with committing():
        current = Study.objects.select_for_update().filter(pk=study.pk).first()
        # If somebody was excluded meanwhile, the verdict rests on the wrong answers.
        if current is None or stamp_of(current) != stamp_of(study) or not current.close_when_decided:
            return False
        studies.close_study(current)
        Decision.objects.create(
            study=current,
            closed_at=current.closed_at or timezone.now(),
            answers=result.answers,
            counted=[person.id for person in result.people if not person.excluded],
            excluded=[person.id for person in result.people if person.excluded],
            verdict=asdict(result.findings.verdict),
        )
    return True


def tell_owner(study: Study) -> None:
    """Apart from closing, so that a worker that dies in between still tells them when its job is run again."""
    for decision in Decision.objects.filter(study=study, owner_told=False):
        link = site_url() + reverse("results:dashboard", args=[study.pk])
        body = f"{decision.verdict['text']}\n\nThe study closed itself after {decision.answers:,} answers.\n{link}"
        studies.notify_owner(study, f"{study.name} has a winner: {decision.verdict['winner']}", body)
        with interactive_transaction():
            Decision.objects.filter(pk=decision.pk).update(owner_told=True)


def self_closing(
    study: Study, findings: Findings, counted: set[int], answers: int
) -> tuple[Findings, SelfClosing | None]:
    """How the study closed itself, if it did. That verdict stands until the owner changes what it rested on."""
    decision = Decision.objects.filter(study=study).order_by("-pk").first()
    if decision is None:
        return findings, None
    still_closed = study.state == Study.State.CLOSED and study.closed_at == decision.closed_at
    stands = still_closed and decision.holds_for(counted)
    text = f"The study closed itself after {decision.answers:,} answers, when its stopping rule was met."
    if not stands:
        change = "the people who count have changed" if still_closed else "it was reopened"
        text += f" It named {decision.verdict['winner']} then. Since {change}, the verdict has been worked out afresh."
    elif late := answers - decision.answers:
        text += f" {late:,} more arrived as it closed, and the figures include them."
        if findings.verdict.winner != decision.verdict["winner"]:
            text += " With them the rule would not have stopped yet, but it is valid at the moment when it is met."
            stored = {key: value for key, value in decision.verdict.items() if key not in ("text", "notes")}
            note = f"This verdict rests on the {decision.answers:,} answers that closed the study."
            findings = replace(findings, verdict=replace(findings.verdict, **stored).noting(note), next_step="")
    closed_at = decision.closed_at.isoformat()
    return findings, SelfClosing(
        closed_at=closed_at, answers=decision.answers, verdict=decision.verdict, stands=stands, text=text
    )
