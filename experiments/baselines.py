"""python experiments/baselines.py DATASET --out runs/baselines"""

from pathlib import Path
from typing import Annotated

from typer import Option

from dgaze_st.cli import options, training_options
from dgaze_st.cli.running import run_script
from dgaze_st.cli.scripts import script_inputs
from dgaze_st.methods.baselines.recipes import baselines
from dgaze_st.workflows.train import run_study


def main(
    dataset: training_options.OptionalDataset = None,
    out: options.Out = Path("runs/baselines"),
    preset: training_options.Preset = None,
    ablation: Annotated[bool, Option("--ablation", help="Also train I-DGAZE on other sets of inputs.")] = False,
    epochs: training_options.Epochs = None,
    steps: training_options.Steps = None,
    seed: options.Seed = 0,
) -> None:
    """TurkerGaze, MPIIGaze, iTracker and I-DGAZE on Set 3's labels, and Table 5.3."""
    dataset, preset = script_inputs(dataset, preset, landmarks=True)
    run_study(baselines(preset, ablation, epochs=epochs, steps_per_epoch=steps), dataset, out, seed=seed)


if __name__ == "__main__":
    run_script(main)
