"""Telling the user early what a run will cost, and showing how far it is."""

import math
import shutil
import statistics
import time
from pathlib import Path
from typing import Any

import keras

from dgaze_st.core.console import duration_text, progress, say
from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import memory_limit_bytes
from dgaze_st.training.hardware import gpu_names

_BYTES_PER_PARAMETER = 4
_CHECKPOINT_MODELS = 6
"""Weights and Adam's two moments, twice over while a new checkpoint replaces the old."""
_TRAINING_COPIES = 6
"""Weights, gradients, Adam's two moments, and two more while they are updated or saved."""
_MANY_BYTES = 1e9
_WARM_UP_STEPS = 1
_TIMED_S = 3.0
_LINE_INTERVAL_S = 60.0


def check_resources(
    folder: Path, model: keras.Model, batch_size: int, iterations: int, keep_models: int | None
) -> None:
    """Say how much disk the run needs, and refuse one that the machine's memory cannot hold."""
    parameters = model.count_params()
    _refuse_too_large(model, batch_size)
    model_bytes = parameters * _BYTES_PER_PARAMETER
    kept = min(iterations, keep_models or iterations)
    needed, free = model_bytes * (kept + _CHECKPOINT_MODELS), shutil.disk_usage(folder).free
    say(f"  Disk: up to {needed / 1e9:.2f} GB, of {free / 1e9:.1f} GB free, for {parameters:,} parameters.")
    if kept > 1 and (model_bytes * kept > _MANY_BYTES or needed > free):
        say(f"  --keep-models 1 keeps only the latest model, and saves {model_bytes * (kept - 1) / 1e9:.1f} GB.")


def _refuse_too_large(model: keras.Model, batch_size: int) -> None:
    """A little under what was measured, so that nothing that could run is refused. A GPU holds the activations."""
    batch_bytes = 0 if gpu_names() else batch_size * _activations(model) * (2 if "16" in model.compute_dtype else 4)
    needed, limit = _TRAINING_COPIES * _BYTES_PER_PARAMETER * model.count_params() + batch_bytes, memory_limit_bytes()
    if needed > limit:
        raise UserError(
            f"Training this network needs over {needed / 1e9:.1f} GB of memory, and {limit / 1e9:.1f} GB can be had "
            "here. Use --preset quick, or a larger machine."
        )


def _activations(layer: keras.Layer) -> int:
    if isinstance(layer, keras.Model):
        return sum(map(_activations, layer.layers))
    return sum(math.prod(tensor.shape[1:]) for tensor in keras.tree.flatten(layer.output))


class Progress(keras.callbacks.Callback):
    """A bar for one iteration; after a few seconds of steps, the time that the whole run will take."""

    def __init__(self, description: str, epochs: int, steps: int, later_steps: float | None) -> None:
        """`later_steps` is the work that follows this fit, in training steps; None makes no forecast."""
        super().__init__()
        self.bar = progress(description, epochs * steps, "step")
        self._epochs, self._steps, self._later_steps = epochs, steps, later_steps
        self._step_times_s: list[float] = []
        self._said_s = time.perf_counter()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._done = self.bar.n = epoch * self._steps

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._began_s = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.bar.update()
        self._done += 1
        if self._later_steps is not None:
            self._step_times_s.append(time.perf_counter() - self._began_s)
            timed = self._step_times_s[_WARM_UP_STEPS:]
            if sum(timed) >= _TIMED_S:
                steps_left = self._epochs * self._steps - self._done + self._later_steps
                say(f"  Time: about {duration_text(steps_left * statistics.median(timed))} on this machine.")
                self._later_steps = None

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.bar.set_postfix(loss=f"{logs['loss']:.4g}")
        if self.bar.disable and time.perf_counter() - self._said_s > _LINE_INTERVAL_S:  # A log file has no bar.
            self._said_s = time.perf_counter()
            say(f"  epoch {epoch + 1} of {self._epochs}: loss {logs['loss']:.4g}")
