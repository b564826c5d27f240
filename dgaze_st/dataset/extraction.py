"""Running the face pipeline over one clip, writing its crops, and remembering the result for a later `prepare`."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import dlib
import pandas as pd

from dgaze_st.core.cache import TableWithNotes, cached_table, file_stamps
from dgaze_st.core.choices import Seat
from dgaze_st.core.console import progress
from dgaze_st.core.files import digest, safe_name
from dgaze_st.core.tables import CROPS, EYES, OK
from dgaze_st.dataset.clips import Clip, Detections
from dgaze_st.vision.eyes import mean_of_eyes, measure_eye
from dgaze_st.vision.face import find_driver
from dgaze_st.vision.following import follow_driver, video_seconds
from dgaze_st.vision.images import read_users_image, write_image
from dgaze_st.vision.landmark_model import load_landmark_model
from dgaze_st.vision.observation import FEATURES, Observation, observe
from dgaze_st.vision.picture import Picture

AngleEstimator = Callable[[pd.DataFrame], pd.DataFrame]
"""From rows with a `face` to `pitch_deg`, `yaw_deg` and `angle_source`."""
_PHOTO_S, _CROPS_S = 0.03, 0.001


def clip_key(clip: Clip) -> str:
    return f"{safe_name(clip.driver)}/{safe_name(clip.name)}"


@dataclass(frozen=True, eq=False)
class ClipMedia:
    """A clip without its labels: all that a worker is sent."""

    key: str
    media: Path | pd.DataFrame
    seat: Seat

    @classmethod
    def of(cls, clip: Clip, seat: Seat) -> Self:
        return cls(
            clip_key(clip), clip.media.absolute() if isinstance(clip.media, Path) else clip.media, clip.seat or seat
        )

    def seconds(self) -> float:
        """A guess at the work in it."""
        if isinstance(self.media, Path):
            return video_seconds(self.media)
        photos = self.media["left_eye"].isna().sum()
        return _PHOTO_S * photos + _CROPS_S * len(self.media)


def extract(
    clip_media: ClipMedia, folder: Path, model_path: Path | None, estimator: AngleEstimator | None
) -> Detections:
    """What is in the clip. It is worked out only if the data set's folder has no result for these very files."""
    media = clip_media.media

    def work() -> TableWithNotes:
        table, notes = _extract(clip_media, folder, crops, model_path)
        if estimator:
            faces = table.loc[table["status"] == OK, ["face"]].map(lambda path: str(folder / path))
            table = table.join(estimator(faces))
        return table, notes

    first_frame = 0 if isinstance(media, Path) else media["frame"].iloc[0]
    files = [media] if isinstance(media, Path) else media.drop(columns="frame").stack().dropna()
    stamps, settings = file_stamps(files), (model_path is not None, str(clip_media.seat))
    fingerprint = digest(stamps, settings, estimator is not None)
    # Other files get another folder, so that a `prepare` which stops halfway spoils no crop of the manifest before.
    crops = Path("crops") / clip_media.key / digest([stamp[:2] for stamp in stamps], settings)[:6]
    table, notes = cached_table(folder / "parts" / clip_media.key / f"{first_frame:06d}.csv", fingerprint, work)
    return Detections(table, **notes)


def _extract(clip_media: ClipMedia, folder: Path, crops: Path, model_path: Path | None) -> TableWithNotes:
    model = load_landmark_model(model_path) if model_path else None
    paths = []
    (folder / crops).mkdir(parents=True, exist_ok=True)

    def keep(frame: int, observation: Observation, ready_cut: Mapping[str, Path] | None = None) -> None:
        paths.append(_write_crops(folder, f"{crops.as_posix()}/{frame:06d}", observation, ready_cut or {}))
        bar.update()

    with progress(clip_media.key, None, "frame", delay_s=2) as bar:
        if isinstance(clip_media.media, Path):
            table, notes = follow_driver(clip_media.media, model, clip_media.seat, keep)
        else:
            rows = []
            for frame, observation, ready_cut in _observe_images(clip_media.media, model, clip_media.seat):
                keep(frame, observation, ready_cut)
                rows.append({"frame": frame, "status": observation.status, **observation.features})
            table, notes = pd.DataFrame(rows, columns=["frame", "time_s", "status", *FEATURES]), {}
    return table.join(pd.DataFrame(paths, columns=CROPS)), notes


def _observe_images(
    images: pd.DataFrame, model: dlib.shape_predictor | None, seat: Seat
) -> Iterator[tuple[int, Observation, dict[str, Path]]]:
    for row in images.to_dict("records"):
        ready_cut = {name: Path(row[name]) for name in CROPS if pd.notna(row[name])}
        pictures = {name: read_users_image(path) for name, path in ready_cut.items()}
        eyes = [measure_eye(pictures[name]) for name in EYES if name in pictures]
        found = Observation(OK)
        if "face" not in pictures:
            photo = Picture.of(read_users_image(row["image"]))
            found = observe(photo, find_driver(photo, model, seat))
        elif model is not None and not eyes:  # The user's crop is usable whether or not dlib finds its landmarks.
            face = Picture.of(pictures["face"])
            inside = observe(face, find_driver(face, model), with_face_crop=False)
            found = inside if inside.status == OK else found
        features = {**found.features, **(mean_of_eyes(eyes) if eyes else {})}
        yield row["frame"], Observation(found.status, features, found.crops), ready_cut


def _write_crops(folder: Path, stem: str, observation: Observation, ready_cut: Mapping[str, Path]) -> dict[str, str]:
    """Ready-cut crops are copied byte for byte, so that the data set can be moved. Returns the paths inside it."""
    paths = {}
    for name in CROPS:
        if name in ready_cut:
            paths[name] = f"{stem}_{name}{ready_cut[name].suffix.lower()}"
            shutil.copyfile(ready_cut[name], folder / paths[name])
        elif name in observation.crops:
            paths[name] = f"{stem}_{name}.jpg"
            write_image(folder / paths[name], observation.crops[name])
    return paths
