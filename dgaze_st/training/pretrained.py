"""Pretrained weights, from the Hugging Face hub or from a file or folder that the user names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike


@dataclass(frozen=True)
class HubFile:
    repository: str
    name: str
    revision: str

    def locate(self, named: PathLike | None = None) -> Path:
        if named:
            path = Path(named) / self.name if Path(named).is_dir() else Path(named)
            if not path.is_file():
                raise UserError(f"The weights of {self.repository} are not at {path}.")
            return path
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, self.name, revision=self.revision))
        except Exception as error:  # The hub's client also raises its HTTP library's own errors.
            raise UserError(
                f"{self.name} could not be downloaded from huggingface.co/{self.repository} ({type(error).__name__}). "
                "Fetch it on another machine, and give its path with --weights."
            ) from error


RESNET_18 = HubFile("timm/resnet18.a1_in1k", "model.safetensors", "491b427b45c94c7fb0e78b5474cc919aff584bbf")
L2CS_NET = HubFile("py-feat/l2cs", "l2cs_gaze360_resnet50.safetensors", "241076966f03b197773ce75d23adc60299473ccd")


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    try:
        return load_file(path)
    except SafetensorError as error:
        raise UserError(f"{path} is not a safetensors file. Pickled weights (.pkl, .pth) are never loaded.") from error
