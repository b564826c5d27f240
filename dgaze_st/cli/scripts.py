"""What the scripts in `experiments/` share."""

import inspect
from pathlib import Path
from typing import Any

from dgaze_st.cli import training_options
from dgaze_st.cli.experiment_commands import train
from dgaze_st.cli.running import run_script


def script_inputs(dataset: Path | None, preset: str | None, landmarks: bool = False) -> tuple[Path, str | None]:
    """With no data set named, a script runs on the synthetic cabin at the demo's sizes."""
    from dgaze_st.workflows.demo import dataset_or_synthetic

    return (dataset, preset) if dataset else (dataset_or_synthetic(None, landmarks).folder, preset or "demo")


def run_method(recipe: str, description: str | None) -> None:
    """`dgaze-st train` for one recipe, with all its options, followed by its plots."""

    def script(
        dataset: training_options.OptionalDataset = None, out: training_options.OptionalOut = None, **others: Any
    ) -> None:
        from dgaze_st.evaluation.report import report

        dataset, others["preset"] = script_inputs(dataset, others["preset"])
        out = out or Path("runs") / recipe
        train(recipe, dataset, out, **others)
        report([out], out / "report")

    own, trains = (list(inspect.signature(each).parameters.values()) for each in (script, train))
    vars(script)["__signature__"] = inspect.Signature(own[:2] + trains[3:])
    script.__annotations__ = train.__annotations__ | script.__annotations__
    script.__doc__ = description
    run_script(script)
