"""Sending evaluators their links."""

from smtplib import SMTPDataError, SMTPNotSupportedError, SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.utils import timezone

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.addresses import site_url
from triangle_app.jobs.commit import committing, in_steps
from triangle_app.names import count_of, first_few
from triangle_app.studies.models import Evaluator, Study
from triangle_app.studies.selectors import evaluator_progress
from triangle_app.studies.wording import fill, words_for

# What concerns one message only. Django raises ValueError for an address that it cannot write.
REFUSED = (SMTPRecipientsRefused, SMTPDataError, SMTPNotSupportedError, ValueError)
MOST_NAMED = 20


def check_mail_is_possible(study: Study) -> None:
    if not settings.MAIL_IS_SET_UP:
        raise Refusal(
            "This installation cannot send e-mail. Set EMAIL_URL, or download the links and send them yourself."
        )
    if study.state != Study.State.OPEN:
        raise Refusal(f"“{study.name}” is not open, so its links would not work. Launch or reopen it first.")


def send_links(study: Study, *, reminders: bool, since: str = "", progress: Progress = quietly) -> int:
    """Invite everybody not yet invited, or remind those who have not finished and were not reminded ``since``."""
    check_mail_is_possible(study)
    already = set(study.evaluators.filter(reminded_at__gte=since).values_list("pk", flat=True)) if since else set()
    waiting = [
        person
        for person in evaluator_progress(study)
        if person.email and person.answered < person.assigned and bool(person.invited_at) == reminders
        if not (person.dropped_out_at or person.excluded_at or person.pk in already)
    ]
    refused: list[str] = []
    sent, person = 0, None
    try:
        with in_steps(), get_connection() as server:
            for person in waiting:
                progress("Sending e-mail", sent + len(refused), len(waiting))
                unchanged = Evaluator.objects.filter(pk=person.pk, email=person.email, token=person.token)
                if not unchanged.filter(study__state=Study.State.OPEN).exists():
                    continue
                server.open()
                try:
                    server.send_messages([_message(study, person, reminders)])
                except REFUSED as error:
                    refused.append(f"{person.email} ({_reason(error)})")
                    server.close()  # Some servers hang up after a refusal.
                    continue
                with committing():
                    unchanged.update(**{"reminded_at" if reminders else "invited_at": timezone.now()})
                sent += 1
    except OSError as error:
        raise Refusal(
            f"The mail server failed after {count_of(sent, 'message')}{f', at {person.email}' if person else ''} "
            f"({_reason(error)}). Check EMAIL_URL; then try again."
        ) from None
    if refused:
        raise Refusal(
            f"Sent {count_of(sent, 'message')}, but the mail server refused {first_few(refused, MOST_NAMED)}. "
            "Mend those addresses and try again, or send those people their links yourself."
        )
    return sent


def _message(study: Study, person: Evaluator, is_reminder: bool) -> EmailMessage:
    words = words_for(study, person.assigned)
    subject, body = (
        fill(words[key], left=person.assigned - person.answered, link=site_url() + person.get_absolute_url())
        for key in ("mail_subject", "reminder" if is_reminder else "mail")
    )
    return EmailMessage(" ".join(subject.split()), body, to=[person.email])


def _reason(error: Exception) -> str:
    """The server's own reply, where there is one."""
    parts = next(iter(error.recipients.values())) if isinstance(error, SMTPRecipientsRefused) else error.args
    words = (part.decode(errors="replace") if isinstance(part, bytes) else str(part) for part in parts)
    return " ".join(" ".join(words).split())[:200]
