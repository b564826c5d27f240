import keras
import numpy as np
import pandas as pd
import pytest
from keras import ops

from dgaze_st.methods.plus.corrections import adapt_to_drivers, align_drivers
from dgaze_st.training import inputs

GAZE = np.linspace(-1, 1, 41)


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


@pytest.fixture
def teacher(monkeypatch):
    """Each eye is one number, the column `feature`. The point is 100 times that, but no further out than 100."""
    make = inputs.Input([], lambda rows, _: rows[["feature", "feature"]].to_numpy())
    monkeypatch.setitem(inputs.INPUTS, "eyes", make)
    eyes = keras.Input((2,), name="eyes")
    features = keras.layers.BatchNormalization(epsilon=1e-9)(ops.reshape(eyes, (-1, 1)))
    return keras.Model({"eyes": eyes}, 100 * ops.clip(ops.reshape(features, (-1, 2)), -1, 1))


def table_of(**drivers):
    """Beside one labelled driver. Each other has features and points."""
    parts = {"known": (GAZE, 100 * GAZE), **drivers}
    rows = [pd.DataFrame({"driver": name, "feature": z, "x": px, "y": px}) for name, (z, px) in parts.items()]
    return pd.concat(rows, ignore_index=True).assign(labeled=lambda table: table["driver"] == "known")


def test_points_that_a_persons_shifted_features_bent_are_straightened(teacher):
    bent = np.minimum(GAZE + 0.8, 1)
    aligned = (bent - bent.mean()) / bent.std() * 100 * GAZE.std()
    assert abs(aligned - 100 * GAZE).max() > 40
    adapted = adapt_to_drivers(teacher, table_of(new=(GAZE + 0.8, aligned)))
    np.testing.assert_allclose(adapted["x"], 100 * np.tile(GAZE, 2), atol=0.02)
    assert teacher.predict({"eyes": np.full((1, 2), 0.5)}, verbose=0)[0] == pytest.approx([50, 50])


def test_someone_who_truly_looks_to_one_side_or_has_few_frames_is_left_alone(teacher):
    aside = np.append(-1, np.minimum(GAZE + 0.9, 1))  # Were their mean taken for a shift, the -1 would be clipped.
    table = table_of(aside=(aside, 100 * aside), brief=(GAZE[:29] + 0.8, np.arange(29.0)))
    np.testing.assert_allclose(adapt_to_drivers(teacher, table), table[["x", "y"]], atol=0.02)
