"""What a recipe can say."""

import math
from dataclasses import dataclass

from dgaze_st.core.choices import Forward, Precision
from dgaze_st.labels.training_table import Rows

SET_3_TRUTH = Rows(("set3",), "truth")
AUXILIARY_TASKS = ("pseudo_gaze", "head_pose", "eye_side")


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int = 50
    steps_per_epoch: int | None = None
    """None is one pass over the rows, but no fewer than `fewest_steps`."""
    fewest_steps: int = 1
    batch_size: int = 32
    optimizer: str = "adam"
    learning_rate: float = 0.001
    parts: tuple[str, ...] = ()
    """What an ablation may leave out."""
    without: tuple[str, ...] = ()

    def steps(self, rows: float) -> int:
        """The batches in one epoch over a table of this many rows."""
        return self.steps_per_epoch or max(self.fewest_steps, math.ceil(rows / self.batch_size))

    def has(self, part: str) -> bool:
        return part in self.parts and part not in self.without


@dataclass(frozen=True, kw_only=True)
class Pretraining(Schedule):
    """MTGLS's pre-training. The defaults are the paper's, where it gives them."""

    depth: int = 50
    stages: int = 4
    patch_px: tuple[int, int] = (64, 96)
    epochs: int = 500
    optimizer: str = "sgd"
    learning_rate: float = 0.01
    label_step: float = 0.005
    """The step size of the learnable labels."""
    parts: tuple[str, ...] = (*AUXILIARY_TASKS, "nll", "refinement", "imagenet")
    without: tuple[str, ...] = ("refinement", "imagenet")
    """These two are not the paper's. The second is for ResNet-18."""


@dataclass(frozen=True)
class Recipe(Schedule):
    name: str
    title: str
    network: str = "thesis_cnn"
    inputs: tuple[str, ...] = ("face",)
    """What the network cannot do without, by the names in `training.inputs`."""
    first: tuple[Rows, ...] = (SET_3_TRUTH,)
    """What iteration 1 trains on."""
    later: tuple[Rows, ...] = ()
    """What each later iteration trains on. With none, the method has a single iteration."""
    iterations: int = 10
    image_px: int = 300
    keep_aspect: bool = False
    """Give the image the shape of the data's crops, and the area of a square of `image_px`."""
    labeled_weight: float = 1.0
    unlabeled_weight: float = 1.0
    forward: Forward = Forward.CUSTOMIZED
    validation_share: float = 0.0
    """Of Set 3's labels, held out to stop by."""
    calibration_frames: int = 0
    """Also score the model once it is fitted to each driver on this many frames, which are then not scored."""
    pretraining: Pretraining | None = None
    precision: Precision = Precision.FLOAT32
    preset: str = "thesis"
