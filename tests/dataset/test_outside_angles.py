import tracemalloc

import numpy as np
import pandas as pd
import pytest

from builders import drawn, write_video
from dgaze_st.core.choices import AngleTool
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.outside_angles import match_frames, read_frame_angles
from dgaze_st.dataset.prepare import prepare
from dgaze_st.gaze.angles import gaze_angles
from dgaze_st.vision.images import write_image
from dgaze_st.workflows.apply import apply

# In each, frame 0 looks 30 degrees to the driver's right, which is the image's left, and 10 degrees up.
FILES = {
    AngleTool.DEGREES: "frame,yaw_deg,pitch_deg\n0,30,10\n1,,\n",
    AngleTool.OPENFACE: "frame, success, gaze_angle_x, gaze_angle_y\n1, 1, -0.5236, -0.1745\n2, 0, 0, 0\n",
    AngleTool.L2CS: "frame,pitch,yaw\n0,0.5236,0.1745\n1,,\n",
}


@pytest.mark.parametrize("tool", FILES)
def test_signs_units_and_frames(tmp_path, tool):
    (tmp_path / "angles.csv").write_text(FILES[tool])
    video = write_video(tmp_path / "d.mp4", [drawn()] * 2)
    apply(video, tmp_path / "out", angles_file=tmp_path / "angles.csv", angles_from=tool)
    frames = pd.read_csv(tmp_path / "out/frames.csv")
    np.testing.assert_allclose(frames[["pitch_deg", "yaw_deg"]], [[10, 30], [np.nan, np.nan]], atol=0.01)
    assert list(frames["status"]) == ["ok", "unreliable"]


def test_an_image_table_with_openfaces_columns(tmp_path):
    write_image(tmp_path / "a.png", drawn())
    (tmp_path / "t.csv").write_text("driver,face,split,gaze_angle_x,gaze_angle_y\na,a.png,set1,-0.5236,0.1745\n")
    with pytest.raises(UserError, match="--angles-from openface"):
        prepare(tmp_path / "t.csv", tmp_path / "out")
    row = prepare(tmp_path / "t.csv", tmp_path / "out", angles_from=AngleTool.OPENFACE).manifest.iloc[0]
    assert [round(row["pitch_deg"]), round(row["yaw_deg"]), row["angle_source"]] == [-10, 30, "table_openface"]


def test_degrees_where_radians_belong_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("frame,pitch,yaw\n0,30,10\n")
    with pytest.raises(UserError, match="radians were expected"):
        read_frame_angles(tmp_path / "a.csv", AngleTool.L2CS)


def test_more_angles_than_frames_are_refused_with_both_counts(tmp_path):
    (tmp_path / "a.csv").write_text(FILES[AngleTool.DEGREES])
    with pytest.raises(UserError, match=r"has 2 rows of angles.*has 1 frames"):
        apply(write_video(tmp_path / "d.mp4", [drawn()]), tmp_path / "out", angles_file=tmp_path / "a.csv")


def openface(folder, rows, header="frame, face_id, success, gaze_angle_x, gaze_angle_y"):
    (folder / "of.csv").write_text("\n".join([header, *(", ".join(map(str, row)) for row in rows)]))
    return read_frame_angles(folder / "of.csv", AngleTool.OPENFACE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,pitch_deg,yaw_deg\n0,0.02,-0.01\n1,0.1,0.52\n", "look like radians"),
        ("frame,pitch_deg,yaw_deg\n0,5,5\n0.04,5,5\n", "line 3: frame must be a whole number"),
        ("frame,pitch_deg,yaw_deg\n0,5,5\n0,9,9\n", "line 3: this frame has a row already"),
    ],
)
def test_a_mistake_among_angles_is_named(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_frame_angles(tmp_path / "a.csv", AngleTool.DEGREES)


def test_frames_that_openface_lost_are_refused_with_both_counts(tmp_path):
    angles = openface(tmp_path, [(frame, 0, 1, 0.1, 0.1) for frame in range(1, 56)])
    with pytest.raises(UserError, match=r"has 55 rows of angles.*has 60 frames"):
        match_frames(angles, 60, "of.csv")
    assert "has 56 frames" in match_frames(angles, 56, "of.csv").attrs["notes"][0]
    assert match_frames(angles, 55, "of.csv").attrs["notes"] == []


def test_frames_that_openface_skipped_or_failed_in_stay_empty_and_stay_its_own(tmp_path):
    matched = match_frames(openface(tmp_path, [(1, 0, 1, -0.5236, 0), (2, 0, 0, 0, 0), (4, 0, 1, 0, 0)]), 9, "of.csv")
    np.testing.assert_allclose(matched["yaw_deg"], [30, np.nan, np.nan, 0, *[np.nan] * 5], atol=0.01)
    assert list(matched["angle_source"]) == ["table_openface"] * 9
    assert "has 3 rows" in matched.attrs["notes"][0]


def test_of_two_faces_the_one_with_most_frames_is_kept(tmp_path):
    rows = [(1, 1, 1, 0, 0), (2, 0, 1, 0.5, 0), (2, 1, 1, 0, 0), (3, 0, 1, 0.5, 0), (4, 1, 1, 0, 0)]
    matched = match_frames(openface(tmp_path, rows), 4, "of.csv")
    np.testing.assert_array_equal(matched["yaw_deg"], [0, 0, np.nan, 0])
    assert "face_id 1" in matched.attrs["notes"][0]


def test_the_drivers_place_decides_though_openface_swaps_its_numbers(tmp_path):
    driver, passenger = (1, -0.5236, 0, 410, 205, 9), (1, 0.5, 0, 100, 200, 9)
    rows = [(1, 0, *driver), (1, 1, *passenger), (2, 1, *passenger), (3, 0, *passenger), (3, 1, *driver)]
    angles = openface(tmp_path, rows, "frame, face_id, success, gaze_angle_x, gaze_angle_y, x_30, y_30, X_30")
    followed = pd.DataFrame({"face_x": [400, 400, np.nan], "face_y": [200, 200, np.nan], "face_side": 120})
    np.testing.assert_allclose(match_frames(angles, 3, "of.csv", followed)["yaw_deg"], [30, np.nan, 30], atol=0.01)


def test_only_the_needed_columns_of_a_wide_table_are_held(tmp_path):
    header = "frame, gaze_angle_x, gaze_angle_y, " + ", ".join(f"{axis}_{n}" for axis in "xyXYZp" for n in range(118))
    rows = "".join(f"{frame}, 0.1, 0.2{', 123.4' * 708}\n" for frame in range(1, 401))
    (tmp_path / "of.csv").write_text(f"{header}\n{rows}")
    read_frame_angles(tmp_path / "of.csv", AngleTool.OPENFACE)  # Whatever is loaded only once.
    tracemalloc.start()
    angles = read_frame_angles(tmp_path / "of.csv", AngleTool.OPENFACE)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(angles) == 400
    assert peak_bytes < 9e6  # Its 283,000 other cells would take 17 MB.


def test_prepare_never_fills_openfaces_failed_rows_with_our_angles(tmp_path):
    write_image(tmp_path / "a.png", drawn())
    write_image(tmp_path / "b.png", drawn(0, 20))
    header = "driver,image,split,frame,face_id,success,gaze_0_x,gaze_angle_x,gaze_angle_y,x_0,X_0"
    rows = "a,a.png,set1,7,0,1,0,-0.5236,0,1,1\nb,b.png,set1,8,0,0,0,0,0,1,1\n"
    (tmp_path / "t.csv").write_text(f"{header}\n{rows}")
    dataset = prepare(tmp_path / "t.csv", tmp_path / "out", angles_from=AngleTool.OPENFACE)
    np.testing.assert_allclose(gaze_angles(dataset.usable_rows())["yaw_deg"], [30, np.nan], atol=0.01)
    assert list(dataset.manifest["source_frame"]) == [7, 8]
