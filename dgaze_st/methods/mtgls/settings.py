"""The settings of MTGLS's pre-training, and its presets."""

from dataclasses import dataclass, field
from typing import Any

from dgaze_st.core.errors import UserError
from dgaze_st.training.recipe import Schedule, refuse_unknown

AUXILIARY_TASKS = ("pseudo_gaze", "head_pose", "eye_side")


@dataclass(frozen=True, kw_only=True)
class Pretraining(Schedule):
    """The defaults are the paper's, where it gives them."""

    depth: int = 50
    stages: int = 4
    patch_px: tuple[int, int] = (64, 96)
    epochs: int = 500
    optimizer: str = "sgd"
    learning_rate: float = 0.01
    label_step: float = 0.005
    """The step size of the learnable labels."""
    ablations: tuple[str, ...] = field(default=(*AUXILIARY_TASKS, "nll", "refinement", "imagenet"), repr=False)
    without: tuple[str, ...] = ("imagenet", "refinement")
    """These two are not the paper's. The first is for ResNet-18."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not any(map(self.has, AUXILIARY_TASKS)):
            raise UserError(f"Pre-training needs at least one of {', '.join(AUXILIARY_TASKS)}.")


# The paper's SGD, from random weights, needs its 100,000 steps. The small presets have a few thousand.
_SMALL: dict[str, Any] = {"depth": 18, "stages": 2, "patch_px": (32, 48), "optimizer": "adamw"}
PRETRAININGS = {
    "paper": Pretraining(),
    "quick": Pretraining(**_SMALL, epochs=10, steps_per_epoch=300, batch_size=64, without=()),
    "demo": Pretraining(**_SMALL, epochs=3, steps_per_epoch=200, learning_rate=0.004, without=("imagenet",)),
}


def choose_pretraining(preset: str | None = None, **settings: Any) -> Pretraining:
    """As `choose_recipe`, with the fields of `Pretraining`."""
    refuse_unknown("--preset", [preset or "paper"], list(PRETRAININGS), "pre-training")
    return PRETRAININGS[preset or "paper"].changed("pre-training", **settings)
