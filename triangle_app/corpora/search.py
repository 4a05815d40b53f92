"""Finding articles by what they say.

This reads the texts instead of keeping an index. So an article is searchable the moment that it is published, an
import costs nothing extra, and scripts without spaces between words work like any other.
"""

import re
import unicodedata

from django.db import connection
from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL

from triangle_app.corpora.models import Corpus, Revision
from triangle_app.corpora.selectors import current_revisions

MAX_TERMS = 10
MAX_QUERY = 300
EXCERPT_BEFORE, EXCERPT_LENGTH = 60, 240


def terms_of(query: str) -> list[str]:
    """Words, and phrases in double quotes."""
    query = unicodedata.normalize("NFC", "".join(filter(str.isprintable, query[:MAX_QUERY])))
    return [phrase or word for phrase, word in re.findall(r'["“]([^"”]+)["”]|([^\s"“”]+)', query)][:MAX_TERMS]


def search(corpus: Corpus, query: str = "", category: str = "") -> QuerySet[Revision]:
    """Articles whose title or text holds every term, in any letter case, or whose id is the query. Newest first."""
    articles = current_revisions(corpus).order_by("-added_in", "-pk")
    if category:
        articles = articles.filter(category=category)
    if terms := terms_of(query):
        articles = articles.filter(Q(*map(_holds, terms)) | Q(article_id=" ".join(terms)))
    return articles


def _holds(term: str) -> Q:
    if connection.vendor == "postgresql":
        # Spelling out both cases makes this independent of the database's locale.
        pattern = "".join(
            _either_case(letter) or (letter if letter.isalnum() else f"\\U{ord(letter):08x}") for letter in term
        )
        return Q(title__regex=pattern) | Q(text__regex=pattern)
    if all(letter.isascii() or not _either_case(letter) for letter in term):
        return Q(title__icontains=term) | Q(text__icontains=term)
    # SQLite's LIKE knows the cases of ASCII only.
    pattern = "".join(_either_case(letter) or (f"[{letter}]" if letter in "*?[" else letter) for letter in term)
    return Q(RawSQL("title GLOB %s OR text GLOB %s", [f"*{pattern}*"] * 2, output_field=BooleanField()))


def _either_case(letter: str) -> str:
    cases = {case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1}
    return f"[{''.join(sorted(cases))}]" if len(cases) > 1 else ""


def excerpt(text: str, terms: list[str]) -> list[tuple[str, bool]]:
    """The text around the first match, in pieces, each with whether it matches."""
    pattern = re.compile(f"({'|'.join(map(re.escape, terms)) or '(?!)'})", re.IGNORECASE)
    start = max(0, match.start() - EXCERPT_BEFORE) if (match := pattern.search(text)) else 0
    end = start + EXCERPT_LENGTH
    shown = "…" * bool(start) + " ".join(text[start:end].split()) + "…" * (end < len(text))
    return [(piece, bool(index % 2)) for index, piece in enumerate(pattern.split(shown))]


def search_headlines(corpus: Corpus, query: str, limit: int = 10) -> list[Revision]:
    """For a field that takes an article's id: the article with this id, then those whose headline has these words."""
    wanted = Q(*(Q(title__icontains=term) for term in terms_of(query))) | Q(article_id=query.strip())
    return list(current_revisions(corpus).filter(wanted).order_by("-pk")[:limit])
