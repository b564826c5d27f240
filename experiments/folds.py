"""Cross-validate a recipe by person, so that every labelled person is unseen once.

\b
    python experiments/folds.py DATASET --out runs/folds
    python experiments/folds.py DATASET --out runs/folds-cnn --recipe st-gp --preset quick --iterations 1
    python experiments/folds.py DATASET --out runs/folds-four --labelled-people 4 --only 1 --only 2
"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from dgaze_st.cli import options, training_options
from dgaze_st.cli.running import run_script
from dgaze_st.cli.scripts import script_inputs
from dgaze_st.core.choices import Precision
from dgaze_st.evaluation.tables import markdown
from dgaze_st.workflows.folds import cross_validate


def main(
    dataset: training_options.OptionalDataset = None,
    out: options.Out = Path("runs/folds"),
    recipe: Annotated[str, Option(help="Any recipe of 'dgaze-st train'.")] = "st-gp-plus",
    folds: Annotated[int, Option(help="How many folds. The data set's unseen people are the last.")] = 5,
    only: Annotated[list[int] | None, Option(help="Run only this fold. Give it once for each.")] = None,
    labelled_people: Annotated[int | None, Option(help="Use all labels of so many people, and no others.")] = None,
    all_labels: Annotated[bool, Option("--all-labels", help="Use the labels of Sets 1 and 2 too.")] = False,
    preset: training_options.Preset = None,
    iterations: training_options.Iterations = None,
    epochs: training_options.Epochs = None,
    steps: training_options.Steps = None,
    image_px: training_options.ImagePx = None,
    without: training_options.Without = None,
    fov: options.FieldOfView = None,
    precision: training_options.Arithmetic = Precision.FLOAT32,
    seed: options.Seed = 0,
) -> None:
    given: dict[str, Any] = dict(locals()) | {"only": only or ()}
    given["dataset"], given["preset"] = script_inputs(dataset, preset)
    given["labelled_people"] = "all" if given.pop("all_labels") else labelled_people
    print(markdown(cross_validate(**given)))


if __name__ == "__main__":
    main.__doc__ = __doc__
    run_script(main)
