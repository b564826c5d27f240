"""A source and its options, or a table, as trips."""

import cameras
import numpy as np
import pandas as pd
import pytest
from cameras import numbered, write_tracks

from dgaze_st.core.choices import AngleTool
from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen
from dgaze_st.dataset.clips import Detections
from dgaze_st.dataset.sources import read_sources
from dgaze_st.dataset.trip_sources import trips_from
from dgaze_st.vision.video import Video


@pytest.fixture
def table(tmp_path):
    """Reads these lines as a table of trips. The videos are empty files."""
    for name in ("1", "2", "10", "r1", "r2", "r10", "start", "end", "day.2/1", "day.2/2"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.mp4").touch()
    (tmp_path / "tasks.csv").touch()

    def read(*lines, **options):
        (tmp_path / "trips.csv").write_text("\n".join(lines))
        return trips_from(tmp_path / "trips.csv", **options)

    return read


def stems(recording):
    return [path.stem for path in recording.files]


def paired(trip):
    """The number shown on the road frame of each driver frame, or -1."""
    road = [cameras.number_on(frame.rgb()) for frame in Video(trip.road_video)]
    times_s = pd.Series(Video(trip.driver_video).frame_times_s())
    frames = trip.pair_with_road(times_s)["road_frame"].reindex(times_s.index).fillna(-1)
    return [[*road, -1][frame] for frame in frames]


def test_rows_with_one_trip_are_one_trip_with_its_own_columns(table, tmp_path):
    numbers, words, folder = table(
        "trip,driver_video,road_video,driver,segments,Condition,part",
        "a,10.mp4,r10.mp4,,,wet,z",
        "b,start.mp4,,ben,,007,",
        "a,1.mp4,r1.mp4,ana,tasks.csv,wet,x",
        "a,2.mp4,r2.mp4,ana,,,y",
        "b,end.mp4,,,,,",
        ",day.2\\,,cy,,,",
    )
    assert (stems(numbers.driver_video), stems(numbers.road_video)) == (["1", "2", "10"], ["r1", "r2", "r10"])
    assert (numbers.driver, numbers.segments) == ("ana", tmp_path / "tasks.csv")
    assert numbers.columns == {"condition": "wet", "part": "z; x; y"}
    assert (stems(words.driver_video), words.columns) == (["start", "end"], {"condition": "007", "part": ""})
    assert (folder.name, folder.driver, stems(folder.driver_video)) == ("day.2", "cy", ["1", "2"])


def test_each_option_has_a_column_and_fills_its_empty_cells(table):
    own, filled = table(
        "driver_video,track,region,turn,mirror,fps,road_track,roadRegion,road_turn,road_mirror,road_fps",
        '1.mp4,2,"0,8,64,32",0,no,12.5,1,Top left,90,yes,30',
        "2.mp4,,,,,,,,,,",
        turn=180,
        mirror=True,
    )
    assert own.driver_video.settings == {"track": 2, "region": "0,8,64,32", "fps": 12.5}
    assert own.road_video.settings == {"track": 1, "region": "top-left", "turn": 90, "mirror": True, "fps": 30}
    assert stems(own.road_video) == ["1"]
    assert (filled.driver_video.settings, filled.road_video) == ({"turn": 180, "mirror": True}, None)


def test_a_rate_for_others_goes_only_to_what_states_none(table, tmp_path):
    frames, video = (
        cameras.write_frames(tmp_path / "frames", numbered(3)),
        write_tracks(tmp_path / "v.mp4", [numbered(3)]),
    )
    assert [trip.driver_video.fps for trip in table("driver_video", "frames", "v.mp4", fps=10)] == [10, None]
    sources = read_sources([frames, video], Screen(), AngleTool.DEGREES, fps=10)
    assert [clip.media.fps for (clip,) in sources] == [10, None]
    assert trips_from(frames, road=video, fps=10)[0].road_video.fps is None
    with pytest.raises(UserError, match=r"--road-fps \(in a table of trips, the column road_fps\)"):
        trips_from(video, road=frames)


@pytest.mark.parametrize(
    "header",
    ["Driver ID", "Seat side", "labels_file", "start_s", "End (s)", "road", "Rotation", "driver_track", "Frame rate"],
)
def test_a_near_miss_is_refused_by_name(table, header):
    with pytest.raises(UserError) as error:
        table(f"driver_video,{header}", "1.mp4,1")
    assert header.lower().replace(" ", "_") in str(error.value).lower().replace(" ", "_")


def test_usual_study_columns_are_no_near_misses(table):
    own = ["driver_age", "road_type", "condition", "session", "date", "notes", "order", "weather", "start_date", "task"]
    (trip,) = table(f"driverVideo,roadVideo,{','.join(own)}", "1.mp4,r1.mp4" + ",x" * len(own))
    assert (list(trip.columns), stems(trip.road_video)) == (own, ["r1"])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["driver_video,driver", "1.mp4,Ana", "2.mp4,ana"], "'Ana' and 'ana'"),
        (["driver_video,driver", "1.mp4,ana", "2.mp4,"], "line 3: driver is empty"),
        (["driver_video,trip", "1.mp4,Mon", "2.mp4,mon"], "'Mon' and 'mon'"),
        (["driver_video,trip,driver", "1.mp4,a,ana", "2.mp4,a,ben"], "line 3: .* another driver on line 2"),
        (["driver_video,trip", "1.mp4,a", "1.mp4,a"], "line 3: .* same driver_video"),
        (["driver_video", "1.mp4", "1.mp4"], "line 3: an earlier row has this trip's name"),
        (["driver_video,trip,road_video", "1.mp4,a,r1.mp4", "2.mp4,a,", "10.mp4,a,r10.mp4"], "line 3: road_video is"),
        (["driver_video,turn", "1.mp4,45"], "line 2: .*turn must be"),
        (["driver_video,road_turn", "1.mp4,90"], "line 2: .*no road video"),
        (["driver_video", "1.mp4", "3.mp4"], r"line 3: .*3\.mp4 does not exist"),
    ],
)
def test_what_is_doubtful_is_refused_with_its_line(table, lines, message):
    with pytest.raises(UserError, match=message):
        table(*lines)


def test_options_that_would_do_nothing_are_refused(table, tmp_path):
    with pytest.raises(UserError, match="put road_video in a column"):
        table("driver_video", "1.mp4", road="r1.mp4")
    with pytest.raises(UserError, match="no option 'rotate'"):
        table("driver_video", "1.mp4", rotate=90)
    cameras.write_frames(tmp_path, numbered(1))
    (tmp_path / "photos.csv").write_text("driver,image\na,1.png\n")
    with pytest.raises(UserError, match="--mirror goes with a recording"):
        read_sources([tmp_path / "photos.csv"], Screen(), AngleTool.DEGREES, mirror=True)


def test_cameras_whose_clocks_restart_pair_frame_by_frame(tmp_path):
    pieces = [[numbered(20)], [numbered(20, 20)]]
    face = cameras.write_joined(tmp_path / "face.ts", pieces, [0, 0.04])
    road = cameras.write_joined(tmp_path / "road.ts", pieces, [7200, 0], codec=cameras.B_FRAMES)
    assert paired(trips_from(face, road=road)[0]) == list(range(40))


def test_a_track_that_starts_later_pairs_by_the_files_own_clock(tmp_path):
    path = write_tracks(tmp_path / "both.mkv", [numbered(10), numbered(7, 3)], start_s=[0, 0.12])
    assert paired(trips_from(path, track=1, road_track=2)[0]) == [-1] * 3 + list(range(3, 10))
    with pytest.raises(UserError, match="--road-track"):
        trips_from(path, road=path, track=1)


@pytest.mark.parametrize("road_frames", [9, 11])
def test_small_differences_between_two_cameras_files_do_not_add_up(tmp_path, road_frames):
    for part in range(5):
        write_tracks(tmp_path / f"{part}_I.mp4", [numbered(10)])
        write_tracks(tmp_path / f"{part}_F.mp4", [numbered(road_frames, 10 * part)])
    found = np.reshape(paired(trips_from(tmp_path / "*_I.mp4", road=tmp_path / "*_F.mp4")[0]), (5, 10))
    assert found[:, :9].tolist() == np.arange(50).reshape(5, 10)[:, :9].tolist()


@pytest.mark.parametrize("name", ["{0}_{camera}", "20240131_12{0}000_{count}{camera}"])
@pytest.mark.parametrize(("faces", "roads"), [([1, 2, 3], [2, 3]), ([1, 2, 4], [1, 3, 4]), ([2, 3], [1, 2, 3])])
def test_a_file_that_one_camera_lost_shifts_no_other(tmp_path, name, faces, roads):
    for count, (camera, part) in enumerate([*(("I", part) for part in faces), *(("F", part) for part in roads)]):
        write_tracks(tmp_path / f"{name.format(part, camera=camera, count=count)}.mp4", [numbered(5, 5 * part)])
    (trip,) = trips_from(tmp_path / "*I.mp4", road=tmp_path / "*F.mp4")
    middle_frames = paired(trip)[2::5]
    assert [number // 5 == part for number, part in zip(middle_frames, faces, strict=True)] == [
        part in roads for part in faces
    ]
    assert "have none of the other" in trip.notes()[-1]


def test_an_offset_reaches_into_the_roads_next_file(tmp_path):
    for part in range(2):
        write_tracks(tmp_path / f"road/{part}.mp4", [numbered(10, 10 * part)])
    face = write_tracks(tmp_path / "face0.mp4", [numbered(10)])
    assert paired(trips_from(face, road=tmp_path / "road", offset_s=0.2)[0]) == list(range(5, 15))


@pytest.mark.parametrize("seed", range(6))
def test_cameras_that_are_cut_at_other_places_pair_by_time(tmp_path, seed):
    rng, codecs = np.random.default_rng(seed), {".mp4": [cameras.B_FRAMES], ".ts": [cameras.H264]}
    face, settings = cameras.save_at_random(rng, tmp_path / "face", numbered(24), 25, codecs)
    road, road_settings = cameras.save_at_random(rng, tmp_path / "road", numbered(48), 50, codecs)
    options = settings | {f"road_{name}": value for name, value in road_settings.items()}
    assert paired(trips_from(face, road=road, **options)[0]) == list(range(0, 48, 2))


def labelled(tmp_path, *lines):
    video = write_tracks(tmp_path / "mon.avi", [numbered(30)], rate=30, codec=cameras.B_FRAMES)
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    ((clip,),) = read_sources([video], Screen(640, 320), AngleTool.DEGREES, road=video, labels=tmp_path / "labels.csv")
    frames = pd.DataFrame([{"frame": each.number, "time_s": each.time_s} for each in Video(video)])
    return clip.annotate(Detections(frames)).reindex(columns=["x"])["x"].dropna().to_dict()


def test_each_label_lands_on_its_frame_of_an_avi_with_b_frames(tmp_path):
    lines = [f"{number / 30:.4f},{10 + number},20" for number in range(28)]
    assert labelled(tmp_path, "time_s,x,y", *lines) == {number: 100 + 10 * number for number in range(28)}


def test_only_this_trips_points_are_taken_from_labels_with_zones(tmp_path):
    header = "trip,time_s,start_s,end_s,zone,on_road,x,y"
    assert labelled(tmp_path, header, "mon,0.1,,,road,,30,20", "mon,,0.2,0.5,mirror,,,", "tue,0.2,,,,,9,9") == {3: 300}
    assert labelled(tmp_path, "start_s,end_s,zone", "0,0.4,road", "0.4,0.8,mirror") == {}
    for lines, message in [
        ((header, "tue,0.2,,,,,9,9"), "labels other trips"),
        ((header, "mon,0.1,,,,,9,9", "Mon,0.2,,,,,9,9"), "'mon' and 'Mon'"),
        (("time_s,gaze_x,gaze_y", "0.2,9,9"), "gaze_x"),
        (("time_s,x,y", "0.2,0.9,0.4", "0.3,0.1,0.8"), "between 0 and 1"),
    ]:
        with pytest.raises(UserError, match=message):
            labelled(tmp_path, *lines)
