"""The whole thesis in a few minutes, on the synthetic cabin."""

from pathlib import Path

from dgaze_st.core.console import say
from dgaze_st.core.datasets import MANIFEST, Dataset
from dgaze_st.core.files import SIGNATURE, PathLike, write_text
from dgaze_st.core.folders import claim_folder
from dgaze_st.dataset.prepare import prepare
from dgaze_st.dataset.synthetic.cabin import Cabin, is_drawn, write_cabin
from dgaze_st.evaluation.report import report
from dgaze_st.training.recipes import ST_GP, ST_GP_NS, ST_GP_PLUS, WS_GP, choose_recipe
from dgaze_st.vision.landmark_model import download_landmark_model, find_landmark_model
from dgaze_st.workflows.train import train

SYNTHETIC_FOLDER = Path("runs/synthetic")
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
        models=(find_landmark_model() or download_landmark_model()) if landmarks else None,
    )


def dataset_or_synthetic(folder: PathLike | None, landmarks: bool = False) -> Dataset:
    if folder is not None:
        return Dataset.open(folder)
    say(f"No data set was named, so the synthetic cabin in {SYNTHETIC_FOLDER} is used.")
    return synthetic_dataset(landmarks=landmarks)


def demo(out: PathLike, iterations: int | None = None, epochs: int | None = None) -> None:
    out = Path(out)
    with claim_folder(out, _MARKER):
        write_text(out / _MARKER, f"This folder was {SIGNATURE}.\n{_NOTICE}\n")
        say(_NOTICE)
        dataset = synthetic_dataset(out)
        recipes = [
            choose_recipe(each.name, "demo", iterations=iterations, epochs=epochs)
            for each in (ST_GP, ST_GP_NS, WS_GP, ST_GP_PLUS)
        ]
        report([train(recipe, dataset, out / recipe.name).folder for recipe in recipes], out / "report")
        say(_NOTICE)
