"""The sheets of whatever a spreadsheet program saves, as grids of text."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from functools import partial
from itertools import islice
from typing import Any

from evaluation.errors import Refusal
from triangle_app.files.columns import Names, listed
from triangle_app.files.options import Ambiguity, Choice, shortened
from triangle_app.files.sources import Source
from triangle_app.files.tables import HEADER_WITHIN

Grid = Iterable[Sequence[str]]
Sheets = dict[str, Callable[[], Grid]]

_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")
_XML_2003 = "{urn:schemas-microsoft-com:office:spreadsheet}"


def workbook_grid(source: Source, kind: str, names: Names) -> Iterator[Sequence[str]]:
    open_sheets = {"xlsx": _xlsx_sheets, "workbook": _other_sheets, "xml-workbook": _xml_sheets}[kind]
    content = io.BytesIO(source.whole())
    try:
        sheets = open_sheets(content)
        yield from sheets[_choose_sheet(source.name, sheets, names)]()
    except Refusal:
        raise
    except Exception as error:  # These libraries let out whatever their zip and XML parsers raise.
        raise Refusal(
            f"{source.name} is damaged, locked with a password or not a workbook; save it again as .xlsx or CSV."
        ) from error


def _choose_sheet(file: str, sheets: Sheets, names: Names) -> str:
    if wanted := names.options.sheet:
        for title in sheets:
            if title.casefold() == wanted.casefold():
                return title
        raise Refusal(f"{file} has no sheet “{wanted}”; give --sheet one of {listed(list(sheets))}.")
    if len(sheets) == 1:
        return next(iter(sheets))
    tops = {title: [row for row in islice(grid(), HEADER_WITHIN) if any(row)] for title, grid in sheets.items()}
    filled = [title for title, top in tops.items() if top]
    named = [title for title in filled if any(names.is_required(cell) for row in tops[title] for cell in row)]
    likely = named or filled or list(sheets)[:1]
    if len(likely) == 1:
        return likely[0]
    choices = [Choice(title, title, [shortened(" | ".join(row), 300) for row in tops[title][:3]]) for title in likely]
    raise Ambiguity(f"Which sheet of {file} should be read?", "sheet", choices)


def _xlsx_sheets(content: io.BytesIO) -> Sheets:
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # About styles and validation rules, which are not read.
    book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)

    def grid(sheet: Any) -> Grid:
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the sheet short.
        return ([_cell_text(cell) for cell in row] for row in sheet.iter_rows(values_only=True))

    return {sheet.title: partial(grid, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _other_sheets(content: io.BytesIO) -> Sheets:
    """Excel's .xls and .xlsb, and OpenDocument."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(content)

    def grid(title: str) -> Grid:
        rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
        return ([_cell_text(cell) for cell in row] for row in rows)

    return {title: partial(grid, title) for title in book.sheet_names}


def _xml_sheets(content: io.BytesIO) -> Sheets:
    """Excel's “XML Spreadsheet 2003”, which leaves out empty cells and numbers the one after."""
    from defusedxml.ElementTree import parse

    def grid(sheet: Any) -> Grid:
        for row in sheet.iter(_XML_2003 + "Row"):
            cells: list[str] = []
            for cell in row.iter(_XML_2003 + "Cell"):
                cells += [""] * (min(int(cell.get(_XML_2003 + "Index", 0)), 16_384) - 1 - len(cells))
                data = cell.find(_XML_2003 + "Data")
                cells.append("" if data is None else "".join(data.itertext()))
            yield cells

    sheets = parse(content).iter(_XML_2003 + "Worksheet")
    return {sheet.get(_XML_2003 + "Name", ""): partial(grid, sheet) for sheet in sheets}


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value) if "_x00" in value else value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    return "" if value is None else str(value)
