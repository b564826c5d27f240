import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgaze_st.core.errors import UserError
from dgaze_st.core.user_tables import read_user_table


def read(folder, text):
    path = folder / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_user_table(path, ["driver", "yaw_deg"], numbers=["yaw_deg"])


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
