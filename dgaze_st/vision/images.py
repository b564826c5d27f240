"""Still images in and out. In memory, every image is RGB uint8."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike
from dgaze_st.core.limits import IMAGE_PIXELS, refuse_large_picture

_PILLOWS_LIMIT = threading.Lock()
"""It is a global, and lower than some phones' photos."""


def read_image(path: PathLike) -> np.ndarray:
    """Decode an image, upright by its EXIF tag."""
    try:
        encoded = np.fromfile(path, np.uint8)  # cv2.imread cannot open non-ASCII paths on Windows.
    except FileNotFoundError as error:
        raise UserError(f"The image {path} does not exist.") from error
    image = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH) if encoded.size else None
    if image is None:
        raise UserError(f"{path} is not an image that can be read.")
    if image.dtype not in (np.uint8, np.uint16):
        raise UserError(f"{path} has pixels of the type {image.dtype}. Save it with 8 or 16 bits a channel.")
    return image if image.dtype == np.uint8 else eight_bits(image)


def eight_bits(image: np.ndarray) -> np.ndarray:
    """From 16-bit pixels, of which industrial cameras fill only the lowest 10, 12 or 14, and do not say so."""
    bits = max(int(image.max()).bit_length(), 8)
    return (image >> (bits + bits % 2 - 8)).astype(np.uint8)


def read_users_image(path: PathLike) -> np.ndarray:
    """The same, once the header has shown that the image is not too large to decode."""
    with warnings.catch_warnings(action="ignore"), _PILLOWS_LIMIT:
        usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            with Image.open(path) as header:
                refuse_large_picture(path, header.width, header.height, IMAGE_PIXELS)
        except FileNotFoundError as error:
            raise UserError(f"The image {path} does not exist.") from error
        except UnidentifiedImageError as error:
            raise UserError(f"{path} is not an image that can be read. Save it as JPEG or PNG.") from error
        finally:
            Image.MAX_IMAGE_PIXELS = usual
    return read_image(path)


def encode_image(image: np.ndarray, suffix: str, quality: int | None = None) -> bytes:
    """As `.png`, or as `.jpg`, whose quality is by default OpenCV's 95."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if quality else []
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def write_image(path: Path, image: np.ndarray) -> None:
    path.write_bytes(encode_image(image, path.suffix))


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize to (width, height), averaging pixels when shrinking so that nothing aliases."""
    if image.shape[1::-1] == size:
        return image
    shrinking = size[0] * size[1] < image.shape[0] * image.shape[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


@contextmanager
def single_threaded_opencv() -> Iterator[None]:
    """For many small images, on which OpenCV's own threads cost more than they save."""
    usual = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(usual)
