"""What each released format version wrote must open in every later release. Never rewrite `stored/`; add to it.

The images are drawn discs, and the model is a ridge regression on four of them.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from dgaze_st.core import datasets, runs
from dgaze_st.core.tables import read_table
from dgaze_st.evaluation.report import report
from dgaze_st.methods import choose_recipe
from dgaze_st.training.trained_model import TrainedModel
from dgaze_st.workflows.train import train

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=range(1, max(datasets.FORMAT_VERSION, runs.FORMAT_VERSION) + 1))
def stored(request, tmp_path):
    return shutil.copytree(STORED / f"version_{request.param}", tmp_path / "stored")


def test_the_stored_model_gives_its_stored_points_for_the_stored_data(stored):
    rows = datasets.Dataset.open(stored / "dataset").usable_rows()
    assert list(rows["driver"]) == ["007"] * 6 + ["NA"] * 2
    points = read_table(stored / "run/iteration_01/predictions.csv")[["x", "y"]].to_numpy()
    np.testing.assert_allclose(TrainedModel.open(stored / "run").predict(rows), points, atol=0.1)
    calibrated = TrainedModel.open(stored / "calibration")
    np.testing.assert_allclose(calibrated.predict(rows), calibrated.calibration(points), atol=0.1)


def test_the_stored_run_is_reported_and_taken_up_again(stored):
    before = (stored / "run/metrics.csv").read_text()
    report([stored / "run"], stored / "report", dataset=stored / "dataset")
    assert (stored / "report/figure_5_3.png").exists()
    assert train(choose_recipe("turkergaze"), stored / "dataset", stored / "run").metrics.read_text() == before
