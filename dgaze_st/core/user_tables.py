"""The one reader for tables that people bring, as spreadsheets and scripts really save them."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.headers import find_header, name_columns, refuse_near_misses, rows_under, words_among
from dgaze_st.core.limits import TABLE_BYTES, WIDE_TABLE_BYTES, refuse_large_file
from dgaze_st.core.sheets import LATE_QUOTE, note, open_sheets, refuse_long_table
from dgaze_st.core.tables import FORMULA_STARTS, read_table

_LINES_FOR_DECIMAL_MARK = 1000
_MISSING_NUMBER = ["", "na", "n/a", "#n/a", "nan", "-nan", "-nan(ind)", "null", "none"]
_CLOCK = r"[-+]?(?:\d{1,4}:[0-5]?\d|\d{1,5}):[0-5]\d(?:\.\d+)?"
_UNITS = {"s": "s|sec", "deg": "deg|\N{DEGREE SIGN}"}
"""What may be typed after a number, by the end of its column's name."""
_YES, _NO = ["yes", "y", "true", "1", "1.0"], ["no", "n", "false", "0", "0.0"]


def read_user_table(
    path: Path,
    required: Sequence[str],
    numbers: Sequence[str] = (),
    *,
    optional: Sequence[str] = (),
    others: bool = True,
    unread: str | None = None,
    allow_empty: bool = False,
) -> pd.DataFrame:
    """Read a CSV or a workbook. The index is each row's line in the file, and an empty cell is missing.

    `required`, `numbers` and `optional` name every column that the caller reads, so that a near miss of one is taken
    or refused. `numbers` become floats, and may be clock times where the name ends in `_s`. The rest stay text. Other
    columns come in lower case with underscores, or with `others=False` are not read at all; nor are those whose
    header matches the pattern `unread`.
    """
    refuse_large_file(path, TABLE_BYTES if others else WIDE_TABLE_BYTES)
    known = list(dict.fromkeys([*required, *numbers, *optional]))
    header = find_header(path, open_sheets(path, with_names=others or bool({*known} - {*numbers})), required, known)
    titles = {at: cell for at, cell in enumerate(header.cells) if not (unread and re.fullmatch(unread, cell.strip()))}
    names = dict(zip(titles, name_columns(list(titles.values()), known), strict=True))
    refuse_near_misses(path, list(titles.values()), known, required)
    if missing := [name for name in required if name not in names.values()]:
        found = ", ".join(filter(None, names.values()))[:200]
        raise UserError(f"{path} has no column {' or '.join(map(repr, missing))}. Its columns are: {found}.")

    kept = [place for place, name in names.items() if others or name in known]
    refuse_long_table(path, header.sheet, len(kept))
    rows = {line: [cells[place].strip() for place in kept] for line, cells in rows_under(path, header)}
    if not rows and not allow_empty:
        raise UserError(f"{path} has a header but no rows.")
    table = _without_unnamed(path, pd.DataFrame(list(rows.values()), list(rows), [names[at] for at in kept], "str"))
    if table.columns.has_duplicates:
        raise UserError(f"{path} has the column {table.columns[table.columns.duplicated()][0]!r} twice.")
    _refuse_totals(path, table)
    parsed = parse_numbers(path, table.filter(numbers), header.sheet.delimiter)
    return pd.DataFrame({name: parsed[name] if name in parsed else _names(cells) for name, cells in table.items()})


def read_cells(path: Path, delimiter: str = "\t") -> pd.DataFrame:
    """A file with no header, as text. The columns count from 0, and the index is each row's line."""
    refuse_large_file(path)
    sheet = next(each for each in open_sheets(path) if each.delimiter in (None, delimiter))
    refuse_long_table(path, sheet, 1)
    rows = {line: [cell.strip() for cell in cells] for line, cells in sheet.rows() if "".join(cells).strip()}
    swallowed = pd.Series({line: any("\n" in cell and delimiter in cell for cell in row) for line, row in rows.items()})
    refuse_rows(path, swallowed, LATE_QUOTE)
    width = max(map(len, rows.values()), default=0)
    refuse_long_table(path, sheet, width)
    return pd.DataFrame([cells + [""] * (width - len(cells)) for cells in rows.values()], list(rows), dtype="str")


def read_edited_table(path: Path, text: Sequence[str] = ()) -> pd.DataFrame:
    """One of our own files that users add to, such as the manifest, in whichever form a spreadsheet saved it again.

    The columns in `text` stay as they were typed.
    """
    sheet = find_header(path, open_sheets(path), (), ()).sheet
    start = (cell for _, cells in islice(sheet.rows(), _LINES_FOR_DECIMAL_MARK) for cell in cells)
    commas = sum({",": 1, ".": -1}[mark[1]] for cell in start if (mark := re.fullmatch(r"-?\d+([.,])\d+", cell)))
    table = read_table(path, text, sep=sheet.delimiter, encoding=sheet.encoding, decimal="," if commas > 0 else ".")
    return table.dropna(how="all").reset_index(drop=True)


def has_column(path: Path, name: str) -> bool:
    return bool(columns_among(path, [name]))


def columns_among(path: Path, names: Sequence[str]) -> set[str]:
    """Those of the `names` that the table has. Only its start is read."""
    header = find_header(path, open_sheets(path, with_names=False), (), names)
    return set(names) & set(name_columns(header.cells, names)) if header.has_names else set()


def parse_numbers(path: Path, cells: pd.DataFrame, delimiter: str | None = None) -> pd.DataFrame:
    """Floats from text. A decimal comma is read as one only where the file leaves no doubt."""
    if cells.empty:
        return cells.astype(float)
    cells = cells.fillna("")
    if delimiter == ";" or re.search("[,\xa0\u202f]", "".join(cells.to_numpy().ravel())):
        cells = _without_thousands_marks(cells)
        _refuse_doubtful_marks(path, pd.concat([cells[name] for name in cells]), delimiter)
    return pd.DataFrame({name: _numbers(path, column) for name, column in cells.items()})


def refuse_rows(path: Path, wrong: pd.Series, problem: str) -> None:
    """Raise for the first row at which `wrong` is true."""
    if wrong.any():
        others = f" ({wrong.sum()} rows in all)" if wrong.sum() > 1 else ""
        raise UserError(f"{path}, line {wrong.idxmax()}: {problem}{others}.")


def require_filled(path: Path, table: pd.DataFrame, columns: Sequence[str]) -> None:
    for name in columns:
        refuse_rows(path, table[name].isna(), f"{name} is empty")


def require_counts(path: Path, table: pd.DataFrame, columns: Sequence[str]) -> None:
    """Columns such as `frame`, in which a fraction or a huge number would be a time or a slip."""
    for name, cells in table.filter(columns).items():
        refuse_rows(path, (cells % 1 > 0) | (cells < 0) | (cells > 2**31), f"{name} must be a whole number, from 0")


def require_together(path: Path, table: pd.DataFrame, first: str, second: str) -> None:
    """Two columns, such as x and y, that mean nothing alone."""
    for present, absent in ((first, second), (second, first)):
        if present in table and absent not in table:
            raise UserError(f"{path} has the column {present!r} but no column {absent!r}.")
    if first in table:
        refuse_rows(path, table[first].isna() != table[second].isna(), f"give both {first} and {second}, or neither")


def refuse_two_spellings(names: Iterable[str], kind: str) -> None:
    """Names that differ only by case, accents' encoding or a full stop would silently count as two things."""
    spellings: dict[str, str] = {}
    for name in names:
        if (first := spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            raise UserError(f"Are the {kind} {first!a} and {name!a} the same? Spell them alike, or clearly apart.")


def one_of(path: Path, cells: pd.Series, choices: Sequence[str], expected: str = "") -> pd.Series:
    """A column of fixed words, whatever their case and spacing."""
    words = cells.map(lambda cell: re.sub(r"[\s_]", "", cell.lower()), na_action="ignore")
    wrong = words.notna() & ~words.isin(list(map(str, choices)))
    if wrong.any():
        expected = expected or f"one of {', '.join(choices)}"
        refuse_rows(path, wrong, f"{cells.name} is {cells[wrong.idxmax()]!r}, not {expected}")
    return words


def yes_or_no(path: Path, cells: pd.Series) -> pd.Series:
    """A column of yes and no, true and false, or 1 and 0. An empty cell stays missing."""
    words = one_of(path, cells, _YES + _NO, "yes or no")
    return words.isin(_YES).astype("boolean").mask(words.isna())


def refuse_radians(path: Path, angles_deg: pd.DataFrame) -> None:
    """Angles in degrees that all lie within pi of zero were almost surely written in radians."""
    sizes = angles_deg.abs().stack().dropna()
    if sizes.nunique() > 1 and sizes.max() <= np.pi + 0.005 and (sizes % 1 > 0).any():
        raise UserError(
            f"{path}: no value of {' or '.join(angles_deg.dropna(axis=1, how='all'))} is beyond {sizes.max():.2f}, so "
            "they look like radians. They must be degrees: multiply them by 57.3."
        )


def existing_files(path: Path, cells: pd.Series) -> pd.Series:
    """The files that a column names, relative to the table's own folder."""
    folder = path.absolute().parent
    files = cells.dropna().map(lambda cell: os.path.normpath(folder / cell.replace("\\", "/")))
    missing = ~files.map(os.path.isfile).astype(bool)
    if missing.any():
        refuse_rows(path, missing, f"the {cells.name} file {cells[missing.idxmax()]} does not exist")
    return files.reindex(cells.index)


def _without_unnamed(path: Path, table: pd.DataFrame) -> pd.DataFrame:
    """The first may be the row numbers that pandas and R write."""
    unnamed = np.array([not name or name.startswith("unnamed:") for name in table.columns], bool)
    for place in np.flatnonzero(unnamed):
        if not table.iloc[:, place].str.fullmatch(r"\d*" if place == 0 else "").all():
            note(f"column {place + 1} of {path} has no name, and is not read.")
    return table.loc[:, ~unnamed]


def _names(cells: pd.Series) -> pd.Series:
    """Text without what cannot be seen: the apostrophe that keeps a spreadsheet from running it, or an odd space.

    A Mac may write an accent as a character of its own. Names that look the same all take the first one's form.
    """
    forms: dict[str, str] = {}

    def tidy(cell: str) -> str | None:
        cell = cell[cell.startswith("'") and cell.startswith(FORMULA_STARTS, 1) :].replace("\xa0", " ").strip("\x00")
        return (cell if cell.isascii() else forms.setdefault(unicodedata.normalize("NFC", cell), cell)) or None

    return cells.map(tidy).astype("str")


def _refuse_totals(path: Path, table: pd.DataFrame) -> None:
    """A spreadsheet's sum has its word in the first column, or as the first word of the last row."""
    if len(table) > 1:
        totals = table.iloc[:, 0].str.fullmatch(r"(?i)(grand |sub-?)?totals?:?")
        last = next(iter(words_among(table.iloc[-1])), "")
        if re.fullmatch(r"(?i)((grand )?totals?|sum|mean|average):?", last) and (table == last).sum(axis=None) == 1:
            totals.iloc[-1] = True
        refuse_rows(path, totals, "this row looks like a total of the others. Delete it, or give it another name")


def _numbers(path: Path, cells: pd.Series) -> pd.Series:
    """Most cells are plain numbers. Only the rest are looked at closely."""
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    odd = cells[~np.isfinite(values)]
    odd = odd[~odd.str.lower().isin(_MISSING_NUMBER)]
    if odd.empty:
        return values
    unit = str(cells.name).rpartition("_")[2]
    plain = odd.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
    plain = plain.str.replace(rf"(?<=\d)\s*({_UNITS.get(unit, '')})$", "", regex=True)
    found, expected = pd.to_numeric(plain, errors="coerce").astype(float), "a number"
    if unit == "s":
        found, expected = found.fillna(_clock_seconds(path, plain)), "seconds, mm:ss or h:mm:ss"
    wrong = ~np.isfinite(found)
    refuse_rows(path, wrong, f"{cells.name} is {odd[wrong.idxmax()]!r}, which is not {expected}")
    return values.fillna(found)


def _without_thousands_marks(cells: pd.DataFrame) -> pd.DataFrame:
    """Only where they are beyond doubt: a no-break space, or the first mark of a number such as `1,234.5`."""
    for mark, proof in (("\xa0\u202f", ""), (",", r"\.\d+"), (".", r",\d+")):
        grouped = rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"
        numbers = cells.apply(lambda column: column.str.fullmatch(rf"{grouped}(?:[^{mark}\d]\d+)?"))  # noqa: B023
        if any(cells[name][numbers[name]].str.fullmatch(grouped + (proof or ".*")).any() for name in cells):
            cells = cells.mask(numbers, cells.replace(f"[{mark}]", "", regex=True))
    return cells


def _refuse_doubtful_marks(path: Path, cells: pd.Series, delimiter: str | None) -> None:
    commas, points = (cells[cells.str.contains(mark, regex=False)] for mark in ",.")
    doubtful = points if delimiter == ";" else commas
    if len(doubtful) and doubtful.str.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}").all():
        raise UserError(
            f"{path}, line {doubtful.index[0]}: {doubtful.iloc[0]!r} could be a decimal or thousands. "
            "Save it with commas between cells, a decimal point and no thousands separator."
        )
    if len(commas) and len(points):
        raise UserError(
            f"{path}, line {commas.index[0]}: {commas.iloc[0]!r} has a comma, but {points.iloc[0]!r} on line "
            f"{points.index[0]} has a point. Use one decimal mark and no thousands separator."
        )


def _clock_seconds(path: Path, cells: pd.Series) -> pd.Series:
    """Of the cells that are `mm:ss` or `h:mm:ss`."""
    clocks = cells[cells.str.fullmatch(_CLOCK)]
    # Excel turns a typed 25:30 into 25:30:00.
    if (stretched := clocks.str.fullmatch(r"(2[4-9]|[3-9]\d|\d{3,}):\d\d:00")).any():
        problem = f"{cells.name} is {clocks[stretched.idxmax()]!r}, which is over a day. For minutes, type 0:mm:ss"
        refuse_rows(path, stretched, problem)
    with_hours = clocks.str.replace(r"^([-+]?)(?=\d+:[^:]+$)", r"\g<1>0:", regex=True).str.lstrip("+")
    return pd.to_timedelta(with_hours).dt.total_seconds()
