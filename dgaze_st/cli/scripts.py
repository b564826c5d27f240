"""What the scripts in `experiments/` share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dgaze_st.cli import options, training_options
from dgaze_st.cli.running import run_script
from dgaze_st.core.choices import Forward, Precision

if TYPE_CHECKING:
    from dgaze_st.training.iteration import Iteration


def script_inputs(dataset: Path | None, preset: str | None, landmarks: bool = False) -> tuple[Path, str | None]:
    """With no data set named, a script runs on the synthetic cabin at the demo's sizes."""
    from dgaze_st.workflows.synthetic import dataset_or_synthetic

    return (dataset, preset) if dataset else (dataset_or_synthetic(None, landmarks).folder, preset or "demo")


def run_method(recipe: str, algorithm: Callable[[Iterable[Iteration]], None], description: str | None = None) -> None:
    """Read the command line, hand the algorithm the iterations that are still to do, and then report on the run."""

    def script(
        dataset: training_options.OptionalDataset = None,
        out: options.Out = Path("runs") / recipe,
        preset: training_options.Preset = None,
        iteration: training_options.Iteration = None,
        iterations: training_options.Iterations = None,
        epochs: training_options.Epochs = None,
        steps: training_options.Steps = None,
        image_px: training_options.ImagePx = None,
        batch_size: training_options.BatchSize = None,
        seed: options.Seed = 0,
        forward: training_options.ForwardAngle = Forward.CUSTOMIZED,
        fov: options.FieldOfView = None,
        literal: training_options.Literal = False,
        keep_models: training_options.KeepModels = None,
        without: training_options.Without = None,
        weights: options.Weights = None,
        init: training_options.Init = None,
        precision: training_options.Arithmetic = Precision.FLOAT32,
    ) -> None:
        given: dict[str, Any] = {name: value for name, value in locals().items() if name != "algorithm"}
        from dgaze_st.evaluation.report import report
        from dgaze_st.workflows import train

        given["recipe"], (given["dataset"], given["preset"]) = recipe, script_inputs(dataset, preset)
        algorithm(train.iterations(**given))
        report([out], out / "report")

    script.__doc__ = description
    run_script(script)
