import csv
from datetime import time, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from dgaze_st.core import sheets
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import spreadsheet_safe, write_table
from dgaze_st.core.user_tables import (
    has_column,
    read_cells,
    read_edited_table,
    read_user_table,
    refuse_radians,
    yes_or_no,
)


def saved(folder, text):
    path = folder / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def read(folder, text, **options):
    return read_user_table(saved(folder, text), ["driver", "yaw_deg"], numbers=["yaw_deg"], **options)


def workbook(folder, *sheets, adjust=None):
    """A cell is its value, or its value and Excel's format for it."""
    book = Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for line, row in enumerate(rows, start=1):
            for column, cell in enumerate(row, start=1):
                written = sheet.cell(line, column, cell[0] if isinstance(cell, tuple) else cell)
                if isinstance(cell, tuple):
                    written.number_format = cell[1]
    if adjust:
        adjust(sheet)
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


@pytest.mark.parametrize(
    "text",
    [
        "driver,yaw_deg\n007,1.5\nNA,\n",
        "driver;yaw_deg\n007;1,5\nNA;\n",
        "driver\tyaw_deg\n007\t1.5\nNA\n",
        "\ufeffdriver,yaw_deg\r\n007,1.5\r\nNA,NaN\r\n",
        ' Driver , "Yaw Deg"\n 007 , 1.5 \nNA, \n',
        "My study, spring\n\ndriver,yaw_deg\n\n007,1.5\n,\nNA,\n\n",
        ",driver,yaw_deg\n0,007,1.5\n1,NA,\n",
        "Unnamed: 0,driver,yaw_deg,,\n0,007,1.5,,\n1,NA,,,\n",
        "sep=;\ndriver;yaw_deg\n007;1,5\ndriver;yaw_deg\nNA;\n",
        'driver,yaw_deg\n007,"1,5"\nNA,\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    table = read(tmp_path, text)
    assert list(table.columns) == ["driver", "yaw_deg"]
    assert list(table["driver"]) == ["007", "NA"]
    np.testing.assert_array_equal(table["yaw_deg"], [1.5, np.nan])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("driver,yaw_deg\n", "no rows"),
        ("person,yaw_deg\na,1\n", "no column 'driver'. Its columns are: person, yaw_deg"),
        ("driver,yaw_deg\na,1\n\nb,left\n", "line 4: yaw_deg is 'left'"),
        ("driver,yaw_deg\na,inf\n", "line 2: yaw_deg is 'inf'"),
        ("driver,yaw_deg\na,1,5\n", "line 2: 3 cells"),
        ("driver,yaw_deg,Driver\na,1,b\n", "'driver' twice"),
        ('driver,yaw_deg\na,"1,234"\n', "decimal or thousands"),
        ("driver;yaw_deg\na;1.234\n", "decimal or thousands"),
        ("driver;yaw_deg\na;1,5\nb;2.5\n", "one decimal mark"),
        ('driver,yaw_deg\na,1\n"b,2\nc,3\n', "line 3: a quote .* never closes"),
        ('driver,yaw_deg\na,"1', "line 2: a quote .* never closes"),
        pytest.param('driver,yaw_deg\n"a,1\n' + "b,2\n" * 40_000, "line 2: a quote never closes", id="long quote"),
        ('driver,yaw_deg,note\na,1,"x\nb,2,y\nc,3,"z\n', "line 2: a quote .* until a later row"),
        ("driver,yaw_deg\na,1\nTotal,1\nb,2\n", "line 3: this row looks like a total"),
        ("yaw_deg,driver\n1,a\n3,b\n2,Average\n", "line 4: this row looks like a total"),
        ("a,1,x\ndriver,yaw_deg,note\nb,2,y\n", "line 1: this row stands above the header"),
        ("driver,yaw_rad\na,1\n", "'yaw_rad' but no column 'yaw_deg'. Rename it, with its values in degrees"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


@given(st.lists(st.integers(-99_999, 99_999), min_size=1), st.sampled_from([(",", "."), (";", ","), ("\t", ",")]))
def test_numbers_survive_any_locale(tmp_path_factory, hundredths, marks):
    delimiter, decimal = marks
    lines = [f"d{delimiter}{f'{value / 100:.2f}'.replace('.', decimal)}" for value in hundredths]
    table = read(tmp_path_factory.getbasetemp(), "\n".join([f"driver{delimiter}yaw_deg", *lines]))
    np.testing.assert_allclose(table["yaw_deg"] * 100, hundredths)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_windows_csv_and_unicode_text_keep_their_names(tmp_path, encoding):
    names = ["Hélène", "Muñoz", "Søren", "Straße", "O\N{RIGHT SINGLE QUOTATION MARK}Neil"]
    plain = "a\t0\r\n" * 3000
    for name in names:
        table = read(tmp_path, f"driver\tYaw (°)\r\n{name}\t1,5\r\n".encode(encoding))
        assert table.to_numpy().tolist() == [[name, 1.5]]
    assert read(tmp_path, f"driver\tyaw_deg\r\n{plain}Zoë\t2\r\n".encode(encoding))["driver"].iloc[-1] == "Zoë"


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.text('aé7 ,;"|\t', max_size=6).map("<{}>".format), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
)
def test_names_survive_any_form_of_csv(tmp_path_factory, names, delimiter, encoding):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([["driver", "n"], *([name, 1] for name in names)])
    assert list(read_user_table(path, ["driver", "n"])["driver"]) == names


def test_a_note_may_run_over_lines_and_rows_keep_their_lines(tmp_path):
    table = read(tmp_path, 'driver,yaw_deg,note\na,1,"left, then right\nand up"\nb,2,\n')
    assert (list(table.index), table["note"][2]) == ([2, 4], "left, then right\nand up")


def test_a_column_with_no_name_is_not_dropped_in_silence(tmp_path, capsys):
    assert list(read(tmp_path, "driver,yaw_deg,\na,1,tired\n")) == ["driver", "yaw_deg"]
    assert "column 3" in capsys.readouterr().out


def test_a_header_alone_where_that_is_allowed(tmp_path):
    table = read(tmp_path, "driver,yaw_deg\n", allow_empty=True)
    assert (len(table), list(table), table["yaw_deg"].dtype) == (0, ["driver", "yaw_deg"], float)


def test_what_we_guard_from_a_spreadsheet_reads_back_as_it_was(tmp_path):
    names = ["=1+1", "-x", "'plain"]
    write_table(tmp_path / "t.csv", spreadsheet_safe(pd.DataFrame({"zone": names})))
    assert list(read_user_table(tmp_path / "t.csv", ["zone"])["zone"]) == names


def test_times_on_a_clock(tmp_path):
    times = {"12.5": 12.5, "1:30": 90, "01:30.25": 90.25, "75:00": 4500, "1:02:03": 3723, "-0:01.5": -1.5, "0:00": 0}
    path = saved(tmp_path, "\n".join(["time_s", *times]))
    assert list(read_user_table(path, ["time_s"], ["time_s"])["time_s"]) == list(times.values())


@pytest.mark.parametrize("cell", ["1:75", "1:3", "00:01:30:12", "12:01:30 AM", "25:30:00"])
def test_a_doubtful_time_is_refused(tmp_path, cell):
    with pytest.raises(UserError, match=f"line 3: time_s is '{cell}'"):
        read_user_table(saved(tmp_path, f"time_s\n1\n{cell}\n"), ["time_s"], ["time_s"])


def test_a_workbook_is_read_as_its_sheet_shows_it(tmp_path):
    rows = [
        ["My study"],
        [],
        ["Driver", "Time (s)", "On road?"],
        [(7, "000"), 1.23456789, True],
        [7, (time(1, 30), "h:mm"), "no"],  # What Excel makes of a typed 1:30.
        ["NA", (time(0, 1, 30, 500_000), "mm:ss.0")],
        [None, (timedelta(hours=1, minutes=30), "[h]:mm:ss"), 0],
    ]
    path = workbook(tmp_path, [["Notes on the study"]], rows, adjust=lambda sheet: sheet.merge_cells("A6:A7"))
    table = read_user_table(path, ["driver"], ["time_s"], optional=["on_road"])
    assert table["driver"].to_dict() == {4: "007", 5: "7", 6: "NA", 7: "NA"}
    assert list(table["time_s"]) == [1.23456789, 90, 90.5, 5400]
    assert yes_or_no(path, table["on_road"]).tolist() == [True, False, pd.NA, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([[["driver", "x"], ["a", 1]], [["driver", "x"], ["b", 2]]], "on the sheets 'Sheet1' and 'Sheet2'"),
        ([[["driver", "x"], ["a", "#DIV/0!"]]], "line 2: x is '#DIV/0!'"),
        ([[["driver", "x"], ["a", 1], ["b", "=B2+1"]]], "formula in B3 has no value"),
        ([[]], "is empty"),
    ],
)
def test_nothing_in_a_workbook_is_lost_in_silence(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_user_table(workbook(tmp_path, *content), ["driver"], ["x"])


def test_a_workbook_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    for name, message in (("a.xlsx", "no Excel workbook"), ("a.ods", r"Save it as \.xlsx")):
        with pytest.raises(UserError, match=message):
            read_user_table(saved(tmp_path, "driver\na\n").rename(tmp_path / name), ["driver"])
    monkeypatch.setattr(sheets, "WORKBOOK_BYTES", 1000)
    with pytest.raises(UserError, match="unpacks to over"):
        read_user_table(workbook(tmp_path, [["driver"], ["a"]]), ["driver"])


KNOWN = [
    "driver",
    "trip",
    "road_video",
    "labels",
    "seat",
    "offset_s",
    "on_road",
    "track",
    "x",
    "fps",
    "road_turn",
    "mirror",
]


def columns_read(folder, header):
    return list(read_user_table(saved(folder, f"driver_video,{header}\na,1\n"), ["driver_video"], optional=KNOWN))[1:]


@pytest.mark.parametrize(
    ("header", "column"),
    [
        *[("roadVideo", "road_video"), ("ROAD-VIDEO", "road_video"), ("On road?", "on_road"), ("X [px]", "x")],
        *[("Offset (seconds)", "offset_s"), ("Driver age", "driver_age"), ("road_type", "road_type")],
        *[
            (name, name)
            for name in ("condition", "trip_purpose", "truck", "rear_road_video", "date", "weather", "sex", "notes")
        ],
    ],
)
def test_a_header_is_taken_by_its_letters_or_carried(tmp_path, header, column):
    assert columns_read(tmp_path, header) == [column]


@pytest.mark.parametrize(
    ("header", "column"),
    [
        *[("Driver ID", "driver"), ("participant", "driver"), ("dirver", "driver"), ("Seat side", "seat")],
        *[("labels_file", "labels"), ("label", "labels"), ("road", "road_video"), ("road_cam_path", "road_video")],
        *[("offset_ms", "offset_s"), ("sync offset", "offset_s"), ("off_road", "on_road"), ("target_x", "x")],
        *[("Frame rate", "fps"), ("road_rotation", "road_turn"), ("driver_stream", "track"), ("flip", "mirror")],
    ],
)
def test_a_near_miss_is_refused_by_name_until_the_column_is_there(tmp_path, header, column):
    with pytest.raises(UserError, match=f"has the column '{header}' but no column '{column}'"):
        columns_read(tmp_path, header)
    assert column in columns_read(tmp_path, f"{header},{column}")


def test_radians_in_a_column_of_degrees(tmp_path):
    with pytest.raises(UserError, match=r"beyond 0\.52, so they look like radians"):
        refuse_radians(tmp_path, pd.DataFrame({"yaw_deg": [0.01, -0.52, np.nan]}))
    for degrees in ([0.01, -5.2], [0, 1, 2], [np.nan]):
        refuse_radians(tmp_path, pd.DataFrame({"yaw_deg": degrees}))


def test_a_file_with_no_header(tmp_path):
    cells = read_cells(saved(tmp_path, "a\t\t1,5\n\nb\tc\n"))
    assert cells.T.to_dict("list") == {1: ["a", "", "1,5"], 3: ["b", "c", ""]}
    with pytest.raises(UserError, match=r"line 1: a quote .* until a later row"):
        read_cells(saved(tmp_path, 'a\t"x\nb\t"y\n'))


@pytest.mark.parametrize(
    ("sep", "decimal", "encoding"),
    [(",", ".", "utf-8-sig"), (";", ",", "cp1252"), (";", ".", "utf-8"), ("\t", ",", "utf-16")],
)
def test_our_own_table_after_a_spreadsheet_saved_it(tmp_path, sep, decimal, encoding):
    ours = pd.DataFrame({"driver": ["007", "Zoë"], "x": [1.25, np.nan], "frame": [1, 2], "Glasses": ["yes", "no"]})
    ours.to_csv(tmp_path / "t.csv", index=False, sep=sep, decimal=decimal, encoding=encoding)
    pd.testing.assert_frame_equal(read_edited_table(tmp_path / "t.csv"), ours)
    assert list(read_edited_table(tmp_path / "t.csv", text=["frame"])["frame"]) == ["1", "2"]


@pytest.mark.parametrize(
    "cells", [("1,234.5", "1,000", "0.125"), ("1.234,5", "1.000", "0,125"), ("1\xa0234,5", "1\xa0000", "0,125°")]
)
def test_thousands_marks_and_units_where_they_leave_no_doubt(tmp_path, cells):
    table = read(tmp_path, "\n".join(["driver;yaw_deg", *(f"a;{cell}" for cell in cells)]))
    assert list(table["yaw_deg"]) == [1234.5, 1000, 0.125]


def test_another_unit_in_a_cell_is_refused(tmp_path):
    with pytest.raises(UserError, match="line 3: time_s is '40 ms'"):
        read_user_table(saved(tmp_path, "time_s\n1.5 s\n40 ms\n"), ["time_s"], ["time_s"])


def test_an_accent_is_one_name_however_it_is_encoded(tmp_path):
    assert list(read(tmp_path, "driver,yaw_deg\nJo\xa0B,1\n")["driver"]) == ["Jo B"]
    assert list(read(tmp_path, "driver,yaw_deg\nZoe\u0308,1\nZo\xeb,2\n,3\n")["driver"][:2]) == ["Zoe\u0308"] * 2


def test_a_word_in_a_row_of_data_is_no_column(tmp_path):
    assert not has_column(saved(tmp_path, "zone\t\t00:00:01.500\t00:00:02.000\troad\n"), "zone")
    assert not has_column(saved(tmp_path, "time_s,zone\n1.5,x\n"), "x")
    assert has_column(saved(tmp_path, "My study\ntime_s;Zone\n1,5;x\n"), "zone")
