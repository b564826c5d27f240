"""Finding and loading dlib's 68-landmark model. It is licensed for research only, so it is not shipped."""

import os
from functools import cache
from pathlib import Path

import dlib
import pooch

from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike

FILE_NAME = "shape_predictor_68_face_landmarks.dat"
ENVIRONMENT_VARIABLE = "DGAZE_ST_MODELS"
_DEBIAN_FOLDER = Path("/usr/share/dlib")
_URL = f"https://dlib.net/files/{FILE_NAME}.bz2"
_SHA256 = "7d6637b8f34ddb0c1363e09a4628acb34314019ec3566fd66b80c04dda6980f5"


def find_landmark_model(named: PathLike | None = None) -> Path | None:
    """The model in the file or folder that the user names, else Debian's, else an earlier download."""
    if named := named or os.environ.get(ENVIRONMENT_VARIABLE):
        path = Path(named) / FILE_NAME if Path(named).is_dir() else Path(named)
        if not path.is_file():
            raise UserError(f"The landmark model {FILE_NAME} is not at {path}.")
        return path
    usual = (folder / FILE_NAME for folder in (_DEBIAN_FOLDER, pooch.os_cache("dgaze_st")))
    return next((path for path in usual if path.is_file()), None)


def download_landmark_model() -> Path:
    say(f"Downloading {_URL} (64 MB). It is for research use only.")
    try:
        unpack = pooch.Decompress(name=FILE_NAME)
        return Path(pooch.retrieve(_URL, _SHA256, f"{FILE_NAME}.bz2", pooch.os_cache("dgaze_st"), processor=unpack))
    except (OSError, ValueError) as error:
        raise UserError(
            f"The landmark model {FILE_NAME} is not on this machine, and downloading it failed "
            f"({type(error).__name__}). Fetch {_URL}, unpack it, and give its folder with --models. "
            "(For face crops alone, prepare has --no-landmarks.)"
        ) from error


@cache
def load_landmark_model(path: Path) -> dlib.shape_predictor:
    try:
        model = dlib.shape_predictor(str(path))
    except RuntimeError as error:
        raise UserError(f"{path} is not dlib's landmark model, or is cut short or still compressed.") from error
    return model
