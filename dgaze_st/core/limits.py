"""The largest inputs that are read. They lie above what people record, and below what would exhaust a machine."""

from pathlib import Path

from dgaze_st.core.errors import UserError

TABLE_BYTES = 500 * 10**6
TABLE_CELLS = 60 * 10**6
TABLE_LINES = 5 * 10**6
IMAGE_PIXELS = 210 * 10**6
VIDEO_PIXELS = 40 * 10**6
"""8K has 35 million."""
SCREEN_SIDE_PX = 16_384


def refuse_large_file(path: Path) -> None:
    if path.stat().st_size > TABLE_BYTES:
        raise UserError(f"{path} is larger than {TABLE_BYTES // 10**6} MB, the limit for a table.")


def refuse_large_picture(name: object, width: int, height: int, limit: int) -> None:
    if width * height > limit:
        raise UserError(f"{name} has {width}x{height} pixels, over the limit of {limit // 10**6} million. Shrink it.")
