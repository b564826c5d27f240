import numpy as np
import pandas as pd
import pytest

from builders import drawn, write_video
from dgaze_st.core.choices import AngleTool
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.outside_angles import read_frame_angles
from dgaze_st.dataset.prepare import prepare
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
