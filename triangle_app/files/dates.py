"""Dates as files spell them. A time without a zone is taken as UTC."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import Any

from triangle_app.files.options import Ambiguity, Choice
from triangle_app.files.values import as_id

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
_NUMERIC = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d)")
_EAST_ASIAN = re.compile(r"(\d{4})\s*[年년]\s*(\d{1,2})\s*[月월]\s*(\d{1,2})\s*[日일]?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# English, French, German, Spanish, Portuguese, Italian, Dutch, Indonesian and Russian, without accents.
_MONTHS = (
    "jan january janvier janv januar janner enero ene janeiro gennaio gen januari января янв",
    "feb february fevrier fevr februar febrero fevereiro fev febbraio februari февраля фев",
    "mar march mars marz marzo marco maart mrt maret марта",
    "apr april avril avr abril abr aprile апреля апр",
    "may mai mayo maio maggio mei мая",
    "jun june juin juni junio junho giugno июня",
    "jul july juillet juil juli julio julho luglio июля",
    "aug august aout agosto augustus agustus agu августа авг",
    "sep sept september septembre septiembre setembro settembre сентября сен",
    "oct october octobre oktober okt octubre outubro ottobre октября окт",
    "nov november novembre noviembre novembro ноября ноя",
    "dec december decembre dezember dez diciembre dic dezembro dicembre desember des декабря дек",
)
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "BST": 1}
_ZONE_HOURS |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "WIB": 7, "JST": 9, "AEST": 10, "AEDT": 11}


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
    text = "".join(letter for letter in unicodedata.normalize("NFD", text) if not unicodedata.combining(letter))
    text = _EAST_ASIAN.sub(r"\1-\2-\3 ", unicodedata.normalize("NFKC", text))
    if numeric := _NUMERIC.search(text):
        first, second, year = int(numeric[1]), int(numeric[3]), int(numeric[4])
        day, month = (first, second) if (order_shown(text) or order) != MONTH_FIRST else (second, first)
        if len(numeric[4]) == 2:
            year += 2000 if year < 50 else 1900
        text = f"{datetime(year, month, day):%Y-%m-%d} {text[numeric.end() :]}"
    # dateutil reads GMT+2 as POSIX does, two hours behind, and people mean two hours ahead.
    text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)", "", text)
    zones = {name: hours * 3600 for name, hours in _ZONE_HOURS.items()}
    names_no_day = re.fullmatch(r"\D*\d{4}([-/]\d\d?)?", text)
    with warnings.catch_warnings(action="ignore"):
        # dateutil fills what is missing from a default, so two defaults show whether the whole date was there.
        one, other = (
            _word_parser().parse(text, default=default, fuzzy=True, tzinfos=zones)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 1 if names_no_day else 2))
        )
    return one if one == other else None


@cache
def _word_parser() -> Any:
    from dateutil import parser

    class Languages(parser.parserinfo):
        MONTHS: Any = [tuple(names.split()) for names in _MONTHS]
        WEEKDAYS: Any = []
        JUMP = [*parser.parserinfo.JUMP, "de", "г"]

    return parser.parser(Languages())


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

    def read(self, value: Any, file: str, row: int) -> datetime | None:
        shown = None if self._given else order_shown(value)
        if shown is None:
            return parse_date(value, self._given)
        if shown:
            self._shown.add(shown)
        elif len(self._doubtful) < 3:
            self._doubtful.append(value)
        if not self._shown:
            self._look_ahead()
        if self._doubtful and len(self._shown) != 1:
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
