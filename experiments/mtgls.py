"""python experiments/mtgls.py DATASET --out runs/mtgls --preset quick"""

from pathlib import Path
from typing import Annotated

from typer import Option

from dgaze_st.cli import options, training_options
from dgaze_st.cli.running import run_script
from dgaze_st.cli.scripts import script_inputs
from dgaze_st.core.datasets import Dataset
from dgaze_st.methods.mtgls.study import Study
from dgaze_st.workflows.mtgls import run_mtgls
from dgaze_st.workflows.train import train


def main(
    dataset: training_options.OptionalDataset = None,
    out: options.Out = Path("runs/mtgls"),
    preset: training_options.Preset = None,
    folds: Annotated[int, Option(min=1, help="Cross-validate over this many folds of the people in Sets 1 to 3.")] = 1,
    all_labels: Annotated[
        bool, Option("--all-labels", help="Use Sets 1 and 2's labels too, as the paper does.")
    ] = False,
    comparison: Annotated[bool, Option(help="The three recipes, with Figures 3 and 4.")] = True,
    ablation: Annotated[bool, Option(help="Table 4, which pre-trains eight more encoders.")] = True,
    epochs: training_options.Epochs = None,
    steps: training_options.Steps = None,
    pretraining_epochs: training_options.PretrainingEpochs = None,
    seed: options.Seed = 0,
) -> None:
    """MTGLS (Ghosh et al., 2022): probe, fine-tuning and k-NN, calibration, the features' map, and the ablation."""
    dataset, preset = script_inputs(dataset, preset, landmarks=True)
    pretraining = {"epochs": pretraining_epochs or epochs, "steps_per_epoch": steps}
    sizes = {"epochs": epochs, "steps_per_epoch": steps}
    run_mtgls(
        Study(Dataset.open(dataset), out, train, preset, seed, folds, all_labels, pretraining, sizes),
        comparison,
        ablation,
    )


if __name__ == "__main__":
    run_script(main)
