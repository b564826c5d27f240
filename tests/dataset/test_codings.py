"""The layouts follow BORIS's `export_aggregated_events` and ELAN's `Transcription2TabDelimitedText`."""

from itertools import product

import pytest

from dgaze_st.core.errors import UserError
from dgaze_st.dataset.codings import holds_zones, read_coding

GLANCES = [(0.0, 1.5, "road"), (1.5, 2.25, "left mirror"), (61.0, 63.04, "road")]
BORIS_HEADER = (
    "Observation id,Observation date,Description,Observation type,Source,Time offset (s),Coding duration,"
    "Media duration (s),FPS (frame/s),Subject,Observation duration by subject by observation,Behavior,"
    "Behavioral category,Modifier #1,Behavior type,Start (s),Stop (s),Duration (s),Media file name,"
    "Image index start,Image index stop,Image file path start,Image file path stop,Comment start,Comment stop"
)


def read(tmp_path, text, trips=("a",), name="coding.txt", **options):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_coding(tmp_path / name, list(trips), **options)


def intervals(coding):
    return [tuple(row) for row in coding.round(3)[["start_s", "end_s", "zone"]].to_numpy()]


def boris(start, stop, behaviour, observation="obs 1", subject="No focal subject", offset=0, modifier="", video="x"):
    kind, duration = ("POINT", "NA") if start == stop else ("STATE", f"{stop - start:.3f}")
    return (
        f"\n{observation},2024-05-01 10:00:00.000,,Media file,player #1:C:/v/{video}.mp4,{offset},63.040,70.000,25.000,"
        f"{subject},4.29,{behaviour},Not defined,{modifier},{kind},{start + offset:.3f},{stop + offset:.3f},{duration},"
        f"C:/v/{video}.mp4,NA,NA,NA,NA,,"
    )


def elan_time(seconds, formats):
    written = {
        "clock": f"00:{seconds // 60:02.0f}:{seconds % 60:06.3f}",
        "seconds": str(round(seconds, 3)),
        "ms": str(round(seconds * 1000)),
        "pal": f"00:{seconds // 60:02.0f}:{int(seconds % 60):02}:{int(seconds % 1 * 25):02}",
    }
    return [written[name] for name in formats]


def test_moments_and_intervals_share_a_table(tmp_path):
    coding = read(tmp_path, "Time (s);start_s;end_s;Zone;On road?\n1:05,5;;;windscreen;yes\n;2;3,5;007;\n")
    assert coding["time_s"].iloc[0] == 65.5
    assert intervals(coding)[1] == (2, 3.5, "007")
    assert coding["on_road"].fillna(False).tolist() == [True, False]
    assert coding["trip"].tolist() == ["a", "a"]


@pytest.mark.parametrize("delimiter", ",\t")
def test_boris_states_points_and_offset(tmp_path, delimiter):
    rows = "".join(boris(*glance, offset=100) for glance in GLANCES) + boris(5, 5, "cluster", offset=100)
    coding = read(tmp_path, (BORIS_HEADER + rows).replace(",", delimiter))
    assert intervals(coding)[:3] == GLANCES
    assert coding.iloc[3][["time_s", "zone", "trip"]].tolist() == [5, "cluster", "a"]


def test_boris_finds_the_trip_the_driver_and_a_zone_given_as_modifier(tmp_path):
    rows = [
        boris(0, 1, "glance", "a", "Driver", modifier="road"),
        boris(0, 2, "glance", "second visit", "Driver", modifier="console", video="b"),
        boris(0, 3, "talks", "a", "Passenger"),
    ]
    coding = read(tmp_path, BORIS_HEADER + "".join(rows), trips="ab")
    assert coding[["trip", "zone"]].to_numpy().tolist() == [["a", "road"], ["b", "console"]]


FORMATS = [["clock"], ["seconds"], ["ms"], ["clock", "seconds"], ["seconds", "ms"], ["clock", "seconds", "ms", "pal"]]


@pytest.mark.parametrize("formats", FORMATS, ids="+".join)
def test_elan_export_whatever_its_options(tmp_path, formats):
    for before, with_duration in product([["gaze", ""], ["gaze", "Ana"], ["gaze"], []], [True, False]):
        lines = []
        for start, end, zone in GLANCES:
            times = [start, end, end - start][: 2 + with_duration]
            lines.append("\t".join([*before, *(cell for each in times for cell in elan_time(each, formats)), zone]))
        assert intervals(read(tmp_path, "\n".join(lines) + "\n")) == GLANCES


def test_elan_numbers_as_participant_and_zone(tmp_path):
    assert intervals(read(tmp_path, "gaze\t01\t500\t1500\t1000\t3\ngaze\t01\t1500\t4000\t2500\t2\n")) == [
        (0.5, 1.5, "3"),
        (1.5, 4, "2"),
    ]


def test_elan_with_a_column_for_each_tier_and_media_lines(tmp_path):
    text = (
        '"#file:///C:/v/x.mp4 -- offset: 0, duration: 00:01:10.000 / 70.000 / 70000, ms per sample: 40.0"\n'
        "Begin Time - ss.msec\tEnd Time - ss.msec\tDuration - ss.msec\tSpeech\tGlances\n"
        "0.0\t1.5\t1.5\t\troad\n1.0\t2.0\t1.0\thello\t\n1.5\t2.25\t0.75\t\tleft mirror\n\n"
    )
    assert intervals(read(tmp_path, text)) == GLANCES[:2]


def test_elan_with_a_tier_for_each_zone_and_several_files(tmp_path):
    coding = read(tmp_path, "road\t\t0.0\t1.5\t\ta.eaf\nconsole\t\t1.5\t2.0\t\tb.eaf\n", trips="ab")
    assert coding[["trip", "zone"]].to_numpy().tolist() == [["a", "road"], ["b", "console"]]


def test_a_trips_own_file_gives_only_its_rows(tmp_path):
    assert read(tmp_path, "trip,time_s,zone\na,1,road\nb,2,lap\n", "ab", own_trip="b")["zone"].tolist() == ["lap"]
    (tmp_path / "points.csv").write_text("time_s,x,y\n1,2,3\n")
    assert holds_zones(tmp_path / "coding.txt")
    assert not holds_zones(tmp_path / "points.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trip,time_s,zone\na,1,road\nc,2,lap\n", "line 3: there is no trip 'c'; the trips are a, b"),
        ("time_s,zone\n1,road\n", "several trips"),
        ("trip,start_s,end_s,zone\na,2,1,road\n", "line 2: the end is not after the start"),
        ("trip,time_s,zone\na,,road\n", "line 2: give either time_s"),
        ("trip,zone\na,road\n", "needs a column time_s"),
        ("trip,time_s,place\na,1,road\n", "no column 'zone'"),
        ("Observation id,Behavior,Behavior type,Time\na,road,START,1.0\n", "export aggregated events"),
        ("hands\t\t0.0\t1.0\twheel\neyes\t\t0.0\t1.0\troad\n", "tiers 'hands', 'eyes'"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text, "ab")
