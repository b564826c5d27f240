import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgaze_st.dataset.dgaze import align


@pytest.mark.parametrize(
    ("lengths", "drop_rate", "driver", "road"),
    [
        pytest.param((8, 6), 4.9, [0, 1, 2, 4, 5, 6], [0, 1, 2, 3, 4, 5], id="longer driver video"),
        pytest.param((6, 8), 4.0, [0, 1, 2, 3, 4], [0, 1, 2, 4, 5], id="longer road video"),
        pytest.param((4, 4), -1, [0, 1, 2, 3], [0, 1, 2, 3], id="no drop"),
        pytest.param((5, 3), -1.0, [0, 1, 2], [0, 1, 2], id="no drop, and the road ends first"),
        pytest.param((4, 4), 3, [0, 1, 2], [0, 1, 3], id="equal lengths drop from the road"),
    ],
)
def test_cases_worked_by_hand(lengths, drop_rate, driver, road):
    np.testing.assert_array_equal(align(*lengths, drop_rate), [driver, road])


@given(st.integers(1, 60), st.integers(1, 60), st.just(-1) | st.integers(1, 70))
def test_equals_reading_two_videos_step_by_step(driver_length, road_length, drop):
    driver, road, pairs = iter(range(driver_length)), iter(range(road_length)), []
    for step in range(1, driver_length + 1):
        if drop != -1 and step % drop == 0:
            next(driver if driver_length > road_length else road, None)
        elif None not in (pair := (next(driver, None), next(road, None))):
            pairs.append(pair)
    assert list(zip(*align(driver_length, road_length, drop), strict=True)) == pairs
