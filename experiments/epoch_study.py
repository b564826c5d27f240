"""python experiments/epoch_study.py DATASET --out runs/epoch-study"""

from pathlib import Path
from typing import Annotated

from typer import Option

from dgaze_st.cli import options, training_options
from dgaze_st.cli.running import run_script
from dgaze_st.cli.scripts import script_inputs
from dgaze_st.methods.thesis.recipes import epoch_study
from dgaze_st.workflows.train import run_study

THESIS_EPOCHS = [25, 50, 75]


def main(
    dataset: training_options.OptionalDataset = None,
    out: options.Out = Path("runs/epoch-study"),
    preset: training_options.Preset = None,
    epochs: Annotated[list[int], Option(help="Give it once for each length.")] = THESIS_EPOCHS,
    iteration: training_options.Iteration = None,
    iterations: training_options.Iterations = None,
    steps: training_options.Steps = None,
    seed: options.Seed = 0,
    keep_models: training_options.KeepModels = None,
) -> None:
    """ST-GP at 25, 50 and 75 epochs an iteration (sections 4.1.4 and 5.2.2), and the figures that compare them."""
    dataset, preset = script_inputs(dataset, preset)
    recipes = epoch_study(preset, epochs, iterations=iterations, steps_per_epoch=steps)
    run_study(recipes, dataset, out, seed=seed, iteration=iteration, keep_models=keep_models)


if __name__ == "__main__":
    run_script(main)
