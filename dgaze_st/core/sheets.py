"""The rows of a CSV or an Excel workbook, as text. They are read one by one, so a wide file needs little memory."""

import csv
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import time, timedelta
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import LINE_CHARACTERS, TABLE_CELLS, TABLE_LINES, WORKBOOK_BYTES, WORKBOOK_CELLS

TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".numbers"}
DELIMITERS = ",;\t|"
Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""
LATE_QUOTE = 'a quote (") opens and does not close until a later row'
_WORKBOOKS, _TEXT = {".xlsx", ".xlsm"}, {".csv", ".tsv", ".txt"}
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
_START_BYTES = 10**6
_END = "\N{SYMBOL FOR END OF TEXT}"


@dataclass(frozen=True)
class Sheet:
    """A workbook's sheet, or a text file as one delimiter divides it."""

    rows: Callable[[], Iterator[Row]]
    title: str | None = None
    delimiter: str | None = None
    encoding: str | None = None


def open_sheets(path: Path, *, with_names: bool = True) -> list[Sheet]:
    """Every way to read the file. Where only headers and numbers matter, its start tells enough of its encoding."""
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    if path.suffix.lower() in _WORKBOOKS:
        return _workbook_sheets(path)
    if path.suffix.lower() in TABLE_SUFFIXES - _TEXT:
        raise UserError(f"{path} is in a format that is not read. Save it as .xlsx or as CSV.")
    import chardet

    with path.open("rb") as file:
        content = file.read(-1 if with_names else _START_BYTES)
    encoding = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    if encoding is None:
        raise UserError(f"{path} is not a table in text. Save it as 'CSV UTF-8', or as .xlsx.")
    if with_names and encoding == "Windows-1252" and not content.isascii():
        note(f"{path} was read as Western European text. If its names come out wrong, save it as 'CSV UTF-8'.")
    return [Sheet(partial(_text_rows, path, encoding, each), delimiter=each, encoding=encoding) for each in DELIMITERS]


def refuse_long_table(path: Path, sheet: Sheet, width: int) -> None:
    if sheet.delimiter:
        with path.open("rb") as file:
            lines = sum(block.count(b"\n") for block in iter(partial(file.read, 2**20), b""))
        if lines > TABLE_LINES or lines * width > TABLE_CELLS:
            raise UserError(f"{path} is over the limits for a table: {TABLE_LINES:,} lines and {TABLE_CELLS:,} cells.")


@cache
def note(message: str) -> None:
    """Said once, however often a table is read."""
    say(f"Note: {message}")


def _text_rows(path: Path, encoding: str, delimiter: str) -> Iterator[Row]:
    """A last row of our own shows whether a quote was still open at the end of the file."""
    line = 1
    try:
        with path.open(encoding=encoding) as file:
            lines = chain(iter(partial(file.readline, LINE_CHARACTERS), ""), [_END])
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            for cells in reader:
                if cells == [_END]:
                    return
                if cells and cells[-1].endswith(_END):
                    break
                yield line, cells
                line = reader.line_num + 1
    except UnicodeError as error:
        raise UserError(f"{path} is not a table in one encoding ({error}). Save it as 'CSV UTF-8'.") from error
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: a quote never closes, or this is no table ({error}).") from error
    raise UserError(f'{path}, line {line}: a quote (") opens and never closes.')


def _workbook_sheets(path: Path) -> list[Sheet]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml")) > WORKBOOK_BYTES:
                raise UserError(f"{path} unpacks to over {WORKBOOK_BYTES // 10**6} MB, the limit. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # They are about what would be lost in saving it again.
            values, formulas = (load_workbook(path, data_only=each, keep_links=False) for each in (True, False))
    except (zipfile.BadZipFile, zlib.error, OSError, LookupError, ValueError, TypeError, SyntaxError) as error:
        raise UserError(f"{path} is damaged, has a password, or is no Excel workbook ({error}).") from error
    return [Sheet(partial(_sheet_rows, path, each, formulas[each.title]), each.title) for each in values.worksheets]


def _sheet_rows(path: Path, values: Any, formulas: Any) -> Iterator[Row]:
    """Cells that are merged downwards, as a driver's name over their trips, give their value to each row."""
    if values.max_row * values.max_column > WORKBOOK_CELLS:
        raise UserError(f"{path}: the sheet {values.title!r} spans over {WORKBOOK_CELLS:,} cells. Save it as CSV.")
    merged = {place: area.start_cell for area in values.merged_cells.ranges for place in area.left}
    for line, (row, written) in enumerate(zip(values.rows, formulas.rows, strict=True), start=1):
        for cell, formula in zip(row, written, strict=True):
            if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                raise UserError(f"{path}: the formula in {cell.coordinate} has no value yet. Save the file in Excel.")
        yield line, [_cell_text(merged.get((line, cell.column), cell)) for cell in row]


def _cell_text(cell: Any) -> str:
    """Numbers keep all their digits. Zeros that pad a name, and times, are as the sheet shows them."""
    value = cell.value
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second, microseconds=value.microsecond)
    if isinstance(value, timedelta):
        sign, (minutes, seconds) = "-" * (value < timedelta()), divmod(abs(value).total_seconds(), 60)
        clock = f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}"
        if not seconds and "s" not in cell.number_format.lower():  # Excel keeps a typed 1:30 as an hour and a half.
            return clock
        return f"{clock}:{seconds:09.6f}".rstrip("0").rstrip(".")
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value).removesuffix(" 00:00:00")
