"""What each released format version wrote must open in every later release. Never rewrite `stored/`; add to it.

The images are drawn discs, and the model is a ridge regression on four of them. `version_1_trips` has drawn drivers:
their videos, data set and `apply` folder, less the contact sheet and the trips' reports. `version_2/analysis` is
of the same videos, less its reports and caches.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from builders import drawn, write_video
from dgaze_st.core import datasets, runs
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import read_table
from dgaze_st.dataset.prepare import prepare
from dgaze_st.evaluation.report import report
from dgaze_st.methods import choose_recipe
from dgaze_st.training.trained_model import TrainedModel
from dgaze_st.trips.folder import Analysis
from dgaze_st.workflows.train import train

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=range(1, max(datasets.FORMAT_VERSION, runs.FORMAT_VERSION) + 1))
def stored(request, tmp_path):
    return shutil.copytree(STORED / f"version_{request.param}", tmp_path / "stored")


def test_the_stored_model_gives_its_stored_points_for_the_stored_data(stored):
    rows = datasets.Dataset.open(stored / "dataset").usable_rows()
    assert datasets.Dataset.open(stored / "dataset").matches(runs.Run.open(stored / "run").record()["data_hash"])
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


def test_a_copied_data_set_of_version_1_is_prepared_again_as_it_was_and_refuses_another_study(tmp_path):
    home = shutil.copytree(STORED / "version_1_trips", tmp_path / "copy", copy_function=shutil.copyfile)
    table, out = home / "study/trips.csv", home / "dataset"
    before = datasets.Dataset.open(out)
    assert before.matches("df63a3cb63d3ca2e")  # What that release gave as its data hash.
    data_hash, other = before.data_hash, shutil.copytree(table.parent, tmp_path / "other")
    for name in ("a.mp4", "b.mp4"):
        write_video(other / name, [drawn()] * 2)
    with pytest.raises(UserError, match="another study"):
        prepare(other / "trips.csv", out, unseen=[])
    for _ in range(2):
        after = prepare(table, out, unseen=[])
        assert (after.data_hash, after.faces) == (data_hash, {"name": "dlib"})
    assert json.loads((out / "dataset.json").read_bytes())["format_version"] == 2
    shutil.copyfile(other / "b.mp4", table.parent / "b.mp4")
    assert list(prepare(table, out, unseen=[]).manifest["driver"]) == ["007"] * 3 + ["NA"] * 2


@pytest.mark.parametrize("name", ["version_1_trips/analysis", "version_2/analysis"])
def test_a_stored_apply_folder_gives_its_trips_settings_and_tables(name):
    opened = Analysis.open(STORED / name)
    assert [(trip.name, trip.driver) for trip in opened.trips] == [("a", "007"), ("b", "NA")]
    assert (opened.settings.fov_deg, list(opened.summary()["frames"]), len(opened.frames("b"))) == (90, [3, 4], 4)
    if name.startswith("version_2"):
        assert opened.trips[1].driver_video.path.samefile(STORED / "version_1_trips/study/b.mp4")
        assert opened.study.missing_recordings(opened.stored) == set()
