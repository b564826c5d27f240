import gc
import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import dgaze_st
from builders import crop_table, tiny
from dgaze_st.core.allocator import keep_freed_memory
from dgaze_st.dataset.prepare import prepare
from dgaze_st.dataset.synthetic.cabin import Cabin
from dgaze_st.vision.face_models import ENVIRONMENT_VARIABLE, face_model
from dgaze_st.workflows.synthetic import synthetic_dataset

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# The tests run a process on each core, so more threads in one would only wait for each other.
for variable in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# Importing that package fails without pkg_resources, so only its folder is looked up.
os.environ[ENVIRONMENT_VARIABLE] = str(
    Path(importlib.util.find_spec("face_recognition_models").origin).parent / "models"
)


SLOWEST_FILES = ["plus", "experiments", "crashes", "notebooks", "train", "mtgls", "fast_paths", "apply", "workers"]
keep_freed_memory()  # As `load_keras` does, which the tests that import Keras themselves go round.
gc.set_threshold(50_000)  # Tracing a network makes many objects, and frees few.


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that no core waits for them at the end."""
    order = {f"test_{name}": place for place, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: order.get(item.path.stem, len(order)))
    if "keras" in sys.modules:  # Its tracebacks are then whole, and each call of a layer is quicker.
        sys.modules["keras"].config.disable_traceback_filtering()
    gc.freeze()


@pytest.fixture(scope="session")
def mesh():
    return face_model("mesh").load()


@pytest.fixture(scope="session", params=["mesh", "dlib"])
def finder(request):
    return face_model(request.param).load()


@pytest.fixture(scope="session")
def small_cabin(tmp_path_factory):
    """A folder with `cabin` in DGAZE's layout, and the `dataset` prepared from it."""
    folder = tmp_path_factory.mktemp("synthetic")
    synthetic_dataset(folder, Cabin(drivers=3, clips=(1, 9, 10, 11), frames=18))
    synthetic_dataset(folder, landmarks=True)
    return folder


@pytest.fixture
def download(small_cabin, tmp_path):
    """A copy of the cabin that a test may damage."""
    return Path(shutil.copytree(small_cabin / "cabin", tmp_path / "cabin")) / "dataset_download"


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    folder = tmp_path_factory.mktemp("squares")
    return prepare(crop_table(folder / "source"), folder / "dataset", unseen=["d"])


@pytest.fixture(scope="session")
def st_gp_run(squares, tmp_path_factory):
    return dgaze_st.train(tiny("st-gp", iterations=3), squares, tmp_path_factory.mktemp("runs") / "st-gp")
