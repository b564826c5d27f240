"""Running the face pipeline over one clip, writing its crops, and remembering the result for a later `prepare`."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Faces, Seat
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, safe_name
from dgaze_st.core.identity import TableWithNotes, cached_notes, fingerprint, keep_table
from dgaze_st.core.tables import CROPS, EYES, OK, read_table
from dgaze_st.dataset.clips import Clip, Detections
from dgaze_st.dataset.thinning import EVERY_FRAME, KeptRate, kept_places
from dgaze_st.vision.chunks import KEPT, Pass
from dgaze_st.vision.eyes import mean_of_eyes, measure_eye
from dgaze_st.vision.face import Face, FaceFinder
from dgaze_st.vision.face_models import DLIB_DETECTOR, FaceModel, face_model, find_face_model
from dgaze_st.vision.following import REVISION, Chunk, follow_driver
from dgaze_st.vision.frames import Frame
from dgaze_st.vision.images import read_users_image, single_threaded_opencv, write_image
from dgaze_st.vision.observation import CAMERA_DIRECTION, FEATURES, PLACES, Observation, observe
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.recording import Recording
from dgaze_st.vision.seats import QUESTION, ask_who_drives, draw_question, find_drivers
from dgaze_st.vision.video import Video

AngleEstimator = Callable[[pd.DataFrame], pd.DataFrame]
"""From rows with a `face` to `pitch_deg`, `yaw_deg` and `angle_source`."""
_PHOTO_S, _CROPS_S = 0.015, 0.001
_BATCH_IMAGES = 32
_CONTESTED = "contested"
_CONTESTED_SHARE = 0.3
"""If this share of a clip's photos shows two possible drivers, the user is asked."""


def clip_key(clip: Clip) -> str:
    return f"{safe_name(clip.driver)}/{safe_name(clip.name)}"


def is_ready_cut(clips: Sequence[Clip]) -> bool:
    """Every row brings its face and an eye, so no face model is needed."""
    return all(
        isinstance(media := clip.media, pd.DataFrame)
        and (media["face"].notna() & media[EYES].notna().any(axis=1)).all()
        for clip in clips
    )


def choose_face_model(
    clips: Sequence[Clip], name: str | None, models: PathLike | None, landmarks: bool = True, needs_angles: bool = True
) -> FaceModel | None:
    """The one that the user names, or else the sources' default. None if all the crops are ready cut.

    Files are downloaded only where the data could not do without them.
    """
    uncut = any(not isinstance(clip.media, pd.DataFrame) or clip.media["face"].isna().any() for clip in clips)
    if not landmarks:
        if name == Faces.MESH:
            raise UserError("--no-landmarks uses dlib's detector alone, so it does not go with --faces mesh.")
        return DLIB_DETECTOR if uncut else None
    if is_ready_cut(clips):
        return None
    name = name or (Faces.DLIB if all(clip.faces == Faces.DLIB for clip in clips) else Faces.MESH)
    if (uncut and name == Faces.MESH) or (needs_angles and any(clip.needs_landmarks for clip in clips)):
        return face_model(name, models)
    return find_face_model(name, models) or (DLIB_DETECTOR if uncut else None)


@dataclass(frozen=True, eq=False)
class ClipMedia:
    """A clip without its labels: all that a worker is sent."""

    key: str
    media: Recording | pd.DataFrame
    seat: Seat | None
    kept: np.ndarray | None = None
    """The places of the frames that get crops, unless all do."""

    @classmethod
    def of(cls, clip: Clip, seat: Seat | None, rate: KeptRate = EVERY_FRAME) -> Self:
        if isinstance(clip.media, pd.DataFrame):
            return cls(clip_key(clip), clip.media, clip.seat or seat)
        recording, kept = Recording.of(clip.media).absolute(), None
        if clip.labelled_s is not None and rate != EVERY_FRAME:
            with suppress(UserError):  # It is for the pass to complain of.
                kept = kept_places(Video(recording).frame_times_s(), clip.labelled_s, rate)
        return cls(clip_key(clip), recording, clip.seat or seat, kept)

    @property
    def files(self) -> list[Path]:
        if isinstance(self.media, Recording):
            return list(self.media.files)
        return list(map(Path, self.media.drop(columns="frame").stack().dropna()))

    @cached_property
    def content(self) -> str:
        """The fingerprint of the files, and of how they are read."""
        if isinstance(self.media, Recording):
            return fingerprint(self.media)
        return fingerprint(self.files, self.media.notna().to_numpy(), list(self.media["frame"]))

    @property
    def frames(self) -> int:
        """All that are looked at, kept or not."""
        if isinstance(self.media, pd.DataFrame):
            return len(self.media)
        return len(Video(self.media).frame_times_s())


@dataclass(frozen=True, eq=False)
class ImageBatch:
    """Some rows of a clip of images, so that workers can share the clip."""

    images: pd.DataFrame
    seat: Seat | None
    crops: str

    def seconds(self) -> float:
        """A guess at the work."""
        return _PHOTO_S * self.images["left_eye"].isna().sum() + _CROPS_S * len(self.images)


@dataclass(frozen=True)
class Extractor:
    """Does the work on a clip only if the data set's folder has no result for these very files."""

    folder: Path
    faces: FaceModel | None
    estimator: AngleEstimator | None = None
    crop_as_picture: bool = False
    """Give places within a ready-cut face as places in the camera's picture, as runs of format version 1 were fed."""

    def detections(self, clip: ClipMedia) -> Detections:
        """Of a clip whose work is done."""
        path, made_from = self.part(clip)
        return Detections(read_table(path), **cached_notes(path, made_from) or {})

    def video_pass(self, clip: ClipMedia) -> Pass:
        assert isinstance(clip.media, Recording)
        path, made_from = self.part(clip)
        work = partial(self._extract_chunk, self.crops_folder(clip), clip.kept)
        return Pass(clip.media, clip.seat, work, path, made_from, path.parent)

    def image_batches(self, clip: ClipMedia) -> list[ImageBatch]:
        """The work that is left on a clip of images."""
        assert isinstance(clip.media, pd.DataFrame)
        if cached_notes(*self.part(clip)) is not None:
            return []
        crops, starts = self.crops_folder(clip), range(0, len(clip.media), _BATCH_IMAGES)
        return [ImageBatch(clip.media[start : start + _BATCH_IMAGES], clip.seat, crops) for start in starts]

    @single_threaded_opencv()
    def extract_images(self, batch: ImageBatch) -> pd.DataFrame:
        """Writes the crops, and gives a row for each image."""
        (self.folder / batch.crops).mkdir(parents=True, exist_ok=True)
        rows, paths = [], []
        for row in batch.images.to_dict("records"):
            ready_cut = {name: Path(row[name]) for name in CROPS if pd.notna(row[name])}
            seen, people = self._observe_image(row["image"], ready_cut, batch.seat)
            paths.append(_write_crops(self.folder, f"{batch.crops}/{row['frame']:06d}", seen, ready_cut))
            rows.append({"frame": row["frame"], "status": seen.status, _CONTESTED: people > 1, **seen.features})
        return self._with_crops(pd.DataFrame(rows, columns=["frame", "time_s", "status", *FEATURES, _CONTESTED]), paths)

    def keep_images(self, clip: ClipMedia, tables: Sequence[pd.DataFrame]) -> None:
        """Join the rows of all the clip's batches, unless the user must first say who drives."""
        assert isinstance(clip.media, pd.DataFrame)
        (path, made_from), table = self.part(clip), pd.concat(tables)
        contested = clip.media["image"][table.pop(_CONTESTED).to_numpy()]
        if clip.seat is None and len(contested) >= _CONTESTED_SHARE * len(table):
            photo, people = self._people_in(name := contested.iloc[0], None)
            raise ask_who_drives(name, draw_question(photo, [each.box for each in people]), path.with_name(QUESTION))
        path.with_name(QUESTION).unlink(missing_ok=True)
        keep_table(path, made_from, lambda: ([table], {"saw_others": len(contested) > 0}))

    def part(self, clip: ClipMedia) -> tuple[Path, str]:
        """Where the clip's result is kept, and the fingerprint that it has there if it is up to date."""
        first_frame = 0 if isinstance(clip.media, Recording) else clip.media["frame"].iloc[0]
        estimator = getattr(self.estimator, "path", self.estimator is not None)
        return self.folder / "parts" / clip.key / f"{first_frame:06d}.csv", fingerprint(self._cut(clip), estimator)

    def _cut(self, clip: ClipMedia) -> str:
        """The fingerprint of all that the crops depend on."""
        thinned = [] if clip.kept is None else [clip.kept.astype("<i8").tobytes()]
        return fingerprint(clip.content, self.faces and (self.faces.record, REVISION), clip.seat, *thinned)

    def crops_folder(self, clip: ClipMedia) -> str:
        """Other files get another, so that a `prepare` which stops halfway spoils no crop of the manifest before."""
        return f"crops/{clip.key}/{self._cut(clip)[:6]}"

    def _extract_chunk(self, crops: str, kept: np.ndarray | None, chunk: Chunk) -> TableWithNotes:
        (self.folder / crops).mkdir(parents=True, exist_ok=True)
        places, paths, flags = chunk.places, [], []
        wanted = places if kept is None else set(kept[(kept >= places.start) & (kept < places.stop)].tolist())
        again = chunk.before is not None and places.start > 0
        for place in wanted if again else ():  # The guess may have cut someone else. Its names are never used again.
            for name in CROPS:
                (self.folder / f"{crops}/{place:06d}_{name}.jpg").unlink(missing_ok=True)

        def keep(frame: Frame, _: Picture, seen: Observation) -> None:
            flags.append(int(frame.place in wanted))
            stem = f"{crops}/{frame.place:06d}{'b' * again}"
            paths.append(_write_crops(self.folder, stem, seen, {}) if flags[-1] else {})

        finder = (self.faces or DLIB_DETECTOR).load()
        table, notes = follow_driver(chunk, finder, keep, lambda frame: frame.place in wanted)
        return self._with_crops(table, paths).assign(**({} if kept is None else {KEPT: flags})), notes

    def _with_crops(self, table: pd.DataFrame, paths: list[dict[str, str]]) -> pd.DataFrame:
        table = table.join(pd.DataFrame(paths, columns=CROPS))
        if self.estimator:
            faces = table.loc[table["status"] == OK, ["face"]].dropna().map(lambda path: str(self.folder / path))
            table = table.join(self.estimator(faces))
        return table

    def _observe_image(self, image: str, ready_cut: Mapping[str, Path], seat: Seat | None) -> tuple[Observation, int]:
        """Also how many people in it could be the driver."""
        pictures = {name: read_users_image(path) for name, path in ready_cut.items()}
        eyes = [measure_eye(pictures[name]) for name in EYES if name in pictures]
        seen, count = Observation(OK), 1
        if "face" not in pictures:
            photo, people = self._people_in(image, seat)
            seen, count = observe(photo, next(iter(people), None), (self.faces or DLIB_DETECTOR).load()), len(people)
        elif self.faces and self.faces.landmarks and not eyes:
            seen = self._observe_ready_cut(pictures["face"], self.faces.load())
        if eyes:  # The user's own eye crops are taken as they are.
            seen = replace(seen, features={**seen.features, **mean_of_eyes(eyes), "eye_px": np.nan})
        return seen, count

    def _people_in(self, image: str, seat: Seat | None) -> tuple[Picture, list[Face]]:
        photo = Picture.of(read_users_image(image))
        return photo, find_drivers(photo, (self.faces or DLIB_DETECTOR).load(), seat, photo=True)

    def _observe_ready_cut(self, face: np.ndarray, finder: FaceFinder) -> Observation:
        """The user's crop is usable whether or not it has landmarks. It does not show where the face was."""
        picture = Picture.of(face)
        seen = observe(
            picture, next(iter(find_drivers(picture, finder, Seat.LARGEST, photo=True)), None), finder, False
        )
        if seen.status != OK:
            return Observation(OK)
        unknown = dict.fromkeys(PLACES, np.nan) | dict.fromkeys(CAMERA_DIRECTION, 0.0)
        return Observation(
            OK, {**seen.features, **({"eye_px": np.nan} if self.crop_as_picture else unknown)}, seen.crops
        )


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
