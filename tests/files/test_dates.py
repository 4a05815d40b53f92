from datetime import date

import pytest
from babel.dates import format_date

from triangle_app.files.dates import LANGUAGES, parse_date


@pytest.mark.parametrize(
    ("spelling", "moment"),
    [
        ("2024-03-04T10:30:00+01:00", "09:30"),
        ("2024-03-04 09:30:00.000Z", "09:30"),
        ("Mon, 04 Mar 2024 04:30:00 EST", "09:30"),
        ("March 4, 2024 11:30 am GMT+2", "09:30"),
        ("4th March 2024, 9:30pm", "21:30"),
        ("Mon, 04 Mar 2024 3:00 p.m. IST", "09:30"),
        ("04-Mar-24", "00:00"),
        ("4. März 2024", "00:00"),
        ("lunes, 4 de marzo de 2024", "00:00"),
        ("4 марта 2024 г.", "00:00"),
        ("2024年3月4日 09:30", "09:30"),
        ("04.03.2024 09:30", "09:30"),
        ("2024/03/04", "00:00"),
        ("20240304", "00:00"),
        ("20240304093000", "09:30"),
        ("45355.5", "12:00"),
        (1709544600, "09:30"),
        (1709544600000.0, "09:30"),
    ],
)
def test_spellings_of_one_day(spelling, moment):
    assert f"{parse_date(spelling):%Y-%m-%d %H:%M %Z}" == f"2024-03-04 {moment} UTC"


@pytest.mark.parametrize(
    "spelling", ["3 days ago", "4 March", "09:30", "31/02/2024", "0000-00-00", "12", "4 maaliskuuta 2024", "9" * 30]
)
def test_what_names_no_day_is_not_guessed(spelling):
    assert parse_date(spelling) is None


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("layout", ["EEE, dd MMM y", "EEE d MMM y", "EEEE d MMMM y", "d LLL y", "full"])
def test_every_month_is_read_in_every_listed_language(language, layout):
    days = [date(2024, month, day) for month in range(1, 13) for day in range(1, 8)]
    read = {text: parse_date(text) for text in (format_date(day, layout, language) for day in days)}
    assert {text: moment and moment.date() for text, moment in read.items()} == dict(zip(read, days, strict=True))
