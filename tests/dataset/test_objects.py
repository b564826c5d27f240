import json

import numpy as np
import pandas as pd
import pytest
from pycocotools import mask as coco_mask

from builders import write_video
from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import BOX
from dgaze_st.dataset.objects import read_objects, read_road_objects
from dgaze_st.evaluation.fixated import fixated_classes
from dgaze_st.vision.images import resize, write_image

EXPORTED = "_jpg.rf.04c7380a76e7e4d3f2a2cc741d578579.jpg"


def saved(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def export(folder, names, readme=None, **annotation):
    """As Roboflow writes it: a car in each image of 640x640."""
    if readme:
        (folder / "README.roboflow.txt").write_text(readme)
    car = {"category_id": 1, "bbox": [320, 320, 64, 128], "segmentation": []} | annotation
    coco = {
        "categories": [{"id": 0, "name": "things"}, {"id": 1, "name": "car"}],
        "images": [
            {"id": n, "file_name": name + EXPORTED, "width": 640, "height": 640} for n, name in enumerate(names)
        ],
        "annotations": [car | {"image_id": n} for n in range(len(names))],
    }
    return saved(folder / "train/_annotations.coco.json", coco)


def classes_at(objects, *points):
    return list(fixated_classes(pd.DataFrame(points, columns=["road_frame", "x", "y"]), objects))


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    """Four seconds at 10 frames a second, in which a bar crosses the picture."""
    frames = np.zeros((40, 90, 160, 3), np.uint8)
    for number, frame in enumerate(frames):
        frame[:, 4 * number : 4 * number + 4] = 255
    return write_video(tmp_path_factory.mktemp("road") / "my road.mp4", frames, rate=10), frames


@pytest.mark.parametrize(
    ("readme", "box"),
    [
        (None, [960, 540, 1152, 756]),
        ("* Resize to 640x640 (Stretch)\n", [960, 540, 1152, 756]),
        ("* Resize to 640x640 (Fit (black edges))\n", [960, 540, 1152, 924]),
        ("* Resize to 640x640 (Fill (with center crop))\n", [960, 540, 1068, 756]),
    ],
)
def test_roboflows_boxes_get_their_frame_and_place(tmp_path, readme, box):
    objects = read_objects(export(tmp_path, ["clip_mp4-0012"], readme), Screen())
    assert objects[["frame", "class", *BOX]].to_numpy().tolist() == [[12, "car", *box]]


def test_a_resized_polygon_counts_where_it_lies_on_the_road(tmp_path):
    path = export(tmp_path, ["frame_7"], bbox=[0, 0, 640, 640], segmentation=[[0, 0, 640, 0, 0, 640], [1, 2, 3, 4]])
    points = [(7, 1500, 100), (7, 100, 900), (7, 1300, 700)]
    assert classes_at(read_objects(path, Screen()), *points) == ["car", "car", "none"]


def test_a_polygon_of_four_numbers_leaves_the_box(tmp_path):
    objects = read_objects(export(tmp_path, ["frame_7"], segmentation=[[320, 320, 384, 448]]), Screen())
    assert classes_at(objects, (7, 1150, 545), (7, 700, 545)) == ["car", "none"]


@pytest.mark.parametrize(
    ("names", "readme", "message"),
    [
        (["a_mp4-0001"] * 3, None, "as if augmented"),
        (["a_mp4-0001"], "The following augmentation was applied:\n* 50% probability of horizontal flip", "flip"),
        (["a_mp4-0001"], "* Static Crop: 25-75% Horizontal Region", "Static Crop"),
        (["photo"], None, "no frame number"),
    ],
)
def test_an_export_that_cannot_be_put_back_is_refused(tmp_path, names, readme, message):
    with pytest.raises(UserError, match=message):
        read_objects(export(tmp_path, names, readme), Screen())


def test_of_several_videos_in_an_export_the_trips_own_is_taken(tmp_path, road):
    path = export(tmp_path, ["my-road_mp4-0003", "other_mp4-0009"])
    assert list(read_road_objects(path, road[0], "monday")["frame"]) == [3]
    with pytest.raises(UserError, match="covers the clips one, other"):
        read_road_objects(export(tmp_path, ["one_mp4-0003", "other_mp4-0009"]), road[0], "monday")
    with pytest.raises(UserError, match=r"up to frame 900, but .* has 40 frames"):
        read_road_objects(export(tmp_path, ["one_mp4-0900"]), road[0], "monday")


@pytest.mark.parametrize(
    ("step", "frames"), [(1, [[1, 1], [3, 3]]), (10, [[5, 14], [25, 34]]), (5, [[3, 7], [13, 17]])]
)
def test_the_rate_at_which_roboflow_took_frames_is_found_from_its_images(tmp_path, road, step, frames):
    path = export(tmp_path, ["road_mp4-0001", "road_mp4-0003"])
    for number in (1, 3):
        write_image(path.with_name(f"road_mp4-000{number}{EXPORTED}"), resize(road[1][number * step], (640, 640)))
    assert read_road_objects(path, road[0], "a")[["frame", "last_frame"]].to_numpy().tolist() == frames


def result(category, score=0.9, **more):
    return {"image_id": 4, "category_id": category, "bbox": [10.5, 20, 30, 40], "score": score} | more


def test_detectron2s_results_take_cocos_names_and_leave_out_its_guesses(tmp_path):
    objects = read_objects(saved(tmp_path / "r.json", [result(3), result(13), result(90), result(1, 0.06)]), Screen())
    assert list(objects["class"]) == ["car", "stop sign", "toothbrush"]
    assert objects.loc[0, ["frame", *BOX]].tolist() == [4, 10.5, 20, 40.5, 60]
    by_a_models_numbers = read_objects(saved(tmp_path / "r.json", [result(0), result(2), result(11)]))
    assert list(by_a_models_numbers["class"]) == ["person", "car", "stop sign"]
    assert classes_at(read_objects(saved(tmp_path / "r.json", [])), (0, 1, 1)) == ["none"]
    for results, message in (([result(2)] * 30, "a bicycle in COCO's numbers"), ([result(500)], "the class 500")):
        with pytest.raises(UserError, match=message):
            read_objects(saved(tmp_path / "r.json", results))


def test_results_take_frames_and_names_from_the_data_set_beside_them(tmp_path):
    pixels = np.zeros((540, 960), np.uint8, order="F")
    pixels[20:60, 10:40] = 1
    mask = {"size": [540, 960], "counts": coco_mask.encode(pixels)["counts"].decode()}
    described = {"images": [{"id": 4, "file_name": "C:\\f\\000250.png"}], "categories": [{"id": 3, "name": "van"}]}
    saved(tmp_path / "roads_coco_format.json", described)
    objects = read_objects(saved(tmp_path / "r.json", [result(3, segmentation=mask)]), Screen())
    assert classes_at(objects, (250, 177, 100), (250, 182, 100), (4, 50, 80)) == ["van", "none", "none"]


def panoptic(folder, with_boxes):
    segments = [{"id": 70_000, "category_id": 149}, {"id": 5, "category_id": 3}]
    boxes = [{"bbox": box} if with_boxes else {} for box in ([0, 50, 200, 50], [20, 60, 40, 30])]
    coco = {
        "images": [{"id": 1, "file_name": "0006.jpg", "width": 200, "height": 100}],
        "categories": [{"id": 3, "name": "car"}, {"id": 149, "name": "road"}],
        "annotations": [
            {"image_id": 1, "file_name": "0006.png", "segments_info": [*map(dict.__or__, segments, boxes, strict=True)]}
        ],
    }
    return saved(folder / "panoptic.json", coco)


@pytest.mark.parametrize("with_boxes", [True, False])
def test_panoptic_segments_come_from_their_png(tmp_path, with_boxes):
    picture = np.zeros((100, 200, 3), np.uint8)
    picture[50:] = (112, 17, 1)  # 70,000 = 112 + 17 * 256 + 256^2
    picture[60:90, 20:40] = (5, 0, 0)
    (tmp_path / "panoptic").mkdir()
    write_image(tmp_path / "panoptic/0006.png", picture)
    objects = read_objects(panoptic(tmp_path, with_boxes), Screen(2000, 1000))
    assert classes_at(objects, (6, 300, 750), (6, 500, 750), (6, 300, 100)) == ["car", "road", "none"]


def test_panoptic_segments_without_their_png(tmp_path, capsys):
    objects = read_objects(panoptic(tmp_path, True), Screen(2000, 1000))
    assert classes_at(objects, (6, 500, 750), (6, 900, 750)) == ["car", "road"]
    assert "counts as its box" in capsys.readouterr().out
    with pytest.raises(UserError, match=r"0006\.png is missing"):
        read_objects(panoptic(tmp_path, False))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,class,x1,y1,x2,y2\n0.04,car,0,0,9,9\n", "line 2: frame must be a whole number"),
        ("frame,last_frame,class,x1,y1,x2,y2\n5,4,car,0,0,9,9\n", "line 2: last_frame comes before frame"),
        ("frame,clip_name,class,x1,y1,x2,y2\n5,a,car,0,0,9,9\n", "'clip_name' but no column 'clip'"),
    ],
)
def test_a_mistake_among_boxes_is_named(tmp_path, text, message):
    (tmp_path / "boxes.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_objects(tmp_path / "boxes.csv")
