"""One recording, however it was cut, turned and stamped, gives the same frames at the same times."""

import pickle
from fractions import Fraction

import av
import cameras
import cv2
import numpy as np
import pytest
from cameras import B_FRAMES, H264, MJPEG, MPEG2, MPEG4, OPEN_GROUPS, VP8, number_on, numbered, write_tracks

from builders import write_video
from dgaze_st.core.errors import UserError
from dgaze_st.vision import video_file
from dgaze_st.vision.crops import Square
from dgaze_st.vision.images import read_users_image
from dgaze_st.vision.recording import Recording
from dgaze_st.vision.video import Video
from dgaze_st.vision.video_writer import video_writer

CODECS = {
    ".mp4": [H264, B_FRAMES, OPEN_GROUPS, MPEG4],
    ".mkv": [H264, B_FRAMES, OPEN_GROUPS, VP8],
    ".ts": [H264, B_FRAMES, OPEN_GROUPS, MPEG2, cameras.REFRESHED],
    ".avi": [B_FRAMES, OPEN_GROUPS, MPEG4, MJPEG],
    ".h264": [H264, B_FRAMES, OPEN_GROUPS],
    ".mjpeg": [MJPEG],
    ".png": None,
}


def read(source, **settings):
    """The number shown on each frame, and its time."""
    video = Video(Recording.of(source, **settings))
    shown = [(number_on(frame.rgb()), frame.time_s) for frame in video]
    assert video.damage is None
    return [number for number, _ in shown], np.array([time_s for _, time_s in shown])


def whole(frames):
    return [(each.number, each.place, each.time_s, each.damaged, each.rgb().tobytes()) for each in frames]


@pytest.mark.parametrize("seed", range(24))
def test_random_files_tracks_and_clocks_give_the_same_frames_and_times_in_one_pass_or_in_ranges(tmp_path, seed):
    rng = np.random.default_rng(seed)
    rate = [25, 30, Fraction(30_000, 1001)][rng.integers(3)]
    source, settings = cameras.save_at_random(rng, tmp_path, numbered(60), rate, CODECS)
    numbers, times_s = read(source, **settings)
    assert numbers == list(range(60))
    np.testing.assert_allclose(
        times_s, np.arange(60) / float(rate), atol=4e-3
    )  # Matroska rounds to 1 ms, in each of 4 files.

    video = Video(Recording.of(source, **settings))
    assert video.frame_times_s().tolist() == times_s.tolist()
    assert video.size == (64, 32)
    in_one_pass = whole(video)
    for ranges in (video.ranges(rng.integers(1, 30)), cameras.cut(rng, range(60), 6, shortest=1)):
        assert [frame for each in ranges for frame in whole(video.read(each))] == in_one_pass


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts", "v.avi", "v.h264"])
def test_a_range_reads_only_its_part_of_the_file(tmp_path, monkeypatch, name):
    video = Video(write_tracks(tmp_path / name, [numbered(200)], codec=B_FRAMES))
    assert video.ranges(80) == [range(81), range(81, 162), range(162, 200)]  # A key frame every 9.
    packets, every_packet = [], video_file._packets
    monkeypatch.setattr(video_file, "_packets", lambda *of: (packets.append(1) or each for each in every_packet(*of)))
    assert [number_on(frame.rgb()) for frame in video.between(7.0, 7.2)] == list(range(175, 181))
    assert len(packets) < 50
    assert [number_on(video.frame_at(time_s).rgb()) for time_s in (-1, 4.01, 99)] == [0, 101, 199]


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.ts", "v.avi"])
def test_ranges_of_a_damaged_file_give_the_sound_frames_of_one_pass(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 255, (90, 16, 64, 3), np.uint8)
    path = write_tracks(tmp_path / name, [np.hstack([numbered(90), noise])], codec=B_FRAMES)
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    path.write_bytes(data)
    video = Video(path)
    sound = {frame.time_s: number_on(frame.rgb()[:32]) for frame in video if not frame.damaged}
    assert "damaged" in video.damage
    assert 55 < len(sound) < 80
    assert list(sound.values()) == [round(time_s * 25) for time_s in sound]
    in_ranges = [frame for each in video.ranges(20) for frame in video.read(each) if not frame.damaged]
    assert {frame.time_s: number_on(frame.rgb()[:32]) for frame in in_ranges} == sound


def test_a_loss_that_ffmpeg_passes_over_is_stated(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (28, 48, 64, 3), np.uint8)
    matroska, stream = (write_tracks(tmp_path / name, [noise]) for name in ("v.mkv", "v.ts"))
    with av.open(str(matroska)) as container:
        block = [packet.pos for packet in container.demux()][10]
    data = bytearray(matroska.read_bytes())
    data[block - 3 : block] = bytes(3)  # The frame's own header: nothing is left for the decoder to stumble on.
    matroska.write_bytes(data)
    stream.write_bytes(stream.read_bytes()[:-100])
    for video, problem in ((Video(matroska), "damaged in 1 place"), (Video(stream), "ends in the middle")):
        assert [frame.time_s for frame in video][-1] == pytest.approx(27 / 25)
        assert problem in video.damage


def test_b_frames_copied_from_an_avi_keep_even_steps(tmp_path):
    """The copy's stamps are in the stored order, which is not the order in which the frames are shown."""
    avi = write_tracks(tmp_path / "v.avi", [numbered(30)], codec=B_FRAMES)
    with av.open(str(avi)) as source, av.open(str(tmp_path / "v.mp4"), "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in (each for each in source.demux() if each.size):
            packet.pts, packet.stream = packet.dts, stream
            copy.mux(packet)
    for path in (avi, tmp_path / "v.mp4"):
        numbers, times_s = read(path)
        assert numbers == list(range(30))
        np.testing.assert_allclose(times_s, np.arange(30) / 25, atol=1e-6)


def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path):
    def add_sound(container):
        sound = container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 8000
        return lambda: container.mux(sound.encode(silence))

    assert read(write_video(tmp_path / "v.wmv", numbered(5), codec="wmv2", before=add_sound))[0] == list(range(5))


def test_what_states_no_rate_is_refused_until_it_is_given(tmp_path):
    bare = write_tracks(tmp_path / "v.mjpeg", [numbered(5)], codec=MJPEG)
    for source in (bare, cameras.write_frames(tmp_path / "frames", numbered(5))):
        with pytest.raises(UserError, match=r"frame rate\. Give it with --fps"):
            Video(source)
        assert read(source, fps=10)[1].tolist() == [0, 0.1, 0.2, 0.3, 0.4]


def test_a_given_rate_replaces_the_stated_one(tmp_path):
    assert read(write_tracks(tmp_path / "v.mp4", [numbered(3)]), fps=2)[1].tolist() == [0, 0.5, 1]


def test_several_tracks_need_a_choice(tmp_path):
    path = write_tracks(tmp_path / "v.mp4", [[np.zeros((48, 80, 3), np.uint8)] * 3, numbered(3)])
    for track in (None, 3):
        with pytest.raises(UserError, match=r"2 video tracks: 1 \(80x48\), 2 \(64x32\)\. .* --track"):
            Video(Recording.of(path, track=track))


@pytest.mark.parametrize(
    ("second_start_s", "pause_s"), [(0, 0), (0.2, 0), (3600, 0), (91_842, 0), (20, 0), (3.4, 3)], ids=str
)
def test_a_clock_that_restarts_or_jumps_runs_on_but_a_pause_stays(tmp_path, second_start_s, pause_s):
    path = cameras.write_joined(tmp_path / "v.ts", [[numbered(10)], [numbered(10, 10)]], [0, second_start_s])
    video = Video(path)
    np.testing.assert_allclose([each.time_s for each in video], np.arange(20) / 25 + np.repeat([0, pause_s], 10))
    (note,) = video.notes
    assert ("no frames for 3.0 s" if pause_s else "restarts or jumps 1 time") in note


@pytest.mark.parametrize(
    ("names", "dates", "starts_s", "second_s"),
    [
        (["1.ts", "2.ts"], [None, None], [5, 66], 61),
        (["20240131_235930_I.mp4", "20240201_000030_I.mp4"], [None, None], [0, 0], 60),
        (["2024_0131_120000_001.mp4", "2024_0131_120002_002.mp4"], [None, None], [0, 0], 1),  # A date's rounding.
        (["1.mp4", "2.mp4"], ["2024-01-31T12:00:00Z", "2024-01-31T12:03:00Z"], [0, 0], 180),
        (["1.mp4", "2.mp4"], ["2024-01-31T12:00:00Z", "2024-02-01T12:00:00Z"], [0, 0], 86_400),
        (["1.mp4", "2.mp4"], ["2024-01-31T12:00:01Z", "2024-01-31T12:00:05Z"], [0, 0], 1),  # Dated at their ends.
        (["1.mp4", "2.mp4"], ["2024-01-31T12:00:00Z", "2024-01-31T12:00:00Z"], [0, 0], 1),  # Cut from one file.
        (["1.mp4", "2.mp4"], ["2000-01-01T00:00:00Z", "2024-01-31T12:00:00Z"], [0, 0], 1),  # The clock was set.
    ],
)
def test_a_gap_between_files_is_kept_where_they_state_one(tmp_path, names, dates, starts_s, second_s):
    for name, date, start_s, images in zip(names, dates, starts_s, (numbered(5), numbered(20, 5)), strict=True):
        write_tracks(tmp_path / name, [images], rate=5, start_s=start_s, date=date)
    np.testing.assert_allclose(read(tmp_path)[1], [*np.arange(5) / 5, *(second_s + np.arange(20) / 5)])
    assert [f"{second_s - 1}.0 s in 1 gap" in note for note in Video(tmp_path).notes] == [True] * (second_s > 1)


def test_a_file_with_no_index_is_named_and_costs_only_its_own_frames(tmp_path):
    paths = [write_tracks(tmp_path / f"20240131_1200{5 * n:02}.mp4", [numbered(25, 25 * n)], rate=5) for n in range(3)]
    paths[1].write_bytes(paths[1].read_bytes()[:900])
    with pytest.raises(UserError, match=r"120005\.mp4 has no index.*loses power"):
        Video(paths[1])
    video = Video(tmp_path)
    shown = {number_on(frame.rgb()): frame.time_s for frame in video}
    assert shown == pytest.approx({number: number / 5 for number in [*range(25), *range(50, 75)]})
    assert "120005.mp4 has no index" in video.damage


def test_a_file_cut_short_leaves_the_next_at_its_true_time(tmp_path):
    first, _ = (write_tracks(tmp_path / f"{n}.avi", [numbered(50, 50 * n)], codec=MJPEG) for n in range(2))
    first.write_bytes(first.read_bytes()[: first.stat().st_size // 2])
    video = Video(tmp_path)
    assert [frame.time_s for frame in video][-1] == pytest.approx(99 / 25)
    assert "0.avi" in video.damage


def test_a_missing_file_that_leaves_no_trace_in_the_times_is_noted(tmp_path):
    for number in (1, 2, 3, 5):
        write_tracks(tmp_path / f"{number}.mp4", [numbered(3)])
    assert [note[:30] for note in Video(tmp_path).notes] == ["A file is missing after 3.mp4,"]


def test_a_counter_that_wraps_round_is_noted(tmp_path):
    for name, minute in (("999", 0), ("001", 1)):
        write_tracks(tmp_path / f"{name}.mp4", [numbered(3)], date=f"2024-01-31T12:0{minute}:00Z")
    assert [note[:30] for note in Video(tmp_path).notes] == ["999.mp4 is read after 001.mp4,"]


def test_missing_and_broken_frames_leave_the_others_at_their_times(tmp_path):
    kept = [8, 9, 10, 11, 15, 16]
    cameras.write_frames(tmp_path, [numbered(1, number)[0] for number in kept], [f"cam2_{each}" for each in kept])
    (tmp_path / "cam2_10.png").write_bytes(b"")
    video = Video(Recording.of(tmp_path, fps=10))
    assert {number_on(frame.rgb()): frame.time_s for frame in video} == {8: 0, 9: 0.1, 11: 0.3, 15: 0.7, 16: 0.8}
    assert "damaged in 1 place" in video.damage


def test_a_region_stays_in_its_place_when_the_picture_halves(tmp_path):
    large = [np.pad(each, ((0, 0), (64, 0), (0, 0))).repeat(2, 0).repeat(2, 1) for each in numbered(10)]
    path = cameras.write_joined(tmp_path / "v.ts", [[large[:5]], [[each[::2, ::2] for each in large[5:]]]], [0, 0.2])
    frames = list(Video(Recording.of(path, region="128,0,128,64")))
    assert [frame.size for frame in frames] == [(128, 64)] * 5 + [(64, 32)] * 5
    assert [number_on(frame.rgb((64, 32))) for frame in frames] == list(range(10))
    with pytest.raises(UserError, match=r"leaves the picture .* 256x64"):
        Video(Recording.of(path, region="130,0,128,64"))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_display_matrix_that_mirrors(tmp_path, degrees):
    stored = np.rot90(numbered(1, 37)[0][:, ::-1], -degrees // 90)
    frame = Video(write_tracks(tmp_path / "v.mp4", [[stored]], tag=(degrees, True))).frame_at(0)
    assert number_on(frame.rgb()) == number_on(np.dstack([frame.picture().grey((64, 32))])) == 37


def test_crops_of_an_odd_region_are_those_of_its_picture(tmp_path):
    ramps = np.dstack([*np.mgrid[:60, :80] * 3, np.full((60, 80), 90)]).astype(np.uint8)
    path = write_tracks(tmp_path / "v.mp4", [[ramps]], codec=cameras.LOSSLESS)
    frame = Video(Recording.of(path, region="7,5,41,33", turn=90, mirror=True)).frame_at(0)
    expected = ramps[5:38, 7:48].swapaxes(0, 1).astype(int)
    assert abs(frame.rgb() - expected).mean() < 2
    assert abs(frame.picture().rgb_crop(Square(15.5, 15.5, 32), 32) - expected[:32, :32]).mean() < 3


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("shape", [(16, 16), (16, 16, 3)])
def test_few_bits_in_a_16_bit_image_or_video(tmp_path, bits, shape):
    image = np.random.default_rng(0).integers(0, 200, shape, np.uint16)
    deep = (image * ((2**bits - 1) / 255)).round().astype(np.uint16)
    expected = np.dstack([image] * 3) if image.ndim == 2 else image[..., ::-1]
    cv2.imwrite(str(tmp_path / "deep.png"), deep)
    np.testing.assert_allclose(read_users_image(tmp_path / "deep.png"), expected, atol=1)
    (tmp_path / "deep.png").rename(tmp_path / "deep.raw")  # FFmpeg reads it as a video of one frame.
    np.testing.assert_allclose(Video(Recording.of(tmp_path / "deep.raw", fps=1)).frame_at(0).rgb(), expected, atol=1)


@pytest.mark.parametrize(
    "names",
    [
        ["1.ts", "2.ts", "10.ts"],
        ["clip.mp4", "clip (1).mp4", "clip (12).MP4"],
        ["GOPR0042.MP4", "GP010042.MP4", "GP020042.MP4"],
        ["drive_a.avi", "drive_b.avi"],
        ["f9.jpg", "f10.jpg", "f100.JPG"],
        ["1706702400.25.ts", "1706702400.5.ts", "1706702401.0.ts"],
    ],
)
def test_a_folder_is_in_natural_order_without_its_thumbnails_and_hidden_files(tmp_path, names):
    for name in [*reversed(names), f"._{names[0]}", "gps.txt", *(["thumb.jpg"] if "f9.jpg" not in names else [])]:
        (tmp_path / name).touch()
    assert [path.name for path in Recording.of(tmp_path).files] == names


def test_a_folder_of_two_cameras_needs_a_pattern(tmp_path):
    for name in ("0101_1200_F", "0101_1200_I", "0101_1201_F", "0101_1201_I"):
        (tmp_path / f"{name}.mp4").touch()
    with pytest.raises(UserError, match=r"0101_1200_F\.mp4 and 0101_1200_I\.mp4.*\*_I\.mp4"):
        Recording.of(tmp_path)
    assert [path.stem for path in Recording.of(tmp_path / "*_I.mp4").files] == ["0101_1200_I", "0101_1201_I"]
    with pytest.raises(UserError, match="No video or frame matches"):
        Recording.of(tmp_path / "*_R.mp4")


@pytest.mark.parametrize(
    "wrong",
    [{"track": 0}, {"track": 1.5}, {"turn": 45}, {"mirror": "no"}, {"fps": 0}, {"fps": np.nan}, {"fps": np.inf}]
    + [{"region": text} for text in ("middle", "0,0,100", "0,0,0.5,1", "-1,0,99,99", "0,0,2,2")],
    ids=str,
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(UserError, match=f"--{next(iter(wrong))}"):
        Recording.of("v.mp4", **wrong)


def test_a_day_without_frames_can_be_written(tmp_path):
    with video_writer(tmp_path / "v.mp4", 25) as write:
        for image, time_s in zip(numbered(4), [0, 0.04, 86_400, 86_400.04], strict=True):
            write(image, time_s)
    with av.open(str(tmp_path / "v.mp4")) as container:
        assert [frame.time for frame in container.decode()] == pytest.approx([0, 0.04, 3600.04, 3600.08])


def test_a_recording_survives_json_and_pickle(tmp_path):
    frames = Recording.of(cameras.write_frames(tmp_path, numbered(3)), fps=5, region="Top left", turn=-90)
    assert frames.to_json() == {"files": [str(tmp_path)], "region": "top-left", "turn": 270, "fps": 5}
    assert Recording.of("v.mp4").to_json() == "v.mp4"
    for each in (frames, Recording.of("v.mp4"), Recording.of(["b.ts", "a.ts"], track=2, mirror=True)):
        assert Recording.from_json(each.to_json()) == pickle.loads(pickle.dumps(each)) == each
