import numpy as np
import pandas as pd
import pytest

from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen, check_labels

DOTS = pd.DataFrame([(x, y) for x in (320, 960, 1600) for y in (180, 540, 900)], columns=["x", "y"])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (DOTS / [1920, 1080], "between 0 and 1"),
        (DOTS[:1] / [1920, 1080], "between 0 and 1"),
        (DOTS * 2, "5 of the 9 labels of a.csv lie outside the 1920x1080"),
        (DOTS * 4 / 3, "5 of the 9"),
        (DOTS - [960, 540], "5 of the 9"),
        (DOTS[-1:] * 2, "1 of the 1"),
    ],
)
def test_labels_in_other_units_or_for_another_screen_are_refused(labels, message):
    with pytest.raises(UserError, match=message):
        check_labels(labels, Screen(), "a.csv")


def test_labels_at_the_edge_one_stray_or_none_at_all_pass():
    at_the_edge = DOTS.replace({1600: 1925})
    for labels in (DOTS, at_the_edge, pd.concat([DOTS, DOTS[:1] * -3]), DOTS * np.nan):
        check_labels(labels, Screen(), "a.csv")
    with pytest.raises(UserError, match="outside the 1280x720"):
        check_labels(at_the_edge, Screen(1280, 720), "a.csv")


def test_a_screen_from_python_gets_the_same_checks():
    assert Screen.of("1280 x 720") == Screen.of((1280, 720)) == Screen.of(Screen(1280, 720)) == (1280, 720)
    for wrong in ((0, 720), (1280,), (1280.5, 720), 1280):
        with pytest.raises(UserError, match="must look like 1920x1080"):
            Screen.of(wrong)
