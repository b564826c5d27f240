"""The one reader for tables that people bring, as spreadsheets and scripts really save them."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import TABLE_CELLS, TABLE_LINES, refuse_large_file

_DELIMITERS = ",;\t|"
_LINES_SEARCHED = 30
_MISSING_NUMBER = ["", "na", "n/a", "#n/a", "nan", "null", "none"]


def read_user_table(path: Path, required: Sequence[str], numbers: Sequence[str] = ()) -> pd.DataFrame:
    """Read a CSV whose index becomes each row's line in the file.

    Headers are put in lower case with underscores. The columns in `numbers` become floats and the rest stay text;
    an empty cell is missing. A title above the header, empty rows and unnamed columns are passed over.
    """
    text = _read_text(path)
    delimiter, header_line, header = _find_header(text, required)
    if missing := [name for name in required if name not in header]:
        found = ", ".join(header)[:200]
        raise UserError(f"{path} has no column {' or '.join(map(repr, missing))}. Its columns are: {found}.")
    lines = text.count("\n")
    if lines > TABLE_LINES or max(lines * len(header), text.count(delimiter)) > TABLE_CELLS:
        raise UserError(f"{path} is over the limits for a table: {TABLE_LINES:,} lines and {TABLE_CELLS:,} cells.")
    try:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = dict((reader.line_num, [cell.strip() for cell in row]) for row in reader)  # noqa: C402
    except csv.Error as error:
        raise UserError(f"{path} cannot be read as CSV: {error}.") from error

    repeated_header = rows.pop(header_line)
    rows = {line: row for line, row in rows.items() if line > header_line and any(row) and row != repeated_header}
    if not rows:
        raise UserError(f"{path} has a header but no rows.")
    for line, row in rows.items():
        if any(row[len(header) :]):
            raise UserError(f"{path}, line {line}: {len(row)} cells, but the header has {len(header)}.")
    table = pd.DataFrame([(row + [""] * len(header))[: len(header)] for row in rows.values()], list(rows), header)
    table = table.loc[:, [bool(name) and not name.startswith("unnamed:") for name in header]]
    if table.columns.has_duplicates:
        raise UserError(f"{path} has the column {table.columns[table.columns.duplicated()][0]!r} twice.")

    numeric = [name for name in numbers if name in table]
    parsed = _parse_numbers(path, table[numeric], delimiter)
    return table.mask(table == "").assign(**parsed)


def has_column(path: Path, name: str) -> bool:
    return name in _find_header(_read_text(path, csv.field_size_limit()), [name])[2]


def refuse_rows(path: Path, wrong: pd.Series, problem: str) -> None:
    """Raise for the first row at which `wrong` is true."""
    if wrong.any():
        others = f" ({wrong.sum()} rows in all)" if wrong.sum() > 1 else ""
        raise UserError(f"{path}, line {wrong.idxmax()}: {problem}{others}.")


def require_filled(path: Path, table: pd.DataFrame, columns: Sequence[str]) -> None:
    for name in columns:
        refuse_rows(path, table[name].isna(), f"{name} is empty")


def require_together(path: Path, table: pd.DataFrame, first: str, second: str) -> None:
    """Two columns, such as x and y, that mean nothing alone."""
    for present, absent in ((first, second), (second, first)):
        if present in table and absent not in table:
            raise UserError(f"{path} has the column {present!r} but no column {absent!r}.")
    if first in table:
        refuse_rows(path, table[first].isna() != table[second].isna(), f"give both {first} and {second}, or neither")


def refuse_lookalikes(path: Path, table: pd.DataFrame, words: Mapping[str, str]) -> None:
    """An optional column under another name would be passed over in silence. `words` gives each column's telltale."""
    for wanted, word in words.items():
        lookalikes = [name for name in table if word in name.split("_")]
        if lookalikes and wanted not in table:
            raise UserError(
                f"{path} has the column {lookalikes[0]!r} but no column {wanted!r}. Rename it, or, if it means "
                f"something else, add an empty column {wanted!r}."
            )


def refuse_two_spellings(names: Iterable[str], kind: str) -> None:
    """Names that differ only by case, accents' encoding or a full stop would silently count as two things."""
    spellings: dict[str, str] = {}
    for name in names:
        if (first := spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            raise UserError(f"Are the {kind} {first!a} and {name!a} the same? Spell them alike, or clearly apart.")


def one_of(path: Path, cells: pd.Series, choices: Sequence[str]) -> pd.Series:
    """A column of fixed words, whatever their case and spacing."""
    words = cells.map(lambda cell: re.sub(r"[\s_]", "", cell.lower()), na_action="ignore")
    wrong = words.notna() & ~words.isin(list(map(str, choices)))
    refuse_rows(path, wrong, f"{cells.name} is {cells[wrong.idxmax()]!r}, not one of {', '.join(choices)}")
    return words


def existing_files(path: Path, cells: pd.Series) -> pd.Series:
    """The files that a column names, relative to the table's own folder."""
    folder = path.absolute().parent
    files = cells.dropna().map(lambda cell: os.path.normpath(folder / cell.replace("\\", "/")))
    missing = ~files.map(os.path.isfile).astype(bool)
    if missing.any():
        refuse_rows(path, missing, f"the {cells.name} file {cells[missing.idxmax()]} does not exist")
    return files.reindex(cells.index)


def column_name(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip().lower())


def _names(cells: Sequence[str]) -> list[str]:
    return list(map(column_name, cells))


def _read_text(path: Path, characters: int = -1) -> str:
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    refuse_large_file(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(characters)
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not a table in UTF-8 text. Save it as 'CSV UTF-8'.") from error
    if not text.strip():
        raise UserError(f"{path} is empty.")
    return text


def _find_header(text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    """The delimiter, line and names of the first row that holds the most of the required columns."""
    candidates = [
        (delimiter, number, _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])))
        for number, line in enumerate(text[: csv.field_size_limit()].split("\n")[:_LINES_SEARCHED], start=1)
        for delimiter in _DELIMITERS
    ]
    return max(candidates, key=lambda found: (len(set(required) & set(found[2])), sum(map(bool, found[2]))))


def _parse_numbers(path: Path, cells: pd.DataFrame, delimiter: str) -> dict[str, pd.Series]:
    """Floats from text. A decimal comma is read as one only where the file leaves no doubt."""
    if cells.columns.empty:
        return {}
    every = pd.concat([cells[name] for name in cells])
    commas, points = (every[every.str.contains(mark, regex=False)] for mark in ",.")
    grouped = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
    doubtful = points if delimiter == ";" else commas
    if len(doubtful) and doubtful.str.fullmatch(grouped).all():
        raise UserError(
            f"{path}, line {doubtful.index[0]}: {doubtful.iloc[0]!r} could be a decimal or thousands. "
            "Save it with commas between cells, a decimal point and no thousands separator."
        )
    if len(commas) and len(points):
        raise UserError(
            f"{path}, line {commas.index[0]}: {commas.iloc[0]!r} has a comma, but {points.iloc[0]!r} on line "
            f"{points.index[0]} has a point. Use one decimal mark and no thousands separator."
        )
    parsed = {}
    for name, column in cells.items():
        plain = column.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
        parsed[name] = pd.to_numeric(plain, errors="coerce").astype(float)
        wrong = ~np.isfinite(parsed[name]) & ~column.str.lower().isin(_MISSING_NUMBER)
        refuse_rows(path, wrong, f"{name} is {column[wrong.idxmax()]!r}, which is not a number")
    return parsed
