import json

import numpy as np
import pandas as pd
import pytest
from pycocotools import mask as coco_mask

from builders import drawn, write_video
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.objects import read_objects
from dgaze_st.evaluation.fixated import fixated_classes, object_accuracy
from dgaze_st.workflows import objects
from dgaze_st.workflows.apply import apply


def classes_at(path, *points):
    return list(fixated_classes(pd.DataFrame(points, columns=["road_frame", "x", "y"]), read_objects(path)))


def test_most_cover_then_the_smallest_then_the_nearest(tmp_path):
    (tmp_path / "boxes.csv").write_text(
        "frame,class,x1,y1,x2,y2\n0,bus,100,100,500,500\n0,person,200,200,280,300\n0,sign,505,290,515,310\n"
    )
    points = [(0, 240, 250), (0, 190, 250), (0, 507, 300), (0, 600, 300), (0, 616, 300), (1, 240, 250)]
    assert classes_at(tmp_path / "boxes.csv", *points) == ["person", "bus", "bus", "sign", "none", "none"]


@pytest.mark.parametrize("form", ["polygon", "string", "list"])
def test_a_coco_mask_counts_and_not_its_box(tmp_path, form):
    outline = [[0, 0, 600, 0, 0, 600]]
    encoded = coco_mask.frPyObjects(outline, 600, 600)[0]
    if form == "string":
        outline = encoded | {"counts": encoded["counts"].decode()}
    elif form == "list":
        pixels = coco_mask.decode(encoded).ravel("F").astype(int)
        edges = np.flatnonzero(np.diff(pixels, prepend=0, append=2))
        outline = {"size": [600, 600], "counts": np.diff(edges, prepend=0).tolist()}
    coco = {
        "images": [{"id": 9, "file_name": "cam2/frame_0007.jpg", "width": 600, "height": 600}],
        "categories": [{"id": 3, "name": "car"}],
        "annotations": [{"image_id": 9, "category_id": 3, "bbox": [0, 0, 600, 600], "segmentation": outline}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    assert classes_at(tmp_path / "coco.json", (7, 100, 100), (7, 350, 350), (7, 500, 500)) == ["car", "car", "none"]


def test_dgazes_own_boxes(tmp_path):
    (tmp_path / "trip10_out.txt").write_text("1,0,0,50,50\n2,900,0,950,50\n")
    assert classes_at(tmp_path / "trip10_out.txt", (0, 20, 20), (1, 20, 20)) == ["target", "none"]


def test_a_file_that_is_not_coco_is_named(tmp_path):
    (tmp_path / "a.json").write_text("[1]")
    with pytest.raises(UserError, match="is not COCO JSON"):
        read_objects(tmp_path / "a.json")


def test_equation_3_5_by_hand():
    true = pd.Series(["car", "car", "car", "person", "person", None])
    table = object_accuracy(pd.Series({0: "car", 1: "car", 2: "none", 3: "person", 5: "car"}), true)
    assert table.to_numpy().tolist() == [["(all)", 5, 3 / 5], ["car", 3, 2 / 3], ["person", 2, 1 / 2]]


def test_detections_stand_for_the_nearest_frames_and_apply_names_them(tmp_path, monkeypatch):
    def detect(image, threshold):
        middle = {"xmin": 280, "ymin": 150, "xmax": 360, "ymax": 210}
        return [{"label": "bus" if image.getpixel((0, 0))[0] > 100 else "car", "score": 0.9, "box": middle}]

    monkeypatch.setattr(objects, "_load_detector", lambda name: detect)
    road = write_video(tmp_path / "r.mp4", [np.full((360, 640, 3), 200 * (n > 12), np.uint8) for n in range(30)])
    found = objects.detect_objects(road, tmp_path / "objects.csv", every_s=0.4)
    assert found[["frame", "last_frame", "class"]].to_numpy().tolist() == [
        [0, 5, "car"],
        [6, 15, "car"],
        [16, 29, "bus"],
    ]

    driver = write_video(tmp_path / "d.mp4", [drawn()] * 22 + [drawn(0, 25)] * 8)
    summary = apply(driver, tmp_path / "out", road=road, objects=tmp_path / "objects.csv", overlay=True)
    assert summary.filter(like="seconds_on_").iloc[0].to_dict() == {
        "seconds_on_bus": 0.24,
        "seconds_on_car": 0.64,
        "seconds_on_none": 0.32,
    }
    assert list(pd.read_csv(tmp_path / "out/glances.csv").query("kind == 'glance'")["object"]) == ["car", "none"]
