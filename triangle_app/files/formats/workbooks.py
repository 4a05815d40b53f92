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
from triangle_app.files.file import File
from triangle_app.files.markup import node_text, parse_html
from triangle_app.files.options import Ambiguity, Choice, shortened
from triangle_app.files.records import Batch
from triangle_app.files.tables import HEADER_WITHIN, table_batches

Grid = Iterable[Sequence[str]]
Sheets = dict[str, Callable[[], Grid]]

SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".xml"}
ALL_SHEETS = "all"
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")
_XML_2003 = "{urn:schemas-microsoft-com:office:spreadsheet}"


def matches(file: File) -> bool:
    return _opener(file) is not None


def _opener(file: File) -> Callable[[File], Sheets] | None:
    if file.container == "xlsx":
        return _xlsx_sheets
    if file.container == "workbook" or (file.container == "ole" and file.suffix not in (".doc", ".docx")):
        return _other_sheets
    if file.root == "workbook":
        return _xml_sheets
    is_page = file.root and ("Excel.Sheet" in file.start or (file.suffix == ".xls" and file.root in ("html", "table")))
    return _page_sheets if is_page else None


def read(file: File) -> Iterator[Batch]:
    try:
        sheets = (_opener(file) or _other_sheets)(file)
        chosen = _choose_sheets(file, sheets)
        for title in chosen:
            name = f"{file.name}, sheet “{title}”" if len(chosen) > 1 else file.name
            yield from table_batches(name, sheets[title](), file.names, file.report)
    except Refusal:
        raise
    except Exception as error:  # These libraries let out whatever their zip and XML parsers raise.
        raise Refusal(
            f"{file.name} is damaged, locked with a password or not a workbook; save it again as .xlsx or CSV."
        ) from error


def _choose_sheets(file: File, sheets: Sheets) -> list[str]:
    wanted = file.options.sheet
    if named := [title for title in sheets if wanted and title.casefold() == wanted.casefold()]:
        return named[:1]
    is_mistaken = wanted not in ("", ALL_SHEETS) and not (file.source.inside or file.options.shared)
    if len(sheets) == 1 and not is_mistaken:
        return list(sheets)
    tops = {title: list(islice(filter(any, islice(grid(), 1000)), HEADER_WITHIN)) for title, grid in sheets.items()}
    filled = [title for title, top in tops.items() if top]
    tables = [title for title in filled if _is_table(tops[title], file.names)] or filled
    if is_mistaken or (len(tables) > 1 and wanted != ALL_SHEETS):
        choices = [
            Choice(title, title, [shortened(" | ".join(row), 300) for row in tops[title][:3]]) for title in tables
        ]
        lead = f"There is no sheet “{wanted}”. " if is_mistaken else ""
        question = f"{lead}Which sheet of {file.name} should be read?"
        raise Ambiguity(question, "sheet", [*choices, Choice(ALL_SHEETS, "All of these sheets")])
    if notes := [title for title in filled if title not in tables]:
        file.report.note(f"In {file.name}, the sheets that hold no table were left out: {listed(notes)}.")
    return tables


def _is_table(top: list[Sequence[str]], names: Names) -> bool:
    """Rather than a line or two of remarks."""
    cells = [cell for row in top for cell in row if cell]
    return (len(top) > 1 and any(map(names.is_required, cells))) or len(cells) > 3 or max(map(len, cells)) > 200


def _xlsx_sheets(file: File) -> Sheets:
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # About styles and validation rules, which are not read.
    book = openpyxl.load_workbook(io.BytesIO(file.source.whole()), read_only=True, data_only=True, keep_links=False)

    def grid(sheet: Any) -> Grid:
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the sheet short.
        return ([_cell_text(cell) for cell in row] for row in sheet.iter_rows(values_only=True))

    return {sheet.title: partial(grid, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _other_sheets(file: File) -> Sheets:
    """Excel's .xls and .xlsb, and OpenDocument."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(file.source.whole()))

    def grid(title: str) -> Grid:
        rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
        return ([_cell_text(cell) for cell in row] for row in rows)

    return {title: partial(grid, title) for title in book.sheet_names}


def _xml_sheets(file: File) -> Sheets:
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

    sheets = parse(io.BytesIO(file.source.whole())).iter(_XML_2003 + "Worksheet")
    return {sheet.get(_XML_2003 + "Name", ""): partial(grid, sheet) for sheet in sheets}


def _page_sheets(file: File) -> Sheets:
    """A sheet that Excel saved as a web page."""
    rows = parse_html(file.whole_text).css("tr")
    return {"": lambda: ([node_text(cell) for cell in row.css("td, th")] for row in rows)}


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value) if "_x00" in value else value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    return "" if value is None else str(value)
