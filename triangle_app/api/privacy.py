"""Keeping evaluators' e-mail addresses from read-only tokens."""

import re
from typing import Any

from django.db.models import Q
from django.http import HttpRequest

from triangle_app.api.access import token_of
from triangle_app.studies.models import Study

_ADDRESS = re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")


def as_the_caller_may_see(request: HttpRequest, study: Study, document: Any) -> Any:
    """An address may also be somebody's name, or turn up in a note, so it is replaced wherever it appears."""
    if token_of(request).can_write:
        return document
    people = study.evaluators.filter(Q(name__contains="@") | ~Q(email="")).values_list("pk", "name", "email")
    stand_ins = {
        address.lower(): f"evaluator-{pk}"
        for pk, name, email in people
        for address in _ADDRESS.findall(f"{name} {email}")
    }
    # A whole name has its own stand-in, so that two people who share an address are not merged.
    names = {name: f"evaluator-{pk}" for pk, name, _ in people if "@" in name}

    def hidden(value: Any) -> Any:
        if isinstance(value, str) and "@" in value:
            return names.get(value) or _ADDRESS.sub(lambda found: stand_ins.get(found[0].lower(), found[0]), value)
        if isinstance(value, dict):
            return {hidden(key): hidden(inner) for key, inner in value.items()}
        return list(map(hidden, value)) if isinstance(value, list | tuple) else value

    return hidden(document) if names or stand_ins else document
