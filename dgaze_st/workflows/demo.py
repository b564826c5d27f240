"""The whole thesis in a few minutes, on the synthetic cabin."""

from pathlib import Path

from dgaze_st.core.console import say
from dgaze_st.core.datasets import MANIFEST, Dataset
from dgaze_st.core.files import PathLike, claim_folder, write_text
from dgaze_st.dataset.prepare import prepare
from dgaze_st.dataset.synthetic.cabin import Cabin, write_cabin
from dgaze_st.evaluation.report import report
from dgaze_st.training.recipes import ST_GP, ST_GP_NS, WS_GP, choose_recipe
from dgaze_st.workflows.train import train

SYNTHETIC_FOLDER = Path("runs/synthetic")
_MARKER = "SYNTHETIC.txt"
_NOTICE = "The data here is SYNTHETIC: drawn drivers. It shows how the methods work, not how well they do on DGAZE."


def synthetic_dataset(folder: PathLike = SYNTHETIC_FOLDER, cabin: Cabin | None = None) -> Dataset:
    """Draw and prepare the synthetic cabin, or open it if `folder` has it already. It needs no model file."""
    folder = Path(folder)
    if cabin is None and (folder / "dataset" / MANIFEST).exists():
        return Dataset.open(folder / "dataset")
    return prepare(write_cabin(folder / "cabin", cabin or Cabin()), folder / "dataset", landmarks=False)


def dataset_or_synthetic(folder: PathLike | None) -> Dataset:
    if folder is not None:
        return Dataset.open(folder)
    say(f"No data set was named, so the synthetic cabin in {SYNTHETIC_FOLDER} is used.")
    return synthetic_dataset()


def demo(out: PathLike, iterations: int | None = None, epochs: int | None = None) -> None:
    out = Path(out)
    with claim_folder(out, _MARKER):
        write_text(out / _MARKER, _NOTICE + "\n")
        say(_NOTICE)
        dataset = synthetic_dataset(out)
        recipes = [
            choose_recipe(each.name, "demo", iterations=iterations, epochs=epochs) for each in (ST_GP, ST_GP_NS, WS_GP)
        ]
        report([train(recipe, dataset, out / recipe.name).folder for recipe in recipes], out / "report")
        say(_NOTICE)
