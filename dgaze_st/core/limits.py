"""The largest inputs that are read, and the memory that this process may use.

The limits lie above what people record, and below what would exhaust a machine.
"""

from pathlib import Path

import psutil

from dgaze_st.core.errors import UserError

TABLE_BYTES = 500 * 10**6
WIDE_TABLE_BYTES = 10 * 10**9
"""A table of which only a few columns are read. OpenFace writes about 600 MB an hour."""
TABLE_CELLS = 60 * 10**6
TABLE_LINES = 5 * 10**6
LINE_CHARACTERS = 10**7
WORKBOOK_BYTES = 50 * 10**6
"""Unpacked. A workbook is held in memory whole."""
WORKBOOK_CELLS = 2 * 10**6
IMAGE_PIXELS = 210 * 10**6
VIDEO_PIXELS = 40 * 10**6
"""8K has 35 million."""
SCREEN_SIDE_PX = 16_384


def refuse_large_file(path: Path, limit: int = TABLE_BYTES) -> None:
    if path.is_file() and path.stat().st_size > limit:
        raise UserError(f"{path} is larger than {limit // 10**6:,} MB, the limit for a table.")


def refuse_large_picture(name: object, width: int, height: int, limit: int) -> None:
    if width * height > limit:
        raise UserError(f"{name} has {width}x{height} pixels, over the limit of {limit // 10**6} million. Shrink it.")


_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def memory_limit_bytes() -> int:
    """The machine's memory, or less under a container's, a batch job's or `ulimit`'s cap."""
    limits = [psutil.virtual_memory().total]
    if psutil.LINUX:
        limits += [psutil.Process().rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA)]
        group = Path(Path("/proc/self/cgroup").read_text(encoding="utf-8").strip().rpartition(":")[2].lstrip("/"))
        caps = (_CONTROL_GROUPS / each / "memory.max" for each in (group, *group.parents))
        limits += [int(text) for path in caps if path.is_file() and (text := path.read_bytes().strip()).isdigit()]
    return min(limit for limit in limits if limit > 0)
