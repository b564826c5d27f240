"""python experiments/pog.py DATASET --out runs/pog"""

from pathlib import Path

from dgaze_st.cli import options, training_options
from dgaze_st.cli.running import run_script
from dgaze_st.core.choices import Forward
from dgaze_st.workflows.pog import run_pog
from dgaze_st.workflows.synthetic import dataset_or_synthetic


def main(
    dataset: training_options.OptionalDataset = None,
    out: options.Out = Path("runs/pog"),
    forward: training_options.ForwardAngle = Forward.CUSTOMIZED,
    fov: options.FieldOfView = None,
    literal: training_options.Literal = False,
    objects: options.Objects = None,
) -> None:
    """Label a data set with the PoG algorithm (section 3.2), and report PoG's own error."""
    run_pog(dataset_or_synthetic(dataset), out, forward, fov, literal, objects)


if __name__ == "__main__":
    run_script(main)
