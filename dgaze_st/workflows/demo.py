"""The demo: self-training on drawn drivers, and a drawn trip through `apply`, in a few minutes and with no download."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from dgaze_st.core.choices import SplitBy
from dgaze_st.core.console import duration_text, say
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError, check_seed
from dgaze_st.core.files import SIGNATURE, PathLike, write_text
from dgaze_st.core.folders import claim_folder
from dgaze_st.core.runs import Run
from dgaze_st.core.workers import Workers
from dgaze_st.dataset.prepare import prepare
from dgaze_st.dataset.synthetic.cabin import DRIVERS, Cabin, write_cabin
from dgaze_st.dataset.synthetic.trip import write_trip

DRIVER_COUNT, UNSEEN_COUNT, CLIP_FRAMES, TRIP_S = 20, 5, 15, 31
PLUS, CONTROL = "st-gp-plus", "st-gp-plus-labels-only"
_JOBS = {("st-gp", "st-gp-ns"): 100, (PLUS, CONTROL): 105, ("ws-gp",): 35}
"""The runs that one process trains together, and roughly their seconds."""
_PLUS_ITERATIONS = 3
_SWAY = 0.4
"""Without landmarks there is no head pose, and the head's chance movements would hide what is learned."""
_WORKER_BYTES = 2e9
_MARKER = "SYNTHETIC.txt"
_NOTICE = "The data here is SYNTHETIC: drawn drivers. It shows how the methods work, not how well they do on DGAZE."


def demo(
    out: PathLike, iterations: int | None = None, epochs: int | None = None, seed: int = 0, workers: int | None = None
) -> None:
    """The seed draws the drivers, chooses those that have labels, and starts the networks."""
    out, seed, pool, began_s = Path(out), check_seed(seed), Workers(workers), time.monotonic()
    with claim_folder(out, _MARKER):
        write_text(out / _MARKER, f"This folder was {SIGNATURE}.\n{_NOTICE}\n")
        say(f"The demo takes three to seven minutes on two cores, and downloads nothing.\n{_NOTICE}\n")
        say(f"1/3 Drawing {DRIVER_COUNT} drivers, and finding their faces.")
        with _logged(out, "prepare"):
            dataset = few_labels_dataset(out, seed)
        say(f"    A first picture: {dataset.folder / 'contact_sheet.png'}")

        say("2/3 Training on the labels of a few drivers. Each iteration's error on the unseen drivers, in pixels:")
        for name in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
            os.environ.setdefault(name, "1")  # Networks this small gain more from a process on each core.
        work = partial(_run_job, out.absolute(), seed, {"iterations": iterations, "epochs": epochs})
        for _, error in pool.run(work, list(_JOBS), list(_JOBS.values()), _WORKER_BYTES):
            if isinstance(error, UserError):
                raise error

        say("3/3 Drawing the figures.")
        from dgaze_st.workflows.demo_page import write_demo_page

        with _logged(out, "report"):
            page, findings = write_demo_page(out, dataset, Run(out / PLUS), Run(out / CONTROL))
    say("\n".join(["", *findings, _NOTICE, f"\nDone in {duration_text(time.monotonic() - began_s)}. Open {page}"]))


def few_labels_dataset(out: Path, seed: int) -> Dataset:
    """Split by driver, so that Set 3 has the labels of a few people, and Sets 1 and 2 the frames of others."""
    source = write_cabin(
        out / "cabin", Cabin(DRIVER_COUNT, frames=CLIP_FRAMES, seed=seed, sway=_SWAY, varied_eyes=True)
    )
    unseen = DRIVERS[:DRIVER_COUNT][-UNSEEN_COUNT:]
    return prepare(source, out / "dataset", unseen=unseen, split_by=SplitBy.DRIVER, seed=seed, landmarks=False)


def _run_job(out: Path, seed: int, sizes: dict[str, Any], names: tuple[str, ...]) -> None:
    from dgaze_st.methods import choose_recipe  # Late: the first picture need not wait for Keras.
    from dgaze_st.workflows.train import train_each

    if PLUS in names:  # A third round lowers the error on drawn drivers, and the demo has time for it.
        sizes = sizes | {"iterations": sizes["iterations"] or _PLUS_ITERATIONS}
    control = choose_recipe(PLUS, "demo", without=["unlabelled"], **sizes)
    recipes = {name: control if name == CONTROL else choose_recipe(name, "demo", **sizes) for name in names}
    with _logged(out, names[0]):
        runs = train_each(recipes, out / "dataset", out, seed=seed)
    for name, run in zip(names, runs, strict=True):
        errors_px = run.scores().query("split == 'unseen'")["mae_px"]
        say(f"    {name}: {', '.join(f'{each:.0f}' for each in errors_px)}")
    if PLUS in names:
        with _logged(out, "apply"):
            _draw_and_code_trip(out, seed)
        say(f"    A new driver's trip is coded with the model of {PLUS}.")


def _draw_and_code_trip(out: Path, seed: int) -> None:
    """The landmark models would be a download, so the trip brings simulated angles, as the data set does."""
    from dgaze_st.workflows.apply import apply

    drawn = out / "recording"
    if not (drawn / "zones.csv").exists():
        write_trip(drawn, TRIP_S, seed + 100)
    files: dict[str, Any] = {"road": drawn / "road.mp4", "angles_file": drawn / "angles.csv", "model": out / PLUS}
    apply(drawn / "driver.mp4", out / "trip", **files, landmarks=False, overlay=True, workers=1)


@contextmanager
def _logged(out: Path, step: str) -> Iterator[None]:
    """The commands' usual messages go to a file, since several steps run at once."""
    (out / "logs").mkdir(exist_ok=True)
    with (out / "logs" / f"{step}.txt").open("w", buffering=1, encoding="utf-8") as log, redirect_stdout(log):
        yield
