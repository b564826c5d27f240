"""Still images in and out. In memory, every image is RGB uint8."""

from pathlib import Path

import cv2
import numpy as np

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike


def read_image(path: PathLike) -> np.ndarray:
    """Decode an image, upright by its EXIF tag."""
    try:
        encoded = np.fromfile(path, np.uint8)  # cv2.imread cannot open non-ASCII paths on Windows.
    except FileNotFoundError as error:
        raise UserError(f"The image {path} does not exist.") from error
    image = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB) if encoded.size else None
    if image is None:
        raise UserError(f"{path} is not an image that can be read.")
    return image


def encode_image(image: np.ndarray, suffix: str) -> bytes:
    """As `.png`, or as `.jpg` at OpenCV's quality of 95."""
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()


def write_image(path: Path, image: np.ndarray) -> None:
    path.write_bytes(encode_image(image, path.suffix))


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize to (width, height), averaging pixels when shrinking so that nothing aliases."""
    shrinking = size[0] * size[1] < image.shape[0] * image.shape[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
