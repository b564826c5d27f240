"""The names by which callers find dlib's file until they have moved to `face_models`."""

from pathlib import Path

from dgaze_st.core.files import PathLike
from dgaze_st.vision.face_models import face_model, find_face_model


def find_landmark_model(named: PathLike | None = None) -> Path | None:
    model = find_face_model("dlib", named)
    return model and model.files[0]


def download_landmark_model() -> Path:
    return face_model("dlib").files[0]
