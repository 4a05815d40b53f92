"""Dates as files spell them. A time without a zone is taken as UTC."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from itertools import product
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from triangle_app.files.options import Ambiguity, Choice
from triangle_app.files.values import as_id

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
NEAREST = "nearest"  # For a polled feed, which lists recent items and has nobody to ask.
_NUMERIC = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d)")
_EAST_ASIAN = re.compile(r"(\d{4})\s*[年년]\s*(\d{1,2})\s*[月월]\s*(\d{1,2})\s*[日일]?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
LANGUAGES = ("en", "fr", "de", "de_AT", "es", "pt", "it", "nl", "id", "ru")
_OLDER_MONTHS = {"mrz": 3, "agt": 8, "ags": 8, "sept": 9, "setiembre": 9, "nop": 11}  # Spellings that CLDR has dropped.
# Where a name has several meanings, the one that news feeds use most.
_ZONES = (
    "HST -10 AKST -9 AKDT -8 PST -8 PDT -7 MST -7 MDT -6 CST -6 CDT -5 EST -5 EDT -4 COT -5 PET -5 AST -4 ADT -3 "
    "NST -3.5 NDT -2.5 BRT -3 BRST -2 ART -3 CLT -4 CLST -3 Z 0 UT 0 UTC 0 GMT 0 WET 0 WEST 1 BST 1 WAT 1 CET 1 MEZ 1 "
    "CEST 2 MESZ 2 EET 2 SAST 2 CAT 2 EEST 3 EAT 3 MSK 3 MSD 4 TRT 3 IDT 3 GST 4 PKT 5 IST 5.5 NPT 5.75 ICT 7 WIB 7 "
    "WITA 8 HKT 8 SGT 8 MYT 8 PHT 8 AWST 8 WIT 9 JST 9 KST 9 ACST 9.5 ACDT 10.5 AEST 10 AEDT 11 NZST 12 NZDT 13"
)
_ZONE_SECONDS = {name: round(float(hours) * 3600) for name, hours in re.findall(r"(\w+) (\S+)", _ZONES)}
_ZONE_PLACES = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
_TIME = r"\d\d?:\d\d(?::\d\d)?+(?: ?[AaPp][Mm]\b)?+"
_SPOKEN_TIME = re.compile(r"(?<![\d.:])(?:a |um )?(\d\d?)(?: ?h ?(\d\d)?\b|(?:[.:](\d\d))? Uhr)")  # 14h30, 14.30 Uhr
_ZONE_AFTER_TIME = re.compile(rf"{_TIME} ([A-Za-z]{{2,5}})(?= \d{{4}}$|$)")
_DAY = r"\d\d?(?:er|\.)? (?:de )?[^\W\d]{3,12}\.?,? (?:de )?\d{4}|[^\W\d]{3,12}\.? (?:\d\d?, ?)?\d{4}|\d{4}-\d\d-\d\d"
_DATE_IN_LINE = re.compile(rf"(?<![^\W_])({_DAY})(?:\D{{1,15}}({_TIME}(?: [A-Z]{{2,4}}\b)?))?")


def parse_date(value: Any, order: str = "") -> datetime | None:
    """The moment that a value names, or None. `order` says how to read 03/04/2024.

    >>> str(parse_date("3 août 2017, jeudi")), str(parse_date("03/04/24 14:30", "month-first"))
    ('2017-08-03 00:00:00+00:00', '2024-03-04 14:30:00+00:00')
    """
    text = as_id(value)
    return _parse(text, order) if len(text) < 80 else None


@lru_cache(maxsize=4096)
def _parse(text: str, order: str) -> datetime | None:
    try:
        if re.fullmatch(r"\d+(\.\d+)?", text) and len(text) != 8:
            moment = _from_number(text)
        else:
            try:
                moment = datetime.fromisoformat(text)
            except ValueError:
                moment = _from_words(text, order)
        if moment is None or not 1000 < moment.year < 3000:
            return None
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError, OSError):
        return None


def _from_number(text: str) -> datetime | None:
    number = float(text)
    if len(text) == 4:
        return datetime(int(text), 1, 1)
    if 10_000 < number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    if len(text) == 14 and text.isdigit():
        return datetime.strptime(text, "%Y%m%d%H%M%S")
    if 1e8 < number < 1e13:  # Unix time, in seconds or in milliseconds.
        return datetime.fromtimestamp(number if number < 1e10 else number / 1000, UTC)
    return None


def _from_words(text: str, order: str) -> datetime | None:
    if place := _named_place(text):
        local = _from_words(text.replace(place.key, "").replace("[]", "").strip(), order)
        return local and (local if local.utcoffset() else local.replace(tzinfo=place))
    text = _EAST_ASIAN.sub(r"\1-\2-\3 ", _without_accents(text))
    text = _SPOKEN_TIME.sub(lambda time: f"{time[1]}:{time[2] or time[3] or '00'}", text)
    text = _ZONE_AFTER_TIME.sub(lambda time: time[0].upper() if time[1].upper() in _ZONE_SECONDS else time[0], text)
    text = re.sub(r"(?i)\b([ap])\. ?m\.?", r"\1m", re.sub(r"(?<=\d)er\b", "", text.replace("МСК", "MSK")))
    if len(re.findall(r"[^\W\d]{3,}", text)) > 1:
        text = re.sub(r"(?i)^mar\b\.?,?(?= \d\d? (de )?[^\W\d]{3})", "", text)  # Tuesday, in Spanish and French.
    if numeric := _NUMERIC.search(text):
        first, second, year = int(numeric[1]), int(numeric[3]), int(numeric[4])
        day, month = (first, second) if (order_shown(text) or order) != MONTH_FIRST else (second, first)
        if len(numeric[4]) == 2:
            year += 2000 if year < 50 else 1900
        leading_time = " ".join(re.findall(_TIME, text[: numeric.start()]))
        text = f"{datetime(year, month, day):%Y-%m-%d} {leading_time} {text[numeric.end() :]}"
    # dateutil reads GMT+2 as POSIX does, two hours behind, and people mean two hours ahead.
    text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)", "", text)
    names_no_day = re.fullmatch(r"\D*\d{4}([-/]\d\d?)?", text)
    with warnings.catch_warnings(action="ignore"):
        # dateutil fills what is missing from a default, so two defaults show whether the whole date was there.
        one, other = (
            _word_parser().parse(text, default=default, fuzzy=True, tzinfos=_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 1 if names_no_day else 2))
        )
    return one if one == other else None


def _named_place(text: str) -> ZoneInfo | None:
    """A zone such as Europe/Berlin."""
    with suppress(ZoneInfoNotFoundError, ValueError):
        return ZoneInfo(found[0]) if (found := re.search(r"[A-Z][a-z]+(?:/[A-Z][A-Za-z_-]+){1,2}", text)) else None
    return None


def _without_accents(text: str) -> str:
    letters = unicodedata.normalize("NFD", text)
    return unicodedata.normalize("NFKC", "".join(letter for letter in letters if not unicodedata.combining(letter)))


def _zone(name: str | None, offset: int | None) -> Any:
    from dateutil import tz

    if offset is None and name in _ZONE_PLACES:
        return tz.gettz(_ZONE_PLACES[name])
    return _ZONE_SECONDS.get(name or "", 0) if offset is None else offset


@cache
def _word_parser() -> Any:
    from babel.dates import get_month_names
    from dateutil import parser

    spellings = {
        _without_accents(name).lower().rstrip("."): month
        for width, context, language in product(("wide", "abbreviated"), ("format", "stand-alone"), LANGUAGES)
        for month, name in get_month_names(width, context, language).items()  # type: ignore[arg-type]
    }
    # Many programs cut every name to three letters, which leaves only French June and July alike.
    spellings |= {name[:3]: month for name, month in spellings.items() if name[:3] != "jui"} | _OLDER_MONTHS

    class Languages(parser.parserinfo):
        MONTHS: Any = [tuple(name for name in spellings if spellings[name] == month) for month in range(1, 13)]
        WEEKDAYS: Any = []
        JUMP = [*parser.parserinfo.JUMP, "de", "г"]

    return parser.parser(Languages())


def date_in(line: str) -> str:
    """The date in a line such as “Monday, 4 March 2024, Late Edition”, with its time if it has one; or ""."""
    found = (" ".join(filter(None, match.groups())) for match in _DATE_IN_LINE.finditer(line[:300]))
    return next((date for date in found if (date[0].isdigit() or _is_month(date.split()[0])) and parse_date(date)), "")


def _is_month(word: str) -> bool:
    return _word_parser().info.month(_without_accents(word).rstrip(".")) is not None


def unknown_zone(value: Any) -> str:
    """The name of a zone that was read as UTC for want of better, or ""."""
    found = _ZONE_AFTER_TIME.search(value[:80]) if isinstance(value, str) else None
    return (
        found[1]
        if found and found[1].isupper() and found[1] not in _ZONE_SECONDS and found[1] not in _ZONE_PLACES
        else ""
    )


def names_past_year(value: Any) -> bool:
    """Whether something that is no date is still surely about the past, and so cannot be an embargo."""
    years = re.findall(r"(?<!\d)[12]\d{3}(?!\d)", str(value)[:200])
    return bool(years) and max(map(int, years)) < datetime.now(UTC).year


def order_shown(value: Any) -> str | None:
    """The order that a date proves; "" if it could be either, and None if the question does not arise."""
    numeric = _NUMERIC.search(value[:80]) if isinstance(value, str) else None
    if numeric is None:
        return None
    first, second = int(numeric[1]), int(numeric[3])
    if first == second or min(first, second) > 12 or 0 in (first, second):
        return None
    if second > 12:
        return MONTH_FIRST
    return DAY_FIRST if first > 12 or numeric[2] == "." else ""  # No country writes the month first with dots.


class DateColumn:
    """Reads a column of dates, letting one like 25/04/2024 settle how to read 03/04/2024 anywhere in the file."""

    def __init__(self, order: str, all_values: Callable[[], Iterable[Any]], scope: str) -> None:
        self._given, self._all_values, self._scope = order, all_values, scope
        self._shown: set[str] = set()
        self._doubtful: list[str] = []
        self._has_looked = False

    def read(self, value: Any, file: str, row: int) -> datetime | None:
        shown = None if self._given in (DAY_FIRST, MONTH_FIRST) else order_shown(value)
        if shown is None:
            return parse_date(value, self._given)
        if shown:
            self._shown.add(shown)
        elif len(self._doubtful) < 3:
            self._doubtful.append(value)
        if not self._shown and not self._has_looked:
            self._has_looked = True
            self._look_ahead()
        if self._doubtful and len(self._shown) != 1:
            if self._given == NEAREST:
                readings = filter(None, (parse_date(value, order) for order in (DAY_FIRST, MONTH_FIRST)))
                return min(readings, key=lambda moment: abs(moment - datetime.now(UTC)), default=None)
            raise self._question(file, row)
        return parse_date(value, shown or next(iter(self._shown)))

    def _look_ahead(self) -> None:
        for value in self._all_values():
            if shown := order_shown(value):
                self._shown.add(shown)
                return
            if shown == "" and len(self._doubtful) < 3 and value not in self._doubtful:
                self._doubtful.append(value)

    def _question(self, file: str, row: int) -> Ambiguity:
        def choice(order: str, label: str) -> Choice:
            dates = ((value, parse_date(value, order)) for value in self._doubtful)
            return Choice(order, label, [f"{value} is {date.day} {date:%B %Y}" for value, date in dates if date])

        where = f"{file} has dates in both orders" if self._shown else f"{file}, row {row}, has a date in figures"
        return Ambiguity(
            f"{where}: does {self._doubtful[0]} start with the day or the month?",
            "date_order",
            [choice(DAY_FIRST, "The day comes first"), choice(MONTH_FIRST, "The month comes first")],
            self._scope,
        )
