"""A table of trips as people type and save it."""

import pandas as pd
import pytest

from builders import drawn, write_video
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.trip_sources import read_trips


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trips")
    for name in ("mon.mp4", "tue.mp4", "road.mp4"):
        write_video(folder / name, [drawn()])
    return folder


@pytest.mark.parametrize("form", ["xlsx", "windows", "unicode"])
def test_every_form_that_excel_saves_gives_the_same_trip(folder, form):
    cells = {"Driver video": "mon.mp4", "roadVideo": "road.mp4", "Driver": "Zoë", "Offset (s)": "1:02,5", "Task": "007"}
    table, path = pd.DataFrame([cells]), folder / {"xlsx": "t.xlsx", "windows": "t.csv", "unicode": "t.txt"}[form]
    if form == "xlsx":
        table.to_excel(path, index=False)
    else:
        sep, encoding = (";", "cp1252") if form == "windows" else ("\t", "utf-16")
        table.to_csv(path, index=False, sep=sep, encoding=encoding, lineterminator="\r\n")
    (trip,) = read_trips(path)
    assert (trip.driver, trip.road_video.name, trip.offset_s, trip.columns) == (
        "Zoë",
        "road.mp4",
        62.5,
        {"task": "007"},
    )


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("Driver ID", "'Driver ID' but no column 'driver'"),
        ("Seat side", "'Seat side' but no column 'seat'"),
        ("labels_file", "'labels_file' but no column 'labels'"),
        ("start_s", "'start_s', but a trip is always read whole"),
        ("driver", "drivers 'Ana' and 'ana' the same"),
    ],
)
def test_nothing_that_was_meant_for_us_is_ignored(folder, header, message):
    (folder / "wrong.csv").write_text(f"driver_video,{header}\nmon.mp4,Ana\ntue.mp4,ana\n")
    with pytest.raises(UserError, match=message):
        read_trips(folder / "wrong.csv")
