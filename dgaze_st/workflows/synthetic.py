"""The synthetic data set that scripts, notebooks and tests use when they are given no other."""

from pathlib import Path

from dgaze_st.core.choices import Faces
from dgaze_st.core.console import say
from dgaze_st.core.datasets import MANIFEST, Dataset
from dgaze_st.core.files import PathLike
from dgaze_st.dataset.prepare import prepare
from dgaze_st.dataset.synthetic.cabin import Cabin, is_drawn, write_cabin
from dgaze_st.vision.face_models import face_model

SYNTHETIC_FOLDER = Path("runs/synthetic")


def synthetic_dataset(
    folder: PathLike = SYNTHETIC_FOLDER, cabin: Cabin | None = None, landmarks: bool = False
) -> Dataset:
    """Draw and prepare the synthetic cabin, or open what `folder` has of it. Only `landmarks` needs a model file."""
    source, out = Path(folder) / "cabin", Path(folder) / ("dataset-with-landmarks" if landmarks else "dataset")
    if cabin is None and (out / MANIFEST).exists():
        return Dataset.open(out)
    if cabin is not None or not is_drawn(source):
        write_cabin(source, cabin or Cabin())
    return prepare(
        source,
        out,
        landmarks=landmarks,
        models=face_model(Faces.DLIB).files[0] if landmarks else None,
    )


def dataset_or_synthetic(folder: PathLike | None, landmarks: bool = False) -> Dataset:
    if folder is not None:
        return Dataset.open(folder)
    say(f"No data set was named, so the synthetic cabin in {SYNTHETIC_FOLDER} is used.")
    return synthetic_dataset(landmarks=landmarks)
