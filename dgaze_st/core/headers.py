"""Which of a table's headers is which column. A near miss is taken or refused by name, and never passed over."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from dgaze_st.core.errors import UserError

_SPELLINGS = {
    **dict.fromkeys(["sec", "secs", "second", "seconds"], "s"),
    **dict.fromkeys(["degree", "degrees"], "deg"),
    **dict.fromkeys(["px", "pixel", "pixels"], ""),
}
_SYNONYMS = {
    **dict.fromkeys(["participant", "subject"], "driver"),
    **{"timestamp": "time", "begin": "start", "onset": "start", "stop": "end", "off": "on", "confidence": "score"},
}
_FILLERS = {
    *("id", "name", "number", "no", "nr", "num", "index", "code", "side", "is", "the", "of", "in"),
    *("file", "filename", "path", "csv", "table", "video", "cam", "camera", "view", "sync", "gaze", "angle"),
    *("time", "s", "ms", "milliseconds", "minutes", "frames", "deg", "rad", "radians"),
}
"""Words that leave a header's meaning as it is: `driver_id` may well be the driver, but `driver_age` is not."""
_TYPO_LIKENESS = 0.82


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


def _words(header: str) -> list[str]:
    text = unicodedata.normalize("NFKC", header).replace("\N{DEGREE SIGN}", " deg ")
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return list(filter(None, (_SPELLINGS.get(word, word) for word in words)))


def _resembles(header: str, wanted: str) -> bool:
    found, sought = ([_SYNONYMS.get(word, word) for word in _words(each)] for each in (header, wanted))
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
