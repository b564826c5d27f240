"""What the scripts in `experiments/` share."""

from pathlib import Path

from dgaze_st.cli import options
from dgaze_st.cli.experiment_commands import train
from dgaze_st.cli.running import run_script
from dgaze_st.core.choices import Forward


def script_inputs(dataset: Path | None, preset: str | None, landmarks: bool = False) -> tuple[Path, str | None]:
    """With no data set named, a script runs on the synthetic cabin at the demo's sizes."""
    from dgaze_st.workflows.demo import dataset_or_synthetic

    return (dataset, preset) if dataset else (dataset_or_synthetic(None, landmarks).folder, preset or "demo")


def run_method(recipe: str, description: str | None) -> None:
    """`dgaze-st train` for one recipe, followed by its plots."""

    def script(
        dataset: options.OptionalDataset = None,
        out: options.OptionalOut = None,
        preset: options.Preset = None,
        iteration: options.Iteration = None,
        iterations: options.Iterations = None,
        epochs: options.Epochs = None,
        steps: options.Steps = None,
        seed: options.Seed = 0,
        forward: options.ForwardAngle = Forward.CUSTOMIZED,
        keep_models: options.KeepModels = None,
        without: options.Without = None,
        weights: options.Weights = None,
    ) -> None:
        from dgaze_st.evaluation.report import report

        dataset, preset = script_inputs(dataset, preset)
        out = out or Path("runs") / recipe
        train(
            recipe,
            dataset,
            out,
            preset,
            iteration,
            iterations,
            epochs,
            steps,
            seed,
            forward,
            keep_models,
            without,
            weights=weights,
        )
        report([out], out / "report")

    script.__doc__ = description
    run_script(script)
