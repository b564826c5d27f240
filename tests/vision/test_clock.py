"""Timestamps, in frames, and the times that they must give."""

import numpy as np
import pytest

from dgaze_st.vision.clock import read_clock

NONE = np.nan


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([5, 6, 7, 9, 10], [0, 1, 2, 4, 5]),  # A dropped frame.
        ([0, 1, 2, 3, 0, 1, 2], range(7)),
        ([0, 1, 2, 10**6, 10**6 + 1], range(5)),
        ([0, 1, 2, 90, 4, 5], range(6)),  # One wild stamp.
        ([7, 8, 9, 0, 11, 12], range(6)),
        ([0, 1, 2, 4, 3, 5, 6, 7, 8], range(9)),
        ([0, 1, 1, 3, 4], range(5)),
        ([0, 0, 0, 0, 4, 4, 4, 4], range(8)),  # A coarse clock.
        ([3, 3, 3], range(3)),
        ([NONE, 1, NONE, NONE, 4, NONE], range(6)),
        ([0], [0]),
    ],
)
def test_time_runs_forward_in_the_order_of_the_frames(stamps, times):
    clock = read_clock(np.array(stamps) / 4, np.arange(len(stamps)) == 0, 0, 4)
    np.testing.assert_allclose(clock.times_s * 4, times, atol=1e-6)
    assert clock.places.tolist() == list(range(len(stamps)))


def test_reordered_frames_are_no_restart_but_an_earlier_key_frame_is():
    stamps, keys = np.array([0, 3, 1, 2, 6, 4, 5, 5, 8, 6, 7]), np.isin(np.arange(11), [0, 4, 7])
    clock = read_clock(stamps / 4, keys, 1, 4)
    assert clock.places.tolist() == [0, 3, 1, 2, 6, 4, 5, 7, 10, 8, 9]
    assert (clock.times_s * 4).tolist() == list(range(11))
    assert clock.jumps == 1


@pytest.mark.parametrize(("lost", "last_s"), [(0, 3), (50, 62)])
def test_a_long_step_is_true_time_if_its_bytes_were_lost(lost, last_s):
    clock = read_clock(np.array([0.0, 1, 61, 62]), np.ones(4, bool), 0, 1, 10, np.array([0, lost, 0, 0]))
    assert clock.times_s[-1] == last_s


@pytest.mark.parametrize("seed", range(40))
def test_any_stamps_give_rising_times(seed):
    rng = np.random.default_rng(seed)
    stamps = np.cumsum(rng.choice([1, 1, 1, 0, 2, -1, -40, 10**5], 50)) / 25
    stamps[rng.random(50) < 0.1] = np.nan
    clock = read_clock(stamps, rng.random(50) < 0.2, int(rng.integers(3)), 25)
    assert clock.times_s[0] == 0
    assert 0 < np.diff(clock.times_s).min() <= np.diff(clock.times_s).max() <= 600
    assert sorted(clock.places) == list(range(50))
