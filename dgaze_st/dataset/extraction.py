"""Running the face pipeline over one clip, writing its crops, and remembering the result for a later `prepare`."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import dlib
import pandas as pd

from dgaze_st.core.cache import Noted, cached_table, file_stamps
from dgaze_st.core.choices import Seat
from dgaze_st.core.files import digest, safe_name
from dgaze_st.core.tables import CROPS, EYES, OK
from dgaze_st.dataset.clips import Clip, Seen
from dgaze_st.vision.eyes import mean_of_eyes, measure_eye
from dgaze_st.vision.following import follow_driver
from dgaze_st.vision.images import read_image, write_image
from dgaze_st.vision.landmark_model import load_landmark_model
from dgaze_st.vision.observation import FEATURES, Observation, observe
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.tracker import find_driver

AngleEstimator = Callable[[pd.DataFrame], pd.DataFrame]
"""From rows with a `face` to `pitch_deg`, `yaw_deg` and `angle_source`."""


def clip_key(clip: Clip) -> str:
    return f"{safe_name(clip.driver)}/{safe_name(clip.name)}"


def extract(
    clip: Clip,
    folder: Path,
    model_path: Path | None,
    seat: Seat,
    estimator: AngleEstimator | None,
    on_frame: Callable[[], object],
) -> Seen:
    """What is in the clip. It is worked out only if the data set's folder has no result for these very files."""
    seat = clip.seat or seat

    def work() -> Noted:
        table, notes = _extract(clip, folder, crops, model_path, seat, on_frame)
        if estimator:
            faces = table.loc[table["status"] == OK, ["face"]].map(lambda path: str(folder / path))
            table = table.join(estimator(faces))
        return table, notes

    first_frame = 0 if isinstance(clip.media, Path) else clip.media["frame"].iloc[0]
    files = [clip.media] if isinstance(clip.media, Path) else clip.media.drop(columns="frame").stack().dropna()
    stamps, settings = file_stamps(files), (model_path is not None, str(seat))
    fingerprint = digest(stamps, settings, estimator is not None)
    # Other files get another folder, so that a `prepare` which stops halfway spoils no crop of the manifest before.
    crops = Path("crops") / clip_key(clip) / digest([stamp[:2] for stamp in stamps], settings)[:6]
    table, notes = cached_table(folder / "parts" / clip_key(clip) / f"{first_frame:06d}.csv", fingerprint, work)
    return Seen(table, **notes)


def _extract(
    clip: Clip, folder: Path, crops: Path, model_path: Path | None, seat: Seat, on_frame: Callable[[], object]
) -> Noted:
    model = load_landmark_model(model_path) if model_path else None
    paths = []
    (folder / crops).mkdir(parents=True, exist_ok=True)

    def keep(frame: int, observation: Observation, ready_cut: Mapping[str, Path] | None = None) -> None:
        paths.append(_write_crops(folder, crops / f"{frame:06d}", observation, ready_cut or {}))
        on_frame()

    if isinstance(clip.media, Path):
        table, notes = follow_driver(clip.media, model, seat, keep)
    else:
        rows = []
        for frame, observation, ready_cut in _observe_images(clip.media, model, seat):
            keep(frame, observation, ready_cut)
            rows.append({"frame": frame, "status": observation.status, **observation.features})
        table, notes = pd.DataFrame(rows, columns=["frame", "time_s", "status", *FEATURES]), {}
    return table.join(pd.DataFrame(paths, columns=CROPS)), notes


def _observe_images(
    images: pd.DataFrame, model: dlib.shape_predictor | None, seat: Seat
) -> Iterator[tuple[int, Observation, dict[str, Path]]]:
    for row in images.to_dict("records"):
        ready_cut = {name: Path(row[name]) for name in CROPS if pd.notna(row[name])}
        pictures = {name: read_image(path) for name, path in ready_cut.items()}
        eyes = [measure_eye(pictures[name]) for name in EYES if name in pictures]
        found = Observation(OK)
        if "face" not in pictures:
            photo = Picture.of(read_image(row["image"]))
            found = observe(photo, find_driver(photo, model, seat))
        elif model is not None and not eyes:  # The user's crop is usable whether or not dlib finds its landmarks.
            face = Picture.of(pictures["face"])
            inside = observe(face, find_driver(face, model), with_face_crop=False)
            found = inside if inside.status == OK else found
        features = {**found.features, **(mean_of_eyes(eyes) if eyes else {})}
        yield row["frame"], Observation(found.status, features, found.crops), ready_cut


def _write_crops(folder: Path, stem: Path, observation: Observation, ready_cut: Mapping[str, Path]) -> dict[str, str]:
    """Ready-cut crops are copied byte for byte, so that the data set can be moved. Returns the paths inside it."""
    paths = {}
    for name in CROPS:
        if name in ready_cut:
            paths[name] = f"{stem.as_posix()}_{name}{ready_cut[name].suffix.lower()}"
            shutil.copyfile(ready_cut[name], folder / paths[name])
        elif name in observation.crops:
            paths[name] = f"{stem.as_posix()}_{name}.jpg"
            write_image(folder / paths[name], observation.crops[name])
    return paths
