import pytest

from builders import drawn
from dgaze_st.dataset.prepare import prepare
from dgaze_st.vision.images import write_image


def test_the_names_give_person_head_and_gaze(tmp_path):
    names = ("0001_2m_-15P_10V_5H.jpg", "0001_2m_0P_0V_0H.JPG", "0056_2m_30P_-10V_-15H.jpg")
    for number, name in enumerate(names):
        folder = tmp_path / "download" / "Columbia Gaze Data Set" / name[:4]
        folder.mkdir(parents=True, exist_ok=True)
        write_image(folder / name, drawn(0, 3 * number))
        (folder / f"._{name}").write_text("left by macOS")
        (folder / "Thumbs.db").touch()
    write_image(tmp_path / "other.jpg", drawn(0, -3))
    table = tmp_path / "more.csv"
    table.write_text("driver,image\nx,other.jpg\n")
    rows = prepare([tmp_path / "download", table], tmp_path / "data", unseen=["0056"]).manifest[:3]
    assert rows[["driver", "status", "split"]].to_numpy().tolist() == [["0001", "ok", "set3"]] * 2 + [
        ["0056", "ok", "unseen"]
    ]
    assert rows[["head_yaw_deg", "gaze_pitch_deg", "gaze_yaw_deg"]].to_numpy().tolist() == [
        [15, 10, -5],
        [0, 0, 0],
        [-30, -10, 15],
    ]
    assert list(rows.loc[2, ["x", "y"]]) == pytest.approx([1710.3, 1033.7])
    assert rows["yaw_deg"].isna().all()  # PoG must not start from the truth.
