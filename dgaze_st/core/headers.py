"""Where a table's header is, and which column is which. A near miss is taken or refused by name."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice
from pathlib import Path

from dgaze_st.core.errors import UserError
from dgaze_st.core.sheets import LATE_QUOTE, Row, Sheet

_LINES_SEARCHED = 30
_SPELLINGS = {
    **dict.fromkeys(["sec", "secs", "second", "seconds"], "s"),
    **dict.fromkeys(["degree", "degrees"], "deg"),
    **dict.fromkeys(["px", "pixel", "pixels"], ""),
}
_SYNONYMS = {
    **dict.fromkeys(["participant", "subject"], "driver"),
    **{"timestamp": "time", "begin": "start", "onset": "start", "stop": "end", "off": "on"},
    **{"stream": "track", "crop": "region", "rotate": "turn", "rotation": "turn", "framerate": "fps"},
    **dict.fromkeys(["flip", "flipped", "mirrored"], "mirror"),
}
_FILLERS = {
    *("id", "name", "number", "no", "nr", "num", "index", "code", "side", "is", "the", "of", "in", "driver"),
    *("file", "filename", "path", "csv", "table", "video", "cam", "camera", "view", "sync", "gaze", "angle"),
    *("time", "s", "ms", "milliseconds", "minutes", "frames", "deg", "rad", "radians"),
}
"""Words that leave a header's meaning as it is: `driver_id` may well be the driver, but `driver_age` is not."""
_TYPO_LIKENESS = 0.82


@dataclass(frozen=True)
class Header:
    sheet: Sheet
    line: int
    cells: list[str]

    @property
    def has_names(self) -> bool:
        """A row of which a third is numbers is data, whatever words it holds."""
        return 3 * len(words_among(self.cells)) > 2 * sum(bool(cell.strip()) for cell in self.cells)


def find_header(path: Path, sheets: Sequence[Sheet], required: Sequence[str], known: Sequence[str]) -> Header:
    """The first row that holds the most of the required columns, then of the known ones, then of any."""

    def fit(header: Header) -> tuple[int, int, int]:
        names = set(name_columns(words_among(header.cells), known)) if header.has_names else set()
        return len(names & {*required}), len(names & {*known}), len(names)

    found, faults = [], []
    for sheet in sheets:
        starts: list[Header] = []
        try:
            starts.extend(Header(sheet, *row) for row in islice(sheet.rows(), _LINES_SEARCHED))
        except UserError as fault:  # It may come of the wrong delimiter. If not, reading the rows meets it again.
            faults.append(fault)
        with suppress(ValueError):
            found.append(max((each for each in starts if "".join(each.cells).strip()), key=fit))
    if not found:
        raise faults[0] if faults else UserError(f"{path} is empty.")
    best = max(found, key=fit)
    if faults and fit(best)[0] < len(required) and len(faults) == len(sheets):
        raise faults[0]
    rivals = [each.sheet.title for each in found if each.sheet.title and fit(each)[0] == len(required) > 0]
    if len(rivals) > 1:
        raise UserError(f"{path} has such a table on the sheets {rivals[0]!r} and {rivals[1]!r}. Keep it to one sheet.")
    return best


def words_among(cells: Iterable[str]) -> list[str]:
    """The cells that are neither empty nor numbers."""
    return [cell for cell in cells if cell.strip("0123456789.,:;- \t")]


def rows_under(path: Path, header: Header) -> Iterator[Row]:
    """Each as wide as the header. Empty rows, and the header's repeats where files were joined, are passed over."""
    width, delimiter, titles = len(header.cells), header.sheet.delimiter, [*map(column_name, header.cells)]
    for line, cells in header.sheet.rows():
        if not (text := (delimiter or "").join(cells)).strip(f" \t\n\xa0{delimiter or ''}"):
            continue
        if delimiter and "\n" in text and sum(part.count(delimiter) >= width - 1 for part in text.split("\n")) > 1:
            raise UserError(f"{path}, line {line}: {LATE_QUOTE}.")
        if line < header.line and sum(map(bool, cells)) == width > max(2, len(words_among(cells))):
            raise UserError(f"{path}, line {line}: this row stands above the header, on line {header.line}.")
        if line <= header.line or (column_name(cells[0]) == titles[0] and [*map(column_name, cells)] == titles):
            continue
        if "".join(cells[width:]).strip():
            raise UserError(f"{path}, line {line}: {len(cells)} cells, but the header has {width}.")
        yield line, cells + [""] * (width - len(cells))


def column_name(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip().strip("\ufeff").lower())


def name_columns(header: Sequence[str], known: Collection[str]) -> list[str]:
    """A header is a known column if only case, spacing, punctuation or the unit's spelling differ: `Start (sec)`."""
    by_letters = {"".join(_words(name)): name for name in known}
    return [by_letters.get("".join(_words(cell))) or column_name(cell) for cell in header]


def refuse_near_misses(path: Path, header: Sequence[str], known: Sequence[str], required: Collection[str]) -> None:
    """Raise if a known column is absent, while a header that is not known looks like it."""
    names = name_columns(header, known)
    others = [cell.strip() for cell, name in zip(header, names, strict=True) if name not in known]
    for wanted in (name for name in known if name not in names):
        if cell := next((cell for cell in others if _resembles(cell, wanted)), None):
            unit = {"s": ", with its values in seconds", "deg": ", with its values in degrees"}.get(_words(wanted)[-1])
            otherwise = "" if wanted in required else f" If it means something else, add an empty column {wanted!r}."
            raise UserError(
                f"{path} has the column {cell!r} but no column {wanted!r}. Rename it{unit or ''}.{otherwise}"
            )


@lru_cache(4096)
def _words(header: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFKC", header).replace("\N{DEGREE SIGN}", " deg ")
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return tuple(filter(None, (_SPELLINGS.get(word, word) for word in words)))


def _resembles(header: str, wanted: str) -> bool:
    phrases = (" ".join(_words(each)).replace("frame rate", "framerate") for each in (header, wanted))
    found, sought = ([_SYNONYMS.get(word, word) for word in phrase.split()] for phrase in phrases)
    core = [word for word in sought if word not in _FILLERS] or sought[:1]
    if len(core) == 1 and len(core[0]) == 1:  # `gaze_x`, `target x`, `x_pos`.
        return core[0] in found
    rest = [word for word in found if word in core or word not in _FILLERS]
    return set(rest) == set(core) or _is_typo("".join(found), "".join(sought)) or _is_typo("".join(rest), "".join(core))


def _is_typo(found: str, sought: str) -> bool:
    """About one letter is wrong, missing, added or out of place."""
    match = SequenceMatcher(None, found, sought)
    shared = sum(block.size for block in match.get_matching_blocks())
    return max(len(found), len(sought)) - shared <= 1 and match.ratio() >= _TYPO_LIKENESS
