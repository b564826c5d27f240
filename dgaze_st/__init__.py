"""Where on the road image a driver looks, from a video of their face, with few labels or none.

    import dgaze_st as dg

    dataset = dg.prepare("dataset_download", "data/dgaze")
    run = dg.train("st-gp", dataset, "runs/st-gp", preset="quick")
    dg.report(run).figures["figure_5_2b"]
    dg.apply("driver.mp4", "trip", road="road.mp4", model=run)

Each name is imported when it is first used, so TensorFlow loads only for work that needs it.
"""

import os
from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# TensorFlow reads this once, when it is first imported.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

_NAMES_BY_MODULE = {
    # The commands, and what they return.
    "dataset.prepare": ["prepare"],
    "workflows.train": ["train", "iterations"],
    "workflows.folds": ["cross_validate"],
    "evaluation.report": ["report", "Report"],
    "workflows.apply": ["apply"],
    "workflows.predict": ["predict"],
    "workflows.calibrate": ["calibrate"],
    "methods.mtgls.pretraining": ["pretrain"],
    "workflows.label": ["label", "suggest_labels"],
    "workflows.agree": ["agree"],
    "core.choices": ["Thresholds"],
    "vision.recording": ["Recording"],
    "vision.video": ["Video"],
    "trips.folder": ["Analysis"],
    "core.datasets": ["Dataset"],
    "core.runs": ["Run"],
    "core.errors": ["UserError"],
    # The thesis, step by step.
    "methods": ["choose_recipe"],
    "training.recipe": ["Recipe"],
    "training.iteration": ["Iteration"],
    "methods.thesis.cnn": ["build_thesis_cnn", "step_decay"],
    "methods.thesis.generator": ["custom_generator", "weighted_mae_loss_wrapper", "SampleWeightHolder"],
    "training.fitting": ["start_from_labels"],
    "gaze.directions": ["mae_sum_px"],
    "gaze.angles": ["gaze_angles"],
    "gaze.pog": [
        "forward_angle",
        "rotation_matrix",
        "relative_rotation",
        "gaze_point",
        "origin_from_camera",
        "literal_origin",
    ],
    "dataset.dgaze": ["align"],
    "gaze.pog_labels": ["pog_labels"],
    "core.console": ["load_keras"],
    # Looking at data and results.
    "workflows.synthetic": ["synthetic_dataset"],
    "dataset.synthetic.trip": ["write_trip"],
    "dataset.contact_sheet": ["contact_sheet"],
    "evaluation.errors": ["errors_by_split"],
    "evaluation.figures": ["against_truth"],
    "training.eye_patches": ["eye_pairs", "patches"],
    "methods.mtgls.probe_study": ["ProbeStudy"],
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
