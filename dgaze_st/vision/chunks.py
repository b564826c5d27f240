"""Passes over recordings, split into chunks that any number of workers share, each kept until all are joined.

A chunk's bounds depend on its recording alone. All but the first start as guesses, knowing nothing of who drives.
The guesses are then checked in order, and one that may have followed someone else is done again, from where the chunk
before it ended. So the result depends neither on the number of workers nor on which of them finishes first.
"""

import shutil
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.console import progress
from dgaze_st.core.errors import UserError
from dgaze_st.core.identity import TableWithNotes, cached_notes, keep_table
from dgaze_st.core.tables import read_table
from dgaze_st.core.workers import NETWORK_WORKER_BYTES, WORKER_BYTES, Workers
from dgaze_st.vision.following import Chunk
from dgaze_st.vision.observation import DAMAGED, NO_FACE
from dgaze_st.vision.occupants import Occupants
from dgaze_st.vision.orientation import settle_orientation
from dgaze_st.vision.recording import Recording
from dgaze_st.vision.seats import QUESTION
from dgaze_st.vision.video import Video

CHUNK_FRAMES = (300, 3000)
"""The least length of a chunk, in a short recording and in a long one. It ends at the next key frame."""
_WANTED_CHUNKS = 32
_FRAME_S = 0.005
KEPT = "kept"
"""A column of a thinned clip's table: 1 for the frames that go into the data set."""
_OF_ANY_FRAME = ["frame", "time_s", "status", KEPT]


@dataclass(frozen=True, eq=False)
class Pass:
    """What is to be found in one recording. The table is kept with the notes `damage` and `saw_others`."""

    recording: Recording
    seat: Seat | None
    work: Callable[[Chunk], TableWithNotes]
    """Calls `follow_driver`, and may add columns to its table. Workers are sent it."""
    path: Path
    fingerprint: str
    question_folder: Path
    bytes_path: Path | None = None
    """Where to join the files that `work` writes beside each chunk's table, with the same suffix."""

    @property
    def chunk_folder(self) -> Path:
        return self.path.with_suffix(".chunks")

    @property
    def is_done(self) -> bool:
        whole = self.bytes_path is None or self.bytes_path.exists()
        return whole and cached_notes(self.path, self.fingerprint) is not None


def run_passes(passes: Sequence[Pass], workers: Workers, with_network: bool = False) -> dict[Pass, UserError]:
    """Make the tables that are not there yet. A pass that fails stops no other, and is returned with its error."""
    errors, joiners = {}, {}
    for each in passes:
        try:
            if not each.is_done:
                joiners[each] = _Joiner(each)
        except UserError as failure:
            errors[each] = failure
    todo: deque[_Task] = deque()
    for each, joiner in sorted(joiners.items(), key=lambda pair: -pair[1].chunks[-1].places.stop):
        todo += [task for chunk in joiner.chunks if (task := _Task(each, chunk)).notes() is None]

    def advance(of: Pass, error: UserError | None = None) -> None:
        try:
            if error:
                raise error
            if again := joiners[of].advance():
                bar.total += len(again.places)
                todo.appendleft(_Task(of, again))
        except UserError as failure:
            errors[of] = failure
            for task in [task for task in list(todo) if task.of is of]:
                with suppress(ValueError):  # A worker has just taken it.
                    todo.remove(task)
                    bar.total -= len(task.chunk.places)

    with progress("Finding faces", sum(len(task.chunk.places) for task in todo), "frame") as bar:
        for each in joiners:
            advance(each)
        seconds = [len(task.chunk.places) * _FRAME_S / (2 if with_network else 1) for task in todo]  # It loads slowly.
        each_bytes = NETWORK_WORKER_BYTES if with_network else WORKER_BYTES
        for task, error in workers.work_off(_Task.run, todo, seconds, each_bytes):
            bar.update(len(task.chunk.places))
            if task.of not in errors:
                advance(task.of, error)
    for each in passes:
        if each not in errors:
            shutil.rmtree(each.chunk_folder, ignore_errors=True)
    return errors


@dataclass(frozen=True, eq=False)
class _Task:
    of: Pass
    chunk: Chunk

    def notes(self) -> dict[str, Any] | None:
        return cached_notes(self.chunk.path, self.of.fingerprint)

    def run(self) -> None:
        def work() -> tuple[list[pd.DataFrame], dict[str, Any]]:
            table, notes = self.of.work(self.chunk)
            start_s = next(iter(table["time_s"][table["status"] != DAMAGED]), np.inf)
            return [table], notes | {"columns": list(table), "frames": len(table), "start_s": start_s}

        keep_table(self.chunk.path, self.of.fingerprint, work)


class _Joiner:
    """Takes one pass's chunks in order, as far as they are finished, and joins them after the last."""

    def __init__(self, of: Pass) -> None:
        self._pass, self._video = of, Video(of.recording)
        frames = int(np.clip(len(self._video.frame_times_s()) // _WANTED_CHUNKS, *CHUNK_FRAMES))
        ranges, question_path = self._video.ranges(frames), of.question_folder / QUESTION
        if len(ranges) > 1 and len(ranges[-1]) < frames / 2:
            ranges[-2:] = [range(ranges[-2].start, ranges[-1].stop)]
        self.chunks = [
            Chunk(of.recording, places, of.seat, of.chunk_folder / f"{places.start:07d}.csv", question_path, None)
            for places in ranges
        ]
        self._occupants = Occupants()
        self.chunks[0] = replace(self.chunks[0], before=self._occupants)
        self._taken: list[dict[str, Any]] = []
        self._log_odds: list[list[float]] = []

    def advance(self) -> Chunk | None:
        """Returns a chunk that must be done again before it can go on."""
        while (number := len(self._taken)) < len(self.chunks):
            chunk = self.chunks[number]
            if (notes := _Task(self._pass, chunk).notes()) is None:
                return None
            if (occupants := self._after(chunk, notes)) is None:
                path = chunk.path.with_stem(f"{chunk.path.stem}_again")
                self.chunks[number] = again = replace(chunk, path=path, before=self._occupants)
                if _Task(self._pass, again).notes() is None:
                    return again
                continue
            self._occupants = occupants
            self._taken.append(notes)
            self._log_odds += notes["log_odds"]
            settle_orientation(chunk.recording, self._log_odds, finished=chunk is self.chunks[-1])
            if chunk is self.chunks[-1]:
                self._join()
        return None

    def _after(self, chunk: Chunk, notes: dict[str, Any]) -> Occupants | None:
        """Who is in view at the chunk's end. None for a guess that does not stand, or that calls for a question."""
        found = Occupants.from_json(notes["occupants"])
        if chunk.before:
            return found
        joined = self._occupants.followed_by(found, notes["start_s"])
        in_doubt = chunk.seat is None and joined and joined.driver and joined.driver.in_doubt
        return None if in_doubt or notes["others_until_s"] is not None else joined

    def _join(self) -> None:
        """Only one chunk is in memory at a time."""
        of, taken = self._pass, self._taken
        broken = sum((Counter(dict(notes["broken"])) for notes in taken), Counter[int]())
        damage = self._video.describe_damage(broken, sum(notes["frames"] for notes in taken))
        others_until_s = max(notes["others_until_s"] or -np.inf for notes in taken)
        columns = list(dict.fromkeys(name for notes in taken for name in notes["columns"]))

        copied = [name for name in columns if name != "time_s"]  # As text, which is several times as fast.

        def tables() -> Iterator[pd.DataFrame]:
            first = 0
            for chunk in self.chunks:
                table = read_table(chunk.path, text=copied).reindex(columns=columns)
                table["frame"], first = first + table.index, first + len(table)
                someone_else = (table["time_s"] < round(others_until_s, 5)) & (table["status"] != DAMAGED)
                if someone_else.any():
                    found = table.drop(columns=_OF_ANY_FRAME, errors="ignore").mask(someone_else, axis=0)
                    table = table.assign(**found, status=table["status"].mask(someone_else, NO_FACE))
                yield table

        of.path.unlink(missing_ok=True)
        if of.bytes_path:
            with of.bytes_path.open("wb") as joined:
                joined.writelines(chunk.path.with_suffix(of.bytes_path.suffix).read_bytes() for chunk in self.chunks)
        keep_table(
            of.path, of.fingerprint, lambda: (tables(), {"damage": damage, "saw_others": bool(self._occupants.others)})
        )
        self.chunks[0].question_path.unlink(missing_ok=True)
