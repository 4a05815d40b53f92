"""Filters and tags that every template has."""

import math
import secrets
import shutil
from html import escape
from typing import Any

from django import template
from django.conf import settings
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from triangle_app.files.values import paragraphs
from triangle_app.jobs.selectors import a_worker_is_alive, just_committed
from triangle_app.studies.protocols import kind_of

register = template.Library()

LOW_DISK_BYTES = 200 * 2**20

register.filter(kind_of)
register.filter(paragraphs)


@register.filter
def percent(share: float | None, digits: int = 0) -> str:
    return f"{100 * share:.{digits}f}%" if isinstance(share, int | float) and math.isfinite(share) else "–"


@register.filter
def prose(text: str) -> str:
    """A text as paragraphs, each in its own direction. Quicker than a template's loop, which a crowd would feel."""
    body = "".join(f'<p dir="auto">{escape(paragraph)}</p>' for paragraph in paragraphs(text))
    return mark_safe(f'<div class="prose">{body}</div>')


@register.filter
def article(shown: Any) -> str:
    """Anything with a ``title`` and a ``text``."""
    title = format_html('<h3 dir="auto">{}</h3>', shown.title) if shown.title else ""
    return mark_safe(title + prose(shown.text))


@register.simple_tag
def site_troubles() -> list[str]:
    troubles = []
    if shutil.disk_usage(settings.TRIANGLE_HOME).free < LOW_DISK_BYTES:
        troubles.append("The server's disk is full or nearly so. Free some space, or answers cannot be saved.")
    if not a_worker_is_alive():
        command = "triangle worker" if settings.CELERY_BROKER_URL else "triangle serve"
        troubles.append(
            f"No worker is running, so imports, training and results wait. Answers are still saved. Start “{command}”."
        )
    return troubles


@register.simple_tag
def just_restored() -> bool:
    """A restore signs everybody out, so only the sign-in page can say that it worked."""
    return just_committed("site.restore")


@register.simple_tag(takes_context=True)
def nav_link(context: template.Context, path: str, label: str, exact: bool = False) -> str:
    """A link that marks itself when the page is at, or below, its path."""
    here = context["request"].path
    current = here == path if exact else here.startswith(path)
    return format_html('<a href="{}"{}>{}</a>', path, mark_safe(' aria-current="page"') if current else "", label)


@register.simple_block_tag
def confirm(content: str, label: str, style: str = "", name: str = "", value: str = "") -> str:
    """A form's submit button that first shows the consequence and asks. It needs no script."""
    button = {"label": label, "style": style, "name": name, "value": value}
    return render_to_string(
        "parts/confirm.html", {"id": f"confirm-{secrets.token_hex(4)}", "consequence": content, **button}
    )
