"""`apply` again, into a folder that has results."""

import shutil
from pathlib import Path

import pytest
from matplotlib.text import Text

from builders import drawn, files_in, write_video
from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import read_table
from dgaze_st.core.workers import Workers
from dgaze_st.trips import measuring, study, trip
from dgaze_st.trips.analysis import analyse
from dgaze_st.trips.folder import Analysis
from dgaze_st.workflows.apply import apply

VERSION_1 = Path(__file__).parents[1] / "stored/version_1_trips"


@pytest.fixture(autouse=True)
def passes(monkeypatch):
    """The names of the videos that were passed over. Reports, which are slow to draw, only say their trip's notes."""
    names, follow = [], measuring.follow_driver
    monkeypatch.setattr(
        measuring, "follow_driver", lambda chunk, *rest: names.append(chunk.recording.name) or follow(chunk, *rest)
    )
    monkeypatch.setattr(trip, "write_trip_report", lambda path, result, *_: path.write_text(str(result.summary)))
    monkeypatch.setattr(study, "write_study_report", lambda path, summary, *_: path.write_text(str(summary)))
    return names


def record(path, frames, yaw=0):
    return write_video(path, [drawn(0, yaw)] * frames)


@pytest.fixture
def home(tmp_path, passes):
    """A study of two trips, and its results in `out`."""
    home = Path(shutil.copytree(VERSION_1 / "study", tmp_path / "home"))
    apply(home / "trips.csv", home / "out", fov_deg=90, thresholds={"long_glance_s": 1.6}, screen="800x600")
    passes.clear()
    return home


def results(folder):
    return {name: content for name, content in files_in(folder).items() if "cache/" not in name}


def test_a_study_goes_on_when_it_is_copied_gains_a_trip_or_has_one_corrected(home, tmp_path, passes):
    copy = shutil.copytree(home, tmp_path / "disk/copy", copy_function=shutil.copyfile)
    opened = Analysis.open(copy / "out")
    assert [(each.driver, each.driver_video.path) for each in opened.trips] == [
        ("007", copy / "a.mp4"),
        ("NA", copy / "b.mp4"),
    ]
    assert (opened.request.fov_deg, opened.request.screen, opened.thresholds.long_glance_s) == (
        90,
        Screen(800, 600),
        1.6,
    )
    assert analyse(opened, Workers(1))[1].shape[0] == 2
    assert (copy / "out/summary.csv").read_text() == (home / "out/summary.csv").read_text()

    record(copy / "c.mp4", 2)
    record(copy / "b.mp4", 5)
    (copy / "trips.csv").write_text("driver_video\na.mp4\nb.mp4\nc.mp4\n")
    assert list(apply(copy / "trips.csv", copy / "out")["frames"]) == [3, 5, 2]
    assert sorted(passes) == ["b.mp4", "c.mp4"]


def test_an_opened_folder_gives_each_trips_tables_and_figures(home, passes):
    (home / "labels.csv").write_text("trip,start_s,end_s,zone\nb,0,0.08,road\nb,0.08,0.16,007\n")
    apply(home / "trips.csv", home / "out", labels=home / "labels.csv")
    opened = Analysis.open(home / "out")
    assert list(opened.summary()["driver"]) == ["007", "NA"]
    assert list(opened.frames("b")["area"]) == ["road", "road", "007", "007"]
    assert list(opened.glances("b").query("kind == 'glance'")["end_s"]) == [0.08, 0.16]
    assert "007" in {text.get_text() for text in opened.figures("b")["timeline"].findobj(Text)}
    assert passes == []
    with pytest.raises(UserError, match=r"Name one of the trips in .*: a, b"):
        opened.frames()


def test_another_study_of_the_same_names_is_refused(home, tmp_path):
    other = Path(shutil.copytree(VERSION_1 / "study", tmp_path / "other"))
    apply(home / "a.mp4", home / "single")
    before = files_in(home)
    record(other / "a.mp4", 3, yaw=-9)
    for source, out in (("trips.csv", "out"), ("a.mp4", "single"), ("b.mp4", "out"), ("trips.csv", "single")):
        with pytest.raises(UserError, match="holds the results of another"):
            apply(other / source, home / out)
    assert files_in(home) == before
    shutil.copyfile(other / "a.mp4", home / "a.mp4")
    with pytest.raises(UserError, match=r"a\.mp4 has moved or changed"):
        analyse(Analysis.open(home / "single"), Workers(1))


def test_a_rerun_that_fails_leaves_the_earlier_result_whole(home, monkeypatch):
    before = results(home / "out")
    (home / "late.csv").write_text("trip,name,start_s,end_s\nb,task,50,60\n")
    with pytest.raises(UserError, match=r"'task' runs from 50.*left as they were"):
        apply(home / "trips.csv", home / "out", segments=home / "late.csv")
    (home / "b.mp4").write_text("not a video")
    with pytest.raises(UserError, match=r"b\.mp4.*left as they were"):
        apply(home / "trips.csv", home / "out")
    shutil.copyfile(VERSION_1 / "study/b.mp4", home / "b.mp4")
    monkeypatch.setattr(study, "write_study_report", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        apply(home / "trips.csv", home / "out")
    assert results(home / "out") == before


def test_a_users_table_beside_the_results_is_never_replaced(home):
    (mine := home / "out/segments.csv").write_text("trip,name,start_s,end_s\nb,task,0,0.1\n")
    (home / "trips.csv").write_text("driver_video,driver,group,id\na.mp4,=1,x,007\nb.mp4,b,x,1.10\n")
    apply(home / "trips.csv", home / "out")
    assert Analysis.open(home / "out").summary()[["driver", "id"]].to_numpy().tolist() == [["=1", "007"], ["b", "1.10"]]
    shutil.copyfile(mine, home / "out/glances.csv")
    before = files_in(home / "out")
    for given in (mine, shutil.copyfile(mine, home / "tasks.csv")):
        with pytest.raises(UserError, match=r"would replace your table .*segments\.csv"):
            apply(home / "trips.csv", home / "out", segments=given)
    with pytest.raises(UserError, match=r"would replace your table .*glances\.csv"):
        apply(home / "trips.csv", home / "out", labels=home / "out/glances.csv")
    assert files_in(home / "out") == before


def test_a_new_trip_that_fails_is_listed_and_may_be_mended(home):
    (home / "c.mp4").write_text("not a video")
    (home / "trips.csv").write_text("driver_video\nc.mp4\na.mp4\nb.mp4\n")
    (home / "out/segments.csv").write_text("trip,segment,driver\na,earlier,a\n")
    (home / "out/notes.txt").write_text("the user's")
    with pytest.raises(UserError, match="1 of 3 trips failed"):
        apply(home / "trips.csv", home / "out")
    assert [(home / "out" / name).exists() for name in ("segments.csv", "notes.txt")] == [False, True]
    assert [each.name for each in Analysis.open(home / "out").trips] == ["a", "b"]
    assert list(analyse(Analysis.open(home / "out"), Workers(1))[1]["complete"]) == [False, True, True]
    record(home / "c.mp4", 2)
    assert list(apply(home / "trips.csv", home / "out")["frames"]) == [2, 3, 4]


def test_a_folder_of_format_version_1_opens_goes_on_and_refuses_another_study(tmp_path):
    home = Path(shutil.copytree(VERSION_1, tmp_path / "home", copy_function=shutil.copyfile))
    out, table = home / "analysis", home / "study/trips.csv"
    opened, before = Analysis.open(out), files_in(out)
    assert ([each.driver for each in opened.trips], opened.settings.fov_deg) == (["007", "NA"], 90)
    assert [len(read_table(folder / "frames.csv")) for folder in opened.folders] == [3, 4]
    with pytest.raises(UserError, match="Run the same 'dgaze-st apply' again"):
        analyse(opened, Workers(1))

    other = shutil.copytree(table.parent, tmp_path / "other")
    record(other / "b.mp4", 2)
    with pytest.raises(UserError, match="another study"):
        apply(other / "trips.csv", out)
    assert files_in(out) == before

    assert list(apply(table, out)["frames"]) == [3, 4]
    assert files_in(out / "version_1").items() <= before.items()
    assert {"summary.csv", "trips/a/frames.csv", "trips/b/glances.csv"} <= files_in(out / "version_1").keys()
    assert Analysis.open(out).request.faces.name == "mesh"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seat": "driver"}, "--seat must be one of largest, left, right, not 'driver'"),
        ({"recentre": True}, "--recentre must be one of"),
        ({"faces": "haar"}, "--faces must be one of mesh, dlib"),
        ({"angles_from": "mediapipe"}, "--angles-from must be one of"),
        ({"offset_s": float("nan")}, "--offset must be a finite number"),
        ({"fov_deg": 1.1}, "--fov must be from 10 to 170"),
        ({"fov_deg": "65"}, "--fov must be a finite number"),
        ({"thresholds": {"smoothing_s": float("inf")}}, "--smoothing-s must be a finite number"),
        ({"thresholds": {"smoothing": 1}}, "no threshold 'smoothing'"),
        ({"screen": (0, 5)}, "--screen must look like"),
        ({"workers": 0}, "--workers must be at least 1"),
        ({"workers": 1.5}, "--workers must be a whole number"),
        ({"fov": 90}, "no option 'fov'"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        apply(VERSION_1 / "study/a.mp4", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
