"""A pre-trained encoder on disk: safetensors with PyTorch's names, so `--weights` takes it like ImageNet's."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import atomic, check_version

FILE_NAME = "encoder.safetensors"
FORMAT_VERSION = 1
_KEY = "dgaze_st"


@dataclass(frozen=True)
class EncoderCard:
    depth: int
    stages: int
    patch_px: tuple[int, int]
    clips: list[str]
    """Fingerprints of the clips that it saw. They name nobody."""

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None for weights that `pretrain` did not write."""
        try:
            with safe_open(path, "numpy") as file:
                text = (file.metadata() or {}).get(_KEY)
        except SafetensorError:
            return None
        if text is None:
            return None
        fields = json.loads(text)
        check_version(path, fields.pop("format_version"), FORMAT_VERSION)
        return cls(**fields | {"patch_px": tuple(fields["patch_px"])})


def write_encoder(path: Path, tensors: dict[str, np.ndarray], card: EncoderCard) -> None:
    with atomic(path) as partial:
        partial.write_bytes(save(tensors, {_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(card)})}))


def locate_encoder(named: Path) -> tuple[Path, EncoderCard]:
    """The file itself, or the one in the folder of a pre-training or of a run that had its own."""
    path = next(
        (each for each in (named, named / FILE_NAME, named / "pretraining" / FILE_NAME) if each.is_file()), None
    )
    if path is None or (card := EncoderCard.read(path)) is None:
        raise UserError(f"{named} is not a finished encoder. Make one with 'dgaze-st pretrain'.")
    return path, card
