"""`pretrain`: an MTGLS encoder in a folder of its own, for any number of runs to use."""

from dataclasses import asdict
from pathlib import Path

from dgaze_st.core.choices import Precision
from dgaze_st.core.console import load_keras, say
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.files import PathLike, read_versioned_json, write_record
from dgaze_st.core.folders import claim_folder, refuse_other_settings
from dgaze_st.labels.training_table import hide_truth
from dgaze_st.networks.encoder_file import FORMAT_VERSION
from dgaze_st.networks.pretrained import RESNET_18
from dgaze_st.training.settings import Pretraining

_RECORD = "pretraining.json"


def pretrain(
    settings: Pretraining,
    dataset: Dataset | PathLike,
    out: PathLike,
    *,
    seed: int = 0,
    precision: Precision = Precision.FLOAT32,
    weights: PathLike | None = None,
) -> Path:
    """Returns the encoder's file. `weights` is a ResNet to start from, in place of a random one."""
    dataset, out = Dataset.open(dataset), Path(out)
    start = RESNET_18.locate(weights) if weights else None
    record = asdict(settings) | {"seed": seed, "precision": precision, "data_hash": dataset.data_hash}
    record["weights"] = start and start.name
    with claim_folder(out, _RECORD):
        if (out / "history.csv").exists():
            refuse_other_settings(out, read_versioned_json(out / _RECORD, FORMAT_VERSION), record)
        write_record(out / _RECORD, FORMAT_VERSION, record)
        load_keras()
        from dgaze_st.training.pretraining import pretrain_encoder

        path = pretrain_encoder(hide_truth(dataset.usable_rows()), settings, out, seed, precision, start)
    say(f"Encoder: {path}")
    return path
