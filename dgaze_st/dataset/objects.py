"""Objects on the road image, as users bring them: boxes in a CSV, boxes or masks in COCO JSON, or DGAZE's boxes."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import VIDEO_PIXELS, refuse_large_file, refuse_large_picture
from dgaze_st.core.user_tables import has_column, read_user_table, refuse_rows, refuse_two_spellings, require_filled
from dgaze_st.dataset.dgaze import read_labels

BOX = ["x1", "y1", "x2", "y2"]
COLUMNS = ["clip", "frame", "last_frame", "class", *BOX, "mask"]
DGAZE_CLASS = "target"
"""DGAZE's files do not say what is in a box."""


def read_objects(path: Path) -> pd.DataFrame:
    """A row per object and road frame, or per run of frames up to `last_frame`. A `mask` is COCO's, if there is one."""
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    refuse_large_file(path)
    if path.suffix.lower() == ".json":
        table = _read_coco(path)
    elif path.suffix == ".npy" or (path.suffix == ".txt" and not has_column(path, "frame")):
        table = dgaze_objects(read_labels(path).reset_index(names="frame"))
    else:
        table = _read_boxes(path)
    table = table.reindex(columns=COLUMNS)
    return table.assign(last_frame=table["last_frame"].fillna(table["frame"])).astype({"frame": int, "last_frame": int})


def dgaze_objects(labels: pd.DataFrame) -> pd.DataFrame:
    boxes = labels.reindex(columns=["clip", "frame", *(f"box_{name}" for name in BOX)]).set_axis(
        ["clip", "frame", *BOX], axis=1
    )
    return boxes.assign(**{"class": DGAZE_CLASS, "last_frame": boxes["frame"], "mask": None}).dropna(subset=BOX)


def _read_boxes(path: Path) -> pd.DataFrame:
    required = ["frame", "class", *BOX]
    table = read_user_table(path, required, numbers=["frame", "last_frame", *BOX])
    require_filled(path, table, required)
    refuse_two_spellings(table["class"].unique(), "classes")
    refuse_rows(path, (table["x2"] < table["x1"]) | (table["y2"] < table["y1"]), "x2 and y2 must be the far corner")
    if table[BOX].max(axis=None) <= 1:
        raise UserError(f"{path}: every box lies between 0 and 1. They must be in pixels on the road image.")
    return table.drop(columns="mask", errors="ignore")


def _read_coco(path: Path) -> pd.DataFrame:
    try:
        coco = json.loads(path.read_bytes())
        classes = {category["id"]: category["name"] for category in coco["categories"]}
        images = {image["id"]: image for image in coco["images"]}
        rows = [_coco_row(each, images[each["image_id"]], classes[each["category_id"]]) for each in coco["annotations"]]
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise UserError(
            f"{path} is not COCO JSON with images, categories and annotations ({error!r}). An image's frame is its "
            "frame_id, or else the last number in its file_name."
        ) from error
    return pd.DataFrame(rows)


def _coco_row(annotation: dict[str, Any], image: dict[str, Any], name: str) -> dict[str, Any]:
    frame = int(image["frame_id"] if "frame_id" in image else re.findall(r"\d+", Path(image["file_name"]).stem)[-1])
    x, y, width, height = map(float, annotation["bbox"])
    outline = annotation.get("segmentation")
    mask = (outline, int(image["height"]), int(image["width"])) if outline else None
    if mask:
        refuse_large_picture(f"The mask of frame {frame}", mask[2], mask[1], VIDEO_PIXELS)
    return {
        "clip": image.get("clip"),
        "frame": frame,
        "class": name,
        **dict(zip(BOX, (x, y, x + width, y + height), strict=True)),
        "mask": mask,
    }
