"""Videos as cameras really save them."""

from fractions import Fraction

import av
import numpy as np
import pytest

from builders import drawn, write_video
from dgaze_st.core.errors import UserError
from dgaze_st.vision.images import grey, resize
from dgaze_st.vision.video import Video

FACE = drawn(0, 15, head=(0, 10, 0))
NOISE = list(np.random.default_rng(0).integers(0, 255, (60, 48, 64, 3), np.uint8))


def read(path):
    video = Video(path)
    frames = [(frame.time_s, frame.rgb()) for frame in video]
    assert video.damage is None
    return [time_s for time_s, _ in frames], [image for _, image in frames]


def assert_is_the_face(image, face=FACE):
    assert image.shape == face.shape
    assert abs(image.astype(int) - face).mean() < 3.5


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rotation_tag(tmp_path, degrees):
    stored = np.rot90(FACE, -degrees // 90)  # The tag turns it anticlockwise for display.
    path = write_video(tmp_path / "v.mp4", [stored] * 2, adjust=lambda stream: stream.set_display_rotation(degrees))
    assert_is_the_face(read(path)[1][0])
    assert Video(path).frame_at(0).rgb((240, 180)).shape == (180, 240, 3)


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.mov", "v.ts"])
def test_a_variable_rate_and_a_late_start(tmp_path, name):
    times_s = np.array([0, 0.04, 0.05, 0.2, 0.24, 0.5, 0.54, 0.58])
    path = write_video(tmp_path / name, NOISE[:8], times_s=times_s + 7)
    np.testing.assert_allclose(read(path)[0], times_s, atol=1e-3)
    np.testing.assert_allclose(Video(path).frame_times_s(), times_s, atol=1e-3)


@pytest.mark.parametrize(("name", "codec"), [("v.mp4", None), ("v.avi", None), ("v.avi", "libx264"), ("v.h264", None)])
def test_29_97_frames_a_second_with_or_without_a_count_in_the_header(tmp_path, name, codec):
    path = write_video(tmp_path / name, NOISE, rate=Fraction(30_000, 1001), codec=codec)
    np.testing.assert_allclose(read(path)[0], np.arange(60) * 1001 / 30_000, atol=1e-4)
    np.testing.assert_allclose(Video(path).frame_times_s(), np.arange(60) * 1001 / 30_000, atol=1e-4)


@pytest.mark.parametrize("stated", [0, 7, 500])
def test_a_header_with_the_wrong_count(tmp_path, stated):
    path = write_video(tmp_path / "v.avi", NOISE)
    data = bytearray(path.read_bytes())
    for place in (data.index(b"avih") + 24, data.index(b"strh") + 40):
        data[place : place + 4] = stated.to_bytes(4, "little")
    path.write_bytes(data)
    assert Video(path).stated_frames == stated
    assert [frame.number for frame in Video(path)] == list(range(60))


def test_audio_first_and_a_data_track(tmp_path):
    def add_audio(container):
        audio = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.metadata["timecode"] = "01:00:00:00"
        return lambda: container.mux(audio.encode(silence) + audio.encode(None))

    path = write_video(tmp_path / "v.mov", [FACE] * 5, before=add_audio)
    with av.open(str(path)) as container:
        assert [stream.type for stream in container.streams] == ["audio", "video", "data"]
    times_s, images = read(path)
    np.testing.assert_allclose(times_s, np.arange(5) / 25, atol=1e-3)
    assert_is_the_face(images[4])


def test_tags_that_are_not_utf_8(tmp_path):
    def add_titles(stream):
        stream.metadata["title"] = stream.container.metadata["title"] = "Cabine arriXre"

    path = write_video(tmp_path / "v.avi", [FACE] * 2, codec="mpeg4", adjust=add_titles)
    assert path.read_bytes().count(b"arriXre") == 2
    path.write_bytes(path.read_bytes().replace(b"arriXre", "arrière".encode("cp1252")))
    assert read(path)[0] == [0, 0.04]


def test_grey_infrared(tmp_path):
    path = write_video(
        tmp_path / "v.mkv", [FACE], codec="ffv1", adjust=lambda stream: setattr(stream.cctx, "pix_fmt", "gray")
    )
    assert_is_the_face(read(path)[1][0], np.dstack([grey(FACE)] * 3))


def test_pixels_that_are_not_square(tmp_path):
    def widen(stream):
        stream.cctx.sample_aspect_ratio = Fraction(4, 3)

    assert_is_the_face(read(write_video(tmp_path / "v.mp4", [resize(FACE, (360, 360))], adjust=widen))[1][0])


def test_interlaced_video_has_no_combs(tmp_path):
    face = np.dstack([grey(FACE)] * 3)
    combed = face.copy()
    combed[1::2] = np.roll(face, 40, axis=1)[1::2]
    path = write_video(tmp_path / "v.mp4", [combed] * 2, options={"flags": "+ildct+ilme"})
    assert_is_the_face(read(path)[1][0], face)


@pytest.mark.parametrize("name", ["v.avi", "v.mkv"])
def test_a_file_cut_short(tmp_path, name):
    path = write_video(tmp_path / name, NOISE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    video = Video(path)
    assert 15 < video.count_frames() < 40
    assert "its header says 2.40 s" in video.damage


@pytest.mark.parametrize("name", ["v.avi", "v.mp4", "v.mkv", "v.ts"])
def test_damage_in_the_middle_leaves_the_rest_at_their_true_times(tmp_path, name):
    images = [np.vstack([np.full((16, 64, 3), 4 * number, np.uint8), NOISE[number]]) for number in range(60)]
    path = write_video(tmp_path / name, images)
    data = bytearray(path.read_bytes())
    start, length = len(data) * 4 // 10, len(data) // 8
    data[start : start + length] = bytes(length)
    path.write_bytes(data)
    video = Video(path)
    sound = [(frame.time_s * 25, frame.rgb()[:8].mean() / 4) for frame in video if not frame.damaged]
    assert "damaged" in video.damage
    assert 25 < len(sound) < 58
    assert sound[-1][0] == pytest.approx(59)
    assert np.mean(abs(np.subtract(*np.transpose(sound))) < 0.9) > 0.95


def test_what_is_not_a_video_is_named(tmp_path):
    (tmp_path / "notes.mp4").write_text("hello")
    with pytest.raises(UserError, match=r"notes\.mp4 is not a video"):
        Video(tmp_path / "notes.mp4")
