"""Read any supported file as articles."""

import hashlib
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.files import limits
from triangle_app.files.article_columns import ARTICLE_COLUMNS, CONTROL_COLUMNS, settle_article_columns
from triangle_app.files.columns import Names, Settled
from triangle_app.files.dates import NEAREST, DateColumn, names_past_year, parse_date, unknown_zone
from triangle_app.files.file import File
from triangle_app.files.formats import feeds, file_batches
from triangle_app.files.formats.json_files import json_row
from triangle_app.files.markup import without_markup
from triangle_app.files.options import UNAIDED, Ambiguity, ReadOptions, shortened
from triangle_app.files.reading import laid_out
from triangle_app.files.records import Batch, Report, Row, batched
from triangle_app.files.sources import Source, Unreadable
from triangle_app.files.values import as_list, as_text, clean_text

FIELDS = frozenset(column.name for column in ARTICLE_COLUMNS) - {"id"}
LONGEST_ID = 500
LONGEST_LABEL = 200
LONGEST_LINE = 2000
_NOT_PUBLIC = {
    **dict.fromkeys(("draft", "auto-draft", "pending", "unpublished"), "it is a draft"),
    **dict.fromkeys(("future", "scheduled"), "it is scheduled, not published"),
    **dict.fromkeys(("private", "protected"), "it is private"),
    **dict.fromkeys(("trash", "deleted"), "it was deleted"),
    **dict.fromkeys(("canceled", "cancelled", "killed"), "it was cancelled"),
    "withheld": "it is withheld",
    "expired": "it has expired",
    "section": "it is a section's front page",
}
_NO = {"", "0", "false", "no", "n", "none", "null"}
_NOTHING = {"nan", "null", "none", "n/a", "#n/a", "#ref!", "#value!", "#name?", "\\n", "[removed]", "[deleted]", "-"}
_DATED = ("published", "embargo")
_NO_DATE = _NOTHING | _NO | {"na", "nat", "0000-00-00", "0000-00-00 00:00:00"}
_CUT_SHORT = re.compile(r"\s*\[\+?\d+ chars\]$")  # What NewsAPI and GNews put in place of the rest of a text.

Batches = Callable[[Names, Report, Progress], Iterable[Batch]]


@dataclass(slots=True, kw_only=True)
class ArticleRecord:
    text: str
    id: str = ""  # Empty where the file gave none.
    title: str = ""
    url: str = ""
    published: datetime | None = None
    category: str = ""
    tags: list[str] = field(default_factory=list)
    author: str = ""
    source: str = ""
    language: str = ""  # As the file spells it.
    summary: str = ""
    image: str = ""  # An address.
    extra: dict[str, Any] = field(default_factory=dict)
    # The fields that the file has, even if empty. An update leaves the others as they are. The text may be missing
    # too, if there is an id or an address to say which stored article is meant.
    carried: frozenset[str] = FIELDS
    file: str = ""
    row: int = 0

    def content_id(self) -> str:
        return hashlib.sha256(f"{self.title}\n{self.text}".encode()).hexdigest()[:16]


def read_articles(
    path: str | Path,
    *,
    name: str | None = None,
    options: ReadOptions = UNAIDED,
    report: Report | None = None,
    progress: Progress = quietly,
) -> Iterator[ArticleRecord]:
    """Stream the articles of a file, a zip or a folder. What is left out, and why, goes into `report`.

    A file that gives no article at all is refused. An `Ambiguity` may come after some articles have been yielded.
    """
    label = name or Path(path).name
    report = Report() if report is None else report
    skipped_before = report.skipped.count
    empty = True
    for article in _articles(partial(file_batches, path, label), label, options, report, progress):
        empty = False
        yield article
    if empty:
        if skipped := report.skipped.listed[skipped_before:]:
            count = report.skipped.count - skipped_before
            raise Refusal(f"{label} gave no articles: {count:,} skipped, first {skipped[0]}. Mend it and try again.")
        raise Refusal(f"{label} holds no articles; check that it is the right file.")


def articles_from_objects(
    objects: list[Any], *, name: str = "the request", options: ReadOptions = UNAIDED, report: Report
) -> Iterator[ArticleRecord]:
    """Read JSON that is already in memory by the same rules as a file. Yields nothing if every item is skipped."""
    rows = [json_row(name, number, item) for number, item in enumerate(objects, 1)]
    return _articles(lambda *_: batched(rows, name), "", options, report, quietly)


def feed_articles(content: bytes, *, address: str, content_type: str = "", report: Report) -> list[ArticleRecord]:
    """The articles of a downloaded feed, which may be none. Nothing is asked, since nobody is there to answer."""
    source = Source("The feed", len(content), lambda: io.BytesIO(content))
    charset = "".join(re.findall(r"(?i)charset=\W?([\w-]+)", content_type)[:1])

    def batches(names: Names, report: Report, progress: Progress) -> Iterator[Batch]:
        file = File(source, names, report, charset=charset)
        with suppress(Unreadable):
            if feeds.matches(file):
                return feeds.read(file, address)
        raise Refusal("The address does not give an RSS or Atom feed. Check it in a browser.")

    options = ReadOptions(date_order=NEAREST)
    try:
        return list(_articles(batches, source.name, options, report, quietly))
    except Ambiguity as question:  # About its encoding.
        report.note(f"The feed has bytes that do not fit, and was read as {question.choices[0].label}.")
        options = options.answered(question.key, question.choices[0].value)
        return list(_articles(batches, source.name, options, report, quietly))


def _articles(
    batches: Batches, label: str, options: ReadOptions, report: Report, progress: Progress
) -> Iterator[ArticleRecord]:
    names = Names(ARTICLE_COLUMNS + CONTROL_COLUMNS, options)

    def tables(report: Report, progress: Progress) -> Iterator[tuple[Batch, dict[str, str]]]:
        def settle(sample: list[Row], table: str) -> Settled:
            if table:
                return settle_article_columns(sample, names, report, label)
            return names.given(sample, among_others=True)

        return laid_out(_readable(batches(names, report, progress), report), names, settle)

    def all_values(*columns: str) -> Iterator[tuple[Any, ...]]:
        """Reads the whole upload once more."""
        for batch, layout in tables(Report(), quietly):
            if all(column in layout for column in columns):
                yield from zip(*[batch.values[layout[column]] for column in columns], strict=True)

    @cache
    def last_versions() -> dict[str, Any]:
        return dict(sorted(all_values("id", "wire_version"), key=lambda pair: _version_order(pair[1])))

    def all_dates() -> Iterator[Any]:
        return (date for column in _DATED for (date,) in all_values(column))

    dates = DateColumn(options.within(label).date_order, all_dates, label)
    for batch, layout in tables(report, progress):
        for number, *cells in zip(batch.numbers, *[batch.values[key] for key in layout.values()], strict=True):
            values = dict(zip(layout, cells, strict=True))
            article = _article(batch.file, number, values)
            objection = _objection(article, values)
            # An agency corrects or cancels an item by sending it again.
            if "wire_version" in values and article.id and last_versions().get(values["id"]) != values["wire_version"]:
                objection = objection or ("id", "a later version replaces or cancels it")
            if objection:
                report.skipped.add(
                    batch.file, number, layout.get(objection[0], objection[0]) if number else "", objection[1]
                )
            elif _set_date(article, values, layout, dates, report):
                if article.text.endswith(" chars]") and (
                    cut := _CUT_SHORT.search(article.text, len(article.text) - 30)
                ):
                    article.text = article.text[: cut.start()] or article.text
                    report.note(
                        f"Warning: texts in {label or batch.file} were cut short by the service that supplied them, "
                        "so models will see only their openings."
                    )
                yield article


def _version_order(version: Any) -> tuple[float, int, str]:
    sent, _, number = str(version).partition(" ")
    return moment.timestamp() if (moment := parse_date(sent)) else 0, len(number), number


def _set_date(
    article: ArticleRecord, values: dict[str, Any], layout: dict[str, str], dates: DateColumn, report: Report
) -> bool:
    """Date the article by its publication, or by the end of its embargo if that is later. False if it must stay out."""
    for column in _DATED:
        value = values.get(column, "")
        if value == "":
            continue
        if str(value).lower() in _NO_DATE:
            article.carried -= {column}
            continue
        place = article.file, article.row, layout[column]
        if moment := dates.read(value, article.file, article.row):
            article.published = max(moment, article.published or moment)
            article.carried |= {"published"}
            if zone := unknown_zone(value):
                report.note(f"The time zone “{zone}” is not known, so its times were read as UTC.")
        elif names_past_year(value):
            article.carried -= {column}
            report.warnings.add(*place, f"“{shortened(value)}” is not a date, and was left out")
        else:
            report.skipped.add(*place, f"“{shortened(value)}” is not a date, and may mean an embargo")
            return False
    return True


def _readable(batches: Iterable[Batch], report: Report) -> Iterator[Batch]:
    for batch in batches:
        if batch.problem:
            report.skipped.add(batch.file, batch.numbers[0], "", batch.problem)
        else:
            yield batch


def _article(file: str, row: int, values: dict[str, Any]) -> ArticleRecord:
    plain = values.get("text_format") == "plain"
    article = ArticleRecord(
        id=as_text(values.get("id", "")),
        text=_readable_text(as_text(values.get("text", ""), "\n\n"), plain),
        title=_line(values.get("title", ""), plain, LONGEST_LINE),
        url=as_text(values.get("url", ""))[:LONGEST_LINE],
        author=_line(values.get("author", ""), plain),
        source=_line(values.get("source", ""), plain),
        language=_line(values.get("language", ""), plain),
        summary=_line(values.get("summary", ""), plain, LONGEST_LINE),
        image=as_text(values.get("image", ""))[:LONGEST_LINE],
        carried=_carried(tuple(values)),
        file=file,
        row=row,
    )
    category, tags = values.get("category", ""), as_list(values["tags"]) if values.get("tags") else []
    others = as_list(values["other_categories"]) if values.get("other_categories") else []
    if isinstance(category, list):
        category, *others = as_list(category) or [""]
    if others:
        tags += [other for other in others if other not in tags]
        article.carried |= {"tags"}
    article.category = _line(category, plain)
    if tags:
        article.tags = list(filter(None, (_line(clean_text(tag), plain) for tag in tags)))
    return article


@lru_cache(maxsize=256)
def _carried(columns: tuple[str, ...]) -> frozenset[str]:
    return FIELDS & set(columns)


def _readable_text(text: str, plain: bool) -> str:
    stripped = text if plain else without_markup(text)
    return text if stripped is text else clean_text(stripped)


def _line(value: Any, plain: bool, longest: int = LONGEST_LABEL) -> str:
    return " ".join(_readable_text(as_text(value), plain).split())[:longest].rstrip() if value != "" else ""


def _objection(article: ArticleRecord, values: dict[str, Any]) -> tuple[str, str] | None:
    """The column that keeps an article out, and why."""
    if "status" in values and (reason := _NOT_PUBLIC.get(str(values["status"]).lower())):
        return "status", reason
    if "draft" in values and str(values["draft"]).lower() not in _NO:
        return "draft", "it is a draft"
    if "is_published" in values and str(values["is_published"]).lower() in _NO - {""}:
        return "is_published", "it is not published"
    if "protected" in values and str(values["protected"]).lower() not in _NO:
        return "protected", "it is protected"
    amends = "text" not in values and (article.id or article.url) and (article.carried or values.get("embargo"))
    if not amends and (not article.text or (len(article.text) < 12 and article.text.lower() in _NOTHING)):
        return "text", "it has no text"
    if len(article.text) > limits.MAX_CELL_CHARACTERS:
        return "text", f"its text is over the limit of {limits.MAX_CELL_CHARACTERS:,} characters"
    if len(article.id) > LONGEST_ID:
        return "id", f"its id is over the limit of {LONGEST_ID} characters"
    return None
