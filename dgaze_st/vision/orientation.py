"""Noticing a video that is upside down or on its side. The mesh would fit an upright face to it all the same."""

import numpy as np

from dgaze_st.core.errors import UserError
from dgaze_st.vision.face import FaceFinder
from dgaze_st.vision.frames import Frame
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.recording import Recording

_TURNS = (0, 90, 180, 270)
_SEARCHED_PX = 640
_LONGEST_INTERVAL_S = 5.0
_CLEAR_FACE, _CERTAIN_FACE = 0.7, 1.5
"""Log odds. No face that was turned reached the second."""
_CLEAR_LEAD, _ENOUGH_FRAMES = 0.5, 8


class OrientationCheck:
    """Give it a video's frames in order. It tries a few at each quarter turn, until it is sure which way is up."""

    def __init__(self, recording: Recording, finder: FaceFinder) -> None:
        self._recording, self._finder = recording, finder
        self._log_odds: list[list[float]] = []
        self._next_s = 0.0

    def update(self, frame: Frame, picture: Picture) -> None:
        if frame.time_s < self._next_s:
            return
        self._next_s = frame.time_s + np.clip(frame.time_s / 2, 0.1, _LONGEST_INTERVAL_S)
        if (upright := self._finder.upright_log_odds(picture)) >= _CERTAIN_FACE:
            self._log_odds, self._next_s = [], np.inf
            return
        scale = min(1, _SEARCHED_PX / max(frame.size))
        image = frame.rgb((max(1, round(frame.size[0] * scale)), max(1, round(frame.size[1] * scale))))
        turned = [Picture.of(np.ascontiguousarray(np.rot90(image, -turn // 90))) for turn in _TURNS[1:]]
        if max(log_odds := [upright, *map(self._finder.upright_log_odds, turned)]) >= _CLEAR_FACE:
            self._log_odds.append(log_odds)
        if len(self._log_odds) == _ENOUGH_FRAMES:
            self.finish()

    def finish(self) -> None:
        """Raise if the faces so far stand upright only when turned."""
        log_odds, self._log_odds, self._next_s = np.mean(self._log_odds or [[0]], axis=0), [], np.inf
        if log_odds.max() - log_odds[0] >= _CLEAR_LEAD:
            recording, turn = self._recording, _TURNS[log_odds.argmax()]
            needed = (recording.turn + (-turn if recording.mirror else turn)) % 360
            raise UserError(
                f"The face in {recording} {'is upside down' if turn == 180 else 'lies on its side'}, and no rotation "
                f"tag mends that. Set {recording.name_option('turn')} to {needed}."
            )
