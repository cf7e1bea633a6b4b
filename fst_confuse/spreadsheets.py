"""Table writers for delimited text and .xlsx workbooks."""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, time
from functools import lru_cache
from typing import BinaryIO, TextIO

from fst_confuse.errors import LimitError

MAX_SHEET_ROWS = 1_048_576  # Excel's limit, which includes the header

CellValue = str | int | float | bool | None

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,8}")
_ISO_DATE = re.compile(r"(19[1-9][0-9]|2[0-9]{3})-[0-9]{2}-[0-9]{2}")
_ISO_TIME = re.compile(r"[0-9]{2}:[0-9]{2}(:[0-9]{2})?")
# A column is as wide as its longest cell in the first rows, plus padding, in characters.
_WIDTH_SAMPLE_ROWS, _COLUMN_PADDING, _MAX_COLUMN_WIDTH = 1000, 3, 50


def write_rows(stream: TextIO, rows: Iterable[Iterable[CellValue]], delimiter: str) -> None:
    csv.writer(stream, delimiter=delimiter, lineterminator="\n").writerows(rows)


def escape_formula(cell: CellValue) -> CellValue:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES) else cell


def write_workbook(stream: BinaryIO, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Write one sheet. Integers, ISO dates and ISO times become typed cells; the rest is text."""
    import xlsxwriter

    if len(rows) >= MAX_SHEET_ROWS:
        raise LimitError(f"a sheet holds only {MAX_SHEET_ROWS:,} rows; write a .csv")
    workbook = xlsxwriter.Workbook(stream, {"constant_memory": True})
    sheet = workbook.add_worksheet()
    header_format = workbook.add_format({"bold": True})
    date_format = workbook.add_format({"num_format": "yyyy-mm-dd"})
    time_format = workbook.add_format({"num_format": "hh:mm"})
    for column, name in enumerate(header):
        width = max(len(row[column]) for row in (header, *rows[:_WIDTH_SAMPLE_ROWS]))
        sheet.set_column(column, column, min(width + _COLUMN_PADDING, _MAX_COLUMN_WIDTH))
        sheet.write_string(0, column, name, header_format)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), len(header) - 1)
    for row_index, row in enumerate(rows, 1):
        for column, value in enumerate(map(_parse_cell, row)):
            if isinstance(value, int):
                sheet.write_number(row_index, column, value)
            elif isinstance(value, time):
                sheet.write_datetime(row_index, column, value, time_format)
            elif isinstance(value, date):
                sheet.write_datetime(row_index, column, value, date_format)
            elif value:
                sheet.write_string(row_index, column, value)
    workbook.close()


@lru_cache(maxsize=65_536)
def _parse_cell(cell: str) -> str | int | date | time:
    """Convert a cell only if it round-trips: 0855 would lose its zero, so it stays text."""
    if _INTEGER.fullmatch(cell):
        return int(cell)
    with suppress(ValueError):
        if _ISO_DATE.fullmatch(cell):
            return date.fromisoformat(cell)
        if _ISO_TIME.fullmatch(cell):
            return time.fromisoformat(cell)
    return cell
