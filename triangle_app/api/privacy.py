"""What a read-only token may not learn from a study: e-mail addresses, and articles that readers may not see."""

import re
from collections.abc import Iterator
from typing import Any

from django.db.models import Q
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from triangle_app.api.access import token_of
from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import ids_among, known_articles, showable_revisions
from triangle_app.studies.models import Study

_ADDRESS = re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")
# The keys under which answers and results name articles.
_ID_KEYS = {"articles", "choice", "id", "reference", "texts"}


def as_the_caller_may_see(request: HttpRequest, study: Study, document: Any) -> Any:
    if token_of(request).can_write:
        return document
    return _without_addresses(study, _without_hidden_articles(study.corpus, document))


def _without_hidden_articles(corpus: Corpus, document: Any) -> Any:
    """Imported answers may name an article under embargo, and any article may be withdrawn after it was judged."""
    named = {id for holder in _objects(document) for key in _ID_KEYS for id in _ids(holder.get(key))}
    hidden = named - ids_among(showable_revisions(corpus, by_lookup=True), named)
    # A withdrawn article's id has been public. A stand-in is the same on every page, so answers can still be joined.
    known = known_articles(corpus.pk, corpus.version, hidden)
    stand_ins = {id: f"hidden-{salted_hmac('article', id).hexdigest()[:12]}" for id in hidden if known.get(id)}
    for holder in _objects(document) if hidden else ():
        if "headline" in holder and holder.get("id") in hidden:
            holder.update(headline="", title="", category="")
        for key in _ID_KEYS & holder.keys():
            if ids := [stand_ins.get(id, id) for id in _ids(holder[key])]:
                holder[key] = ids if isinstance(holder[key], list) else ids[0]
    return document


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(inner)


def _ids(value: Any) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]


def _without_addresses(study: Study, document: Any) -> Any:
    """An address may also be somebody's name, or turn up in a note, so it is replaced wherever it appears."""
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
