"""COCO JSON as annotation tools and detectors write it: a data set, panoptic segments, or a list of results."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
from pycocotools import mask as coco_mask

from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import VIDEO_PIXELS, refuse_large_file, refuse_large_picture
from dgaze_st.core.screen import Screen
from dgaze_st.core.sheets import note
from dgaze_st.core.tables import BOX
from dgaze_st.dataset import roboflow
from dgaze_st.dataset.masks import Mask, Placement, run_lengths, segment_numbers

MIN_SCORE = 0.5
"""As in Detectron2's own pictures. Its results keep every guess down to 0.05."""
_COCO_NAMES = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,,stop sign,parking meter,"
    "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,,backpack,umbrella,,,handbag,tie,suitcase,frisbee,"
    "skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,,wine glass,"
    "cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,,dining table,,,toilet,,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,"
    "refrigerator,,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)
COCO_CLASSES = {number: name for number, name in enumerate(_COCO_NAMES.split(","), start=1) if name}
_IMAGE_LISTS = ["images.json", "*_coco_format.json"]
"""Beside a list of results. Detectron2 writes the second for a data set that was not COCO JSON to begin with."""
_MANY_RESULTS = 20

Json = dict[str, Any]


@dataclass(frozen=True)
class _Image:
    video: str
    """What its name has before the number."""
    frame: int
    size: tuple[int, int] | None
    clip: str | None = None
    file_name: str = ""


def read_coco(path: Path, screen: Screen | None) -> pd.DataFrame:
    """A row per object: `clip, frame, class`, its box and `mask` on the screen, and its `image` and `placement`."""
    try:
        coco = _load(path)
        if isinstance(coco, list):
            coco = {**_describe_results(path, coco), "annotations": coco}
        classes = {category["id"]: category["name"].strip() or str(category["id"]) for category in coco["categories"]}
        images = {image["id"]: _image(path, image) for image in coco["images"]}
        from_roboflow = any(roboflow.ADDED_TO_NAME.search(image.file_name) for image in images.values())
        mode = roboflow.resize_mode(path) if from_roboflow else "Stretch"
        several = _has_several_videos(path, list(images.values()))
        found = list(_annotations(path, coco["annotations"]))
        sure = [each for each in found if float(each.get("score", 1)) >= MIN_SCORE]
        rows = [
            _row(path, each, images[each["image_id"]], screen, mode, several) | {"class": classes[each["category_id"]]}
            for each in sure
        ]
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError, RecursionError) as error:
        raise UserError(
            f"{path} is not COCO JSON with images, categories and annotations, nor a list of results ({error!r})."
        ) from error
    if len(sure) < len(found):
        note(
            f"{len(found) - len(sure):,} of {len(found):,} objects in {path} score under {MIN_SCORE}, and are left out."
        )
    return pd.DataFrame(rows, columns=["clip", "frame", "class", *BOX, "mask", "image", "placement"])


def _load(path: Path) -> Any:
    refuse_large_file(path)
    return json.loads(path.read_bytes())


def _describe_results(path: Path, results: list[Json]) -> Json:
    """A list of results names neither its images nor its classes."""
    counts = Counter(each["category_id"] for each in results)
    lists = [file for pattern in _IMAGE_LISTS for file in sorted(path.parent.glob(pattern)) if file != path]
    if len(lists) > 1:
        raise UserError(
            f"Both {lists[0].name} and {lists[1].name} could name the images of {path}. Keep one beside it."
        )
    if lists:
        note(f"the images and classes of {path} are those of {lists[0].name}.")
        return _load(lists[0])

    advice = f"Put the COCO JSON that names its images and categories beside it, as {_IMAGE_LISTS[0]}."
    classes = COCO_CLASSES
    if not counts.keys() <= classes.keys():  # A model's own numbers run from 0 to 79, where COCO's have gaps.
        classes = dict(enumerate(COCO_CLASSES.values()))
    elif counts[2] > max(counts[3], _MANY_RESULTS):
        raise UserError(f"The class 2 in {path} is a bicycle in COCO's numbers, but a car in a model's. {advice}")
    if unknown := counts.keys() - classes.keys():
        raise UserError(f"{path} has the class {min(unknown)!r}, which is not one of COCO's. {advice}")
    commonest = ", ".join(f"{count:,} {classes[number]}" for number, count in counts.most_common(3)) or "none"
    note(f"in {path}, each image_id is taken as a frame, and the classes as COCO's ({commonest}). If not: {advice}")
    return {
        "categories": [{"id": number, "name": name} for number, name in classes.items()],
        "images": [{"id": each, "file_name": str(each)} for each in {result["image_id"] for result in results}],
    }


def _image(path: Path, image: Json) -> _Image:
    name = PureWindowsPath(image.get("file_name", ""))
    size = (int(image["width"]), int(image["height"])) if image.get("width") and image.get("height") else None
    numbered = re.fullmatch(r"(.*?)(\d+)\D*", roboflow.ADDED_TO_NAME.sub("", name.stem))
    if "frame_id" in image:
        video, frame = str(image.get("video_id", "")), image["frame_id"]
    elif numbered:
        video, frame = "/".join([*name.parent.parts, numbered[1]]), numbered[2]
    else:
        raise UserError(f"{path}: the image {str(name)!r} has no frame_id, and no frame number in its file_name.")
    return _Image(video, int(frame), size, image.get("clip"), name.as_posix())


def _has_several_videos(path: Path, images: list[_Image]) -> bool:
    """Names may differ for other reasons, such as a time in them. Then no two images share a frame."""
    copies = Counter((image.clip, image.video, image.frame) for image in images)
    if sum(count > 1 for count in copies.values()) > len(copies) / 2:
        raise UserError(f"{path} has most frames several times, as if augmented. Export one image for each frame.")
    videos = {image.video for image in images}
    shared = len({(clip, frame) for clip, _, frame in copies}) < len(copies)
    return len(videos) > 1 and (shared or all(map(roboflow.VIDEO_NAME.fullmatch, videos)))


def _annotations(path: Path, annotations: list[Json]) -> Iterator[Json]:
    """One for each object. A panoptic annotation holds all the segments of an image, whose outlines are in a PNG."""
    for annotation in annotations:
        if "segments_info" not in annotation:
            yield annotation
            continue
        name = PureWindowsPath(annotation.get("file_name", "")).name
        png = next((file for folder in (path.with_suffix(""), path.parent) if (file := folder / name).is_file()), None)
        if png is None:
            advice = f"the panoptic PNGs of {path} are not beside it, nor in a folder {path.stem}"
            if not all("bbox" in segment for segment in annotation["segments_info"]):
                raise UserError(f"Its segments have no boxes, and {advice}: {name} is missing.")
            note(f"{advice}, so each segment counts as its box.")
        for segment in annotation["segments_info"]:
            yield {**segment, "image_id": annotation["image_id"], "png": png}


def _row(path: Path, found: Json, image: _Image, screen: Screen | None, mode: str, several: bool) -> Json:
    size, segmentation, png = image.size, found.get("segmentation"), found.get("png")
    if isinstance(segmentation, dict):
        size = (int(segmentation["size"][1]), int(segmentation["size"][0]))
    elif png and not size:
        size = segment_numbers(png).shape[::-1]
    placement = roboflow.placement(size, screen, mode) if size and screen else Placement()
    outline: Any = png and (png, found["id"])
    if segmentation:
        width, height = size or screen or Screen()
        refuse_large_picture(f"The mask of frame {image.frame} in {path}", width, height, VIDEO_PIXELS)
        outline = run_lengths(segmentation, width, height)
    box = found.get("bbox") or ((0, 0, *size) if png and size else coco_mask.toBbox(outline or {}))
    x, y, box_width, box_height = map(float, box)
    if not np.isfinite([x, y, box_width, box_height]).all():
        raise UserError(f"{path}: an object of frame {image.frame} has the box {box}.")
    corners = placement.on_road(np.sort([(x, y), (x + box_width, y + box_height)], axis=0))
    named = roboflow.VIDEO_NAME.fullmatch(image.video)
    return {
        "clip": image.clip or ((named[1] if named else image.video.strip("/_- ")) if several else None),
        "frame": image.frame,
        **dict(zip(BOX, corners.ravel(), strict=True)),
        "mask": Mask(outline, placement) if outline else None,
        "image": path.parent / image.file_name if named else None,
        "placement": placement,
    }
