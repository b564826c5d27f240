"""The whole thesis in a few minutes, on the synthetic cabin."""

from pathlib import Path

from dgaze_st.core.choices import Faces
from dgaze_st.core.console import say
from dgaze_st.core.datasets import MANIFEST, Dataset
from dgaze_st.core.files import SIGNATURE, PathLike, write_text
from dgaze_st.core.folders import claim_folder
from dgaze_st.dataset.prepare import prepare
from dgaze_st.dataset.synthetic.cabin import Cabin, is_drawn, write_cabin
from dgaze_st.evaluation.report import report
from dgaze_st.vision.face_models import face_model

SYNTHETIC_FOLDER = Path("runs/synthetic")
_METHODS = ("st-gp", "st-gp-ns", "ws-gp", "st-gp-plus")
_MARKER = "SYNTHETIC.txt"
_NOTICE = "The data here is SYNTHETIC: drawn drivers. It shows how the methods work, not how well they do on DGAZE."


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


def demo(out: PathLike, iterations: int | None = None, epochs: int | None = None) -> None:
    from dgaze_st.workflows.train import train  # Late: the synthetic data alone needs no Keras.

    out = Path(out)
    with claim_folder(out, _MARKER):
        write_text(out / _MARKER, f"This folder was {SIGNATURE}.\n{_NOTICE}\n")
        say(_NOTICE)
        dataset = synthetic_dataset(out)
        options = {"preset": "demo", "iterations": iterations, "epochs": epochs}
        report([train(name, dataset, out / name, **options) for name in _METHODS], out / "report")
        say(_NOTICE)
