import av
import numpy as np
import pandas as pd
import pytest

from builders import drawn, portrait, write_video
from dgaze_st.core.errors import UserError
from dgaze_st.core.identity import cached_notes
from dgaze_st.core.tables import read_table
from dgaze_st.core.workers import Workers
from dgaze_st.dataset import extraction
from dgaze_st.dataset.prepare import prepare
from dgaze_st.vision import chunks
from dgaze_st.vision.following import follow_driver
from dgaze_st.vision.images import read_image, write_image
from dgaze_st.vision.recording import Recording
from dgaze_st.vision.video import Video

TWO_PEOPLE = np.hstack([drawn(), drawn()[:, ::-1]])
NOBODY = 0 * TWO_PEOPLE
ONLY_LEFT, ONLY_RIGHT = np.hstack([drawn(), 0 * drawn()]), np.hstack([0 * drawn(), portrait()[60:420, :480]])


def run_pass(recording, folder, finder, seat=None, on_start=lambda chunk: None):
    def work(chunk):
        on_start(chunk)
        return follow_driver(chunk, finder, lambda *_: None, lambda _: False)

    wanted = chunks.Pass(recording, seat, work, folder / "found.csv", repr((recording, seat)), folder)
    for error in chunks.run_passes([wanted], Workers(1)).values():
        raise error
    return read_table(wanted.path), cached_notes(wanted.path, wanted.fingerprint)


def follow(folder, images, finder, seat=None, on_start=lambda chunk: None, **settings):
    video = write_video(folder / "a.mp4", images, rate=5, options={"g": "3", "sc_threshold": "0", "bf": "0"})
    return run_pass(Recording.of(video, **settings), folder, finder, seat, on_start)[0]


@pytest.fixture
def short_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_FRAMES", (3, 3))


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_video_is_refused_with_the_turn_that_mends_it(finder, tmp_path, turn):
    images = [np.rot90(portrait()[::2, ::2], turn // 90)] * 2  # Anticlockwise.
    with pytest.raises(UserError, match=f"{'upside down' if turn == 180 else 'on its side'}.* to {turn}\\."):
        follow(tmp_path, images, finder)
    with pytest.raises(UserError, match=f" to {turn}\\."):
        follow(tmp_path, images, finder, mirror=True)
    assert list(follow(tmp_path, images, finder, turn=turn)["status"]) == ["ok", "ok"]


def test_two_possible_drivers_stop_the_pass_with_a_picture(mesh, tmp_path):
    with pytest.raises(UserError, match=r"Two people in .*a\.mp4.*who_is_driving\.png.*--seat left or --seat right"):
        follow(tmp_path, [TWO_PEOPLE] * 2, mesh)
    assert read_image(tmp_path / "who_is_driving.png").shape == (360, 960, 3)
    assert list(follow(tmp_path, [TWO_PEOPLE] * 2, mesh, "right")["face_x"]) == pytest.approx([710] * 2, abs=15)
    assert not (tmp_path / "who_is_driving.png").exists()


def test_the_frames_of_a_passenger_who_sat_down_first_have_no_face(mesh, tmp_path):
    table = follow(tmp_path, [np.hstack([0 * drawn(), drawn()])] * 2 + [TWO_PEOPLE] * 2, mesh, "left")
    assert list(table["status"]) == ["no_face"] * 2 + ["ok"] * 2
    np.testing.assert_allclose(table["face_x"], [np.nan, np.nan, 250, 250], atol=15)


def test_a_passenger_who_is_alone_at_a_chunks_start_is_not_taken_for_the_driver(mesh, tmp_path, short_chunks):
    both, started = ONLY_LEFT + ONLY_RIGHT, []
    images = [ONLY_LEFT] * 3 + [both] * 3 + [ONLY_RIGHT] * 4 + [both] * 2 + [ONLY_LEFT] * 3
    table = follow(tmp_path, images, mesh, on_start=lambda chunk: started.append(chunk.places.start))
    np.testing.assert_allclose(table["face_x"], [250] * 6 + [np.nan] * 4 + [250] * 5, atol=15)
    np.testing.assert_allclose(table[["frame", "time_s"]], np.outer(range(15), [1, 0.2]))
    assert [started.count(start) for start in (0, 6, 9, 12)] == [1, 2, 2, 1]


def test_a_driver_who_comes_in_a_later_chunk_clears_the_passengers_frames(mesh, tmp_path, short_chunks):
    table = follow(tmp_path, [ONLY_RIGHT] * 6 + [ONLY_LEFT + ONLY_RIGHT] * 3, mesh, "left")
    assert set(table["status"][:6]) == {"no_face"}
    assert table["face_x"].dropna().tolist() == pytest.approx([250] * table["face_x"].count(), abs=15)
    assert table["status"].iloc[-1] == "ok"


@pytest.mark.parametrize(("image", "message"), [(TWO_PEOPLE, "Two people"), (ONLY_RIGHT[::-1, ::-1], "upside down")])
def test_what_first_shows_in_a_later_chunk_is_still_refused(mesh, tmp_path, short_chunks, image, message):
    with pytest.raises(UserError, match=message):
        follow(tmp_path, [NOBODY] * 3 + [image] * 3, mesh)


def test_a_question_stops_the_chunks_that_are_left(mesh, tmp_path, short_chunks):
    started = []
    with pytest.raises(UserError, match="Two people"):
        follow(tmp_path, [TWO_PEOPLE] * 9, mesh, on_start=started.append)
    assert len(started) == 1


def test_a_stopped_pass_does_only_its_missing_chunks(mesh, tmp_path, short_chunks):
    images, started = [drawn(0, yaw) for yaw in range(12)], []

    def stop_at_the_third(chunk):
        started.append(chunk.places.start)
        if len(started) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        follow(tmp_path, images, mesh, on_start=stop_at_the_third)
    resumed = follow(tmp_path, images, mesh, on_start=stop_at_the_third)
    assert started == [0, 3, 6, 6, 9]
    assert resumed.equals(follow(tmp_path / "whole", images, mesh))
    assert not (tmp_path / "found.chunks").exists()


def test_the_chunks_of_a_damaged_video_have_the_frames_and_the_note_of_one_pass(mesh, tmp_path, short_chunks):
    path = write_video(tmp_path / "a.mp4", [drawn(0, yaw)[::2, ::2] for yaw in range(30)], options={"bf": "0"})
    content = bytearray(path.read_bytes())
    with av.open(path) as container:
        for packet in list(container.demux())[12:15]:
            content[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    path.write_bytes(content)
    video = Video(path)
    frames = [(frame.number, round(frame.time_s, 5)) for frame in video]
    table, notes = run_pass(Recording.of(path), tmp_path, mesh)
    assert list(zip(table["frame"], table["time_s"], strict=True)) == frames
    assert len(frames) < 30
    assert notes["damage"] == video.damage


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


def test_photos_give_the_same_data_set_however_they_are_shared(tmp_path, monkeypatch):
    table = image_table(tmp_path, "image", drawn())
    whole = prepare(table, tmp_path / "whole", workers=1).manifest
    monkeypatch.setattr(extraction, "_BATCH_IMAGES", 2)
    assert prepare(table, tmp_path / "shared", workers=2).manifest.equals(whole)
    assert whole["face_y"].is_monotonic_decreasing


def test_a_ready_cut_face_has_eyes_and_a_pose_but_no_place(tmp_path):
    dataset = prepare(image_table(tmp_path, "face", portrait()[110:330, 155:375]), tmp_path / "out")
    row = dataset.manifest.iloc[0]
    assert dataset.faces["name"] == "mesh"
    assert row[["left_eye", "head_yaw_deg", "pupil_dx"]].notna().all()
    assert row[["face_x", "face_y", "face_side", "image_width", "nose_x", "left_pupil_x"]].isna().all()
