import numpy as np
import pandas as pd

from dgaze_st.methods.plus.alignment import align_drivers


def people(labelled_means, unlabelled_means, unlabelled_spread=300, rows=400):
    rng = np.random.default_rng(0)
    plan = [(mean, 300, True) for mean in labelled_means] + [
        (mean, unlabelled_spread, False) for mean in unlabelled_means
    ]
    return pd.concat(
        [
            pd.DataFrame(rng.normal((mean, 500), spread, (rows, 2)), columns=["x", "y"]).assign(
                driver=n, labeled=labeled
            )
            for n, (mean, spread, labeled) in enumerate(plan)
        ],
        ignore_index=True,
    )


def test_offsets_and_a_shrunken_range_are_undone_and_truth_is_left_alone():
    table = people([900] * 4, [800, 1020, 950], unlabelled_spread=230)
    aligned = align_drivers(table)
    guessed = aligned[~aligned["labeled"]].groupby("driver")["x"]
    np.testing.assert_allclose(guessed.mean(), 900, atol=25)
    np.testing.assert_allclose(guessed.std(), 300, atol=20)
    pd.testing.assert_frame_equal(aligned[:1600], table[:1600])


def test_nothing_moves_where_the_labelled_drivers_differ_as_much():
    table = people([700, 1100, 800, 1000], [800, 1020, 950])
    assert abs(align_drivers(table)["x"] - table["x"]).groupby(table["driver"]).mean().max() < 35
    np.testing.assert_allclose(*(each.groupby("driver")["x"].mean() for each in (align_drivers(table), table)), atol=1)


def test_one_labelled_driver_cannot_tell_how_people_differ():
    table = people([900], [700])
    pd.testing.assert_frame_equal(align_drivers(table), table)
