import numpy as np
import pandas as pd
import pytest

from builders import drawn, portrait, write_video
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.prepare import prepare
from dgaze_st.vision.following import follow_driver
from dgaze_st.vision.images import read_image, write_image
from dgaze_st.vision.recording import Recording

TWO_PEOPLE = np.hstack([drawn(), drawn()[:, ::-1]])


def follow(folder, images, finder, seat=None, **settings):
    recording = Recording.of(write_video(folder / "a.mp4", images, rate=5), **settings)
    return follow_driver(recording, finder, seat, folder / "who.png", lambda *_: None)[0]


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_video_is_refused_with_the_turn_that_mends_it(finder, tmp_path, turn):
    images = [np.rot90(portrait()[::2, ::2], turn // 90)] * 2  # Anticlockwise.
    with pytest.raises(UserError, match=f"{'upside down' if turn == 180 else 'on its side'}.* to {turn}\\."):
        follow(tmp_path, images, finder)
    with pytest.raises(UserError, match=f" to {turn}\\."):
        follow(tmp_path, images, finder, mirror=True)
    assert list(follow(tmp_path, images, finder, turn=turn)["status"]) == ["ok", "ok"]


def test_two_possible_drivers_stop_the_pass_with_a_picture(mesh, tmp_path):
    with pytest.raises(UserError, match=r"Two people in .*a\.mp4.*who\.png.*--seat left or --seat right"):
        follow(tmp_path, [TWO_PEOPLE] * 2, mesh)
    assert read_image(tmp_path / "who.png").shape == (360, 960, 3)
    assert list(follow(tmp_path, [TWO_PEOPLE] * 2, mesh, "right")["face_x"]) == pytest.approx([710] * 2, abs=15)
    assert not (tmp_path / "who.png").exists()


def test_the_frames_of_a_passenger_who_sat_down_first_have_no_face(mesh, tmp_path):
    table = follow(tmp_path, [np.hstack([0 * drawn(), drawn()])] * 2 + [TWO_PEOPLE] * 2, mesh, "left")
    assert list(table["status"]) == ["no_face"] * 2 + ["ok"] * 2
    np.testing.assert_allclose(table["face_x"], [np.nan, np.nan, 250, 250], atol=15)


def image_table(folder, column, image):
    for number in range(3):
        write_image(folder / f"{number}.png", image[number:])
    pd.DataFrame({"driver": "a", column: ["0.png", "1.png", "2.png"]}).to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


def test_photos_of_two_people_ask_too(tmp_path):
    table = image_table(tmp_path, "image", TWO_PEOPLE)
    with pytest.raises(UserError, match="Two people"):
        prepare(table, tmp_path / "out")
    assert prepare(table, tmp_path / "out", seat="left").manifest["face_x"][0] == pytest.approx(250, abs=15)


def test_a_ready_cut_face_has_eyes_and_a_pose_but_no_place(tmp_path):
    dataset = prepare(image_table(tmp_path, "face", portrait()[110:330, 155:375]), tmp_path / "out")
    row = dataset.manifest.iloc[0]
    assert dataset.faces["name"] == "mesh"
    assert row[["left_eye", "head_yaw_deg", "pupil_dx"]].notna().all()
    assert row[["face_x", "face_y", "face_side", "image_width", "nose_x", "left_pupil_x"]].isna().all()
