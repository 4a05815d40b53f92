"""What an evaluator is shown of an article."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from django.utils.timezone import get_default_timezone

from triangle_app.corpora.models import Corpus
from triangle_app.corpora.selectors import ids_among, revision_column, showable_revisions
from triangle_app.database import fetch_rows
from triangle_app.studies.models import Question, Study

LEAD_CHARACTERS = 400
# An embargo ends without any change to the corpus, so what is hidden is worked out afresh this often.
RECHECK_SECONDS = 600
_UP_TO_A_STOP = re.compile(r".*(?:[.!?؟।][\"'”’»)]*(?=\s)|[。！？])", re.DOTALL)


@dataclass(frozen=True)
class ShownText:
    title: str
    date: str
    lead: str
    text: str

    @property
    def has_more(self) -> bool:
        return len(self.text) > 4 * LEAD_CHARACTERS or self.lead != " ".join(self.text.split())


def texts_of(revision_ids: list[int], language: str) -> list[ShownText]:
    marks = ", ".join(["%s"] * len(revision_ids))
    sql = f"""SELECT revision.id, title, published, summary, text FROM triangle_app_revision AS revision
        JOIN triangle_app_body AS body ON body.id = revision.body_id WHERE revision.id IN ({marks})"""
    texts = {
        pk: ShownText(title, _date(published, language) if published else "", lead_of(summary or text), text)
        for pk, title, published, summary, text in fetch_rows(sql, revision_ids)
    }
    return [texts[pk] for pk in revision_ids]


def lead_of(text: str) -> str:
    """Its opening, cut after a sentence if one ends in the second half of that, and otherwise after a word."""
    opening = " ".join(text[: 4 * LEAD_CHARACTERS].split())
    if len(opening) <= LEAD_CHARACTERS:
        return opening
    opening = opening[:LEAD_CHARACTERS]
    if (sentences := _UP_TO_A_STOP.match(opening)) and sentences.end() > LEAD_CHARACTERS // 2:
        return sentences[0]
    return opening[: max(opening.rfind(" "), LEAD_CHARACTERS - 30)] + "…"


def _date(published: datetime, language: str) -> str:
    # SQLite's times are in UTC, but do not say so.
    day = published.replace(tzinfo=published.tzinfo or UTC).astimezone(get_default_timezone()).date()
    return f"{day.day} {day:%B %Y}" if language.lower().split("-")[0] == "en" else day.isoformat()


def hidden_questions(study: Study, corpus_version: int) -> frozenset[int]:
    """The primary keys of the questions with an article that is now withdrawn or under embargo."""
    return _hidden(study.pk, study.open_token, study.edition, corpus_version, int(time.time() // RECHECK_SECONDS))


@lru_cache(maxsize=64)
def _hidden(study: int, *cache_key: object) -> frozenset[int]:
    rows = Question.objects.filter(study=study).values_list("pk", "anchor", "a", "b", "more")
    questions = {pk: Question.join_text_ids(anchor, a, b, more) for pk, anchor, a, b, more in rows}
    article_ids = revision_column("article_id", {text for texts in questions.values() for text in texts})
    showable = showable_revisions(Corpus.objects.get(studies=study), by_lookup=True)
    shown = ids_among(showable, article_ids.values())
    gone = {revision for revision, article_id in article_ids.items() if article_id not in shown}
    return frozenset(pk for pk, texts in questions.items() if not gone.isdisjoint(texts))
