"""What a recipe can say, and how a preset and a user's options change it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import pandas as pd

from dgaze_st.core.choices import Forward, Precision
from dgaze_st.core.errors import UserError, check_choice, check_count, check_fov, check_number

if TYPE_CHECKING:
    import keras

    from dgaze_st.training.iteration import Iteration

Labeller = Literal["truth", "pog", "model"]
# Evaluated lazily, so that `inspect.signature(Recipe)` needs neither import.
type Learner = Callable[[Iteration], keras.Model]
type OfIteration[T] = Callable[[Iteration], T]
_OPTIMIZERS = ("adam", "adamw", "sgd")
_FIELD_OF_OPTION = {"steps": "steps_per_epoch", "fov": "fov_deg"}


@dataclass(frozen=True)
class Rows:
    """Some sets, who labels them, and the share that is drawn afresh for each iteration."""

    splits: tuple[str, ...]
    labeller: Labeller
    share: float = 1.0


SET_3_TRUTH = Rows(("set3",), "truth")


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long, and how, one network is fitted."""

    epochs: int = 50
    steps_per_epoch: int | None = None
    """None is one pass over the rows, but no fewer than `fewest_steps`."""
    fewest_steps: int = 1
    batch_size: int = 32
    optimizer: str = "adam"
    learning_rate: float = 0.001
    ablations: tuple[str, ...] = field(default=(), repr=False)
    """The parts that `without` may name."""
    without: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_count("--epochs", self.epochs)
        check_count("--steps", 1 if self.steps_per_epoch is None else self.steps_per_epoch)
        check_count("--batch-size", self.batch_size)
        check_number("learning_rate", self.learning_rate, 0, 10)
        refuse_unknown("The optimizer", [self.optimizer], _OPTIMIZERS, "any recipe")

    def steps(self, rows: float) -> int:
        """The batches in one epoch over a table of this many rows."""
        return self.steps_per_epoch or max(self.fewest_steps, math.ceil(rows / self.batch_size))

    def has(self, part: str) -> bool:
        return part in self.ablations and part not in self.without

    def changed(self, owner: str, without: Sequence[str] | str | None = None, **changes: Any) -> Self:
        """A copy with the changes that are not None. `without` adds to what is left out already."""
        parts = [without] if isinstance(without, str) else list(without or ())
        refuse_unknown("--without", parts, self.ablations, owner)
        given = {_FIELD_OF_OPTION.get(name, name): value for name, value in changes.items() if value is not None}
        refuse_unknown("The setting", list(given), list(self.settings()), owner)
        given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
        return replace(self, without=tuple(sorted({*self.without, *parts})), **given)

    def settings(self) -> dict[str, Any]:
        """What is recorded with a result: all but the method's code and its lists of choices."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return {name: value.settings() if isinstance(value, Schedule) else value for name, value in values.items()}


def _labels_of_later(iteration: Iteration) -> pd.DataFrame:
    """What the recipe's next iteration trains on, beside the truth. With no next one, the model's Sets 1 and 2."""
    parts = iteration.recipe.later or [Rows(("set1", "set2"), "model")]
    return pd.concat(iteration.labels_of(part) for part in parts if part.labeller != "truth")


@dataclass(frozen=True)
class Recipe(Schedule):
    """A method: its settings, and the function that trains its network."""

    name: str
    title: str
    learn: Learner = field(repr=False)
    """Builds one iteration's table and network, and fits it. The network answers (x, y) in pixels."""
    presets: Mapping[str, Mapping[str, Any]] = field(repr=False, hash=False)
    """Sizes, by the name that `--preset` takes."""
    preset: str = "thesis"
    pseudo_label: OfIteration[pd.DataFrame] = field(default=_labels_of_later, repr=False)
    """Gives the rows of `pseudo_labels.csv`, once the network's predictions are saved."""
    check: OfIteration[object] = field(default=lambda _: None, repr=False)
    """Refuses data that the method cannot use, before anything is written."""
    inputs: tuple[str, ...] = ("face",)
    """What the network cannot do without, by the names in `training.inputs`."""
    input_choices: tuple[str, ...] = field(default=(), repr=False)
    later_ablations: tuple[str, ...] = field(default=(), repr=False)
    """The parts that do nothing before iteration 2."""
    other_targets: tuple[str, ...] = field(default=(), repr=False)
    """The labels beside the point that it learns, where Set 3 has them."""
    takes_init: bool = field(default=False, repr=False)
    """It can start from an earlier run of its own."""
    settles_trial_runs: bool = field(default=False, repr=False)
    """After a fit of only a few steps, the batch norms' statistics are measured again."""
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
    fov_deg: float | None = None
    """The road camera's. Where it is not given, PoG assumes a usual one."""
    literal: bool = False
    """This and `forward` are the PoG algorithm's."""
    validation_share: float = 0.0
    """Of Set 3's labels, held out to stop by."""
    calibration_frames: int = 0
    """Also score the model once it is fitted to each driver on this many frames, which are then not scored."""
    pretraining: Schedule | None = None
    """A stage before iteration 1."""
    precision: Precision = Precision.FLOAT32
    reestimate_batch_norms: bool | None = None
    """After fitting, measure the batch norms' statistics again with dropout off. None, as in older runs, is off."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("--iterations", self.iterations)
        check_count("--image-px", self.image_px, low=8)
        check_fov(self.fov_deg)
        check_choice("--forward", self.forward, Forward)
        check_choice("--precision", self.precision, Precision)
        for name in ("labeled_weight", "unlabeled_weight"):
            check_number(name, getattr(self, name), 0, 1000)

    def at(self, preset: str | None = None, pretraining_epochs: int | None = None, **changes: Any) -> Recipe:
        """The recipe at a preset's sizes, and with other values for any of its settings.

        Epochs, steps and ablations hold for its pre-training too, unless `pretraining_epochs` is given.
        """
        preset = preset or self.preset
        refuse_unknown("--preset", [preset], list(self.presets), self.name)
        refuse_unknown("--inputs", changes.get("inputs") or (), self.input_choices, self.name)
        recipe = replace(self, preset=preset, **self.presets[preset]).changed(self.name, **changes)
        if (stage := recipe.pretraining) and not changes.get("pretraining"):
            sizes = {name: changes.get(name) for name in ("steps", "steps_per_epoch")}
            without = [part for part in recipe.without if part in stage.ablations]
            epochs = pretraining_epochs or changes.get("epochs")
            recipe = replace(recipe, pretraining=stage.changed(self.name, without, epochs=epochs, **sizes))
        return recipe if recipe.later else replace(recipe, iterations=1)

    def starts_like(self, other: Recipe) -> bool:
        """Both self-train, and differ only from iteration 2 on."""
        if not (self.later and other.later) or (set(self.without) ^ set(other.without)) - set(self.later_ablations):
            return False
        free = {name: getattr(other, name) for name in ("name", "title", "later", "iterations", "without")}
        return replace(self, **free) == other

    def settings(self) -> dict[str, Any]:
        return super().settings() | {name: list(map(asdict, getattr(self, name))) for name in ("first", "later")}


def refuse_unknown(option: str, chosen: Sequence[str], known: Sequence[str], owner: str) -> None:
    if unknown := set(chosen) - set(known):
        raise UserError(f"{option} {min(unknown)} does not apply to {owner}. Choices: {', '.join(known) or 'none'}.")
