"""python experiments/thesis.py DATASET --out runs/thesis"""

from pathlib import Path

from dgaze_st.cli import options, training_options
from dgaze_st.cli.running import run_script
from dgaze_st.cli.scripts import script_inputs
from dgaze_st.methods.baselines.recipes import baselines
from dgaze_st.methods.thesis.recipes import whole_thesis
from dgaze_st.workflows.pog import run_pog
from dgaze_st.workflows.train import run_study


def main(
    dataset: training_options.OptionalDataset = None,
    out: options.Out = Path("runs/thesis"),
    preset: training_options.Preset = None,
    iterations: training_options.Iterations = None,
    epochs: training_options.Epochs = None,
    steps: training_options.Steps = None,
    seed: options.Seed = 0,
    keep_models: training_options.KeepModels = None,
    objects: options.Objects = None,
) -> None:
    """The whole thesis: PoG, the baselines, every method, table and figure. Run again, it goes on where it stopped."""
    dataset, preset = script_inputs(dataset, preset, landmarks=True)
    recipes = baselines(preset, epochs=epochs, steps=steps) | whole_thesis(
        preset, epochs, iterations=iterations, steps=steps
    )
    run_pog(dataset, out / "pog", objects=objects)
    run_study(recipes, dataset, out, seed=seed, keep_models=keep_models)


if __name__ == "__main__":
    run_script(main)
