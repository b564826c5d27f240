"""python experiments/epoch_study.py DATASET --out runs/epoch-study"""

from pathlib import Path
from typing import Annotated

from typer import Option

from dgaze_st.cli import options
from dgaze_st.cli.running import run_script
from dgaze_st.cli.scripts import script_inputs
from dgaze_st.evaluation.report import report
from dgaze_st.training.recipes import choose_recipe
from dgaze_st.workflows.train import train

THESIS_EPOCHS = [25, 50, 75]


def main(
    dataset: options.OptionalDataset = None,
    out: options.Out = Path("runs/epoch-study"),
    preset: options.Preset = None,
    epochs: Annotated[list[int], Option(min=1, help="Give it once for each length.")] = THESIS_EPOCHS,
    iteration: options.Iteration = None,
    iterations: options.Iterations = None,
    steps: options.Steps = None,
    seed: options.Seed = 0,
    keep_models: options.KeepModels = None,
) -> None:
    """ST-GP at 25, 50 and 75 epochs an iteration (sections 4.1.4 and 5.2.2), and the figures that compare them."""
    dataset, preset = script_inputs(dataset, preset)
    runs = [out / f"st-gp-{length}" for length in epochs]
    for length, run in zip(epochs, runs, strict=True):
        recipe = choose_recipe("st-gp", preset, epochs=length, iterations=iterations, steps_per_epoch=steps)
        train(recipe, dataset, run, seed=seed, iteration=iteration, keep_models=keep_models)
    report(runs, out / "report")


if __name__ == "__main__":
    run_script(main)
