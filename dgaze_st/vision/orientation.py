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
    """Give it frames in order. It tries a few at each quarter turn, until they suffice to tell which way is up."""

    def __init__(self, finder: FaceFinder) -> None:
        self._finder, self._next_s = finder, 0.0
        self.log_odds: list[list[float]] = []
        """Of each frame with a clear face, at each turn. A face that is certainly upright is not turned."""

    def update(self, frame: Frame, picture: Picture) -> None:
        if frame.time_s < self._next_s or _suffice(self.log_odds):
            return
        self._next_s = frame.time_s + np.clip(frame.time_s / 2, 0.1, _LONGEST_INTERVAL_S)
        log_odds = [self._finder.upright_log_odds(picture)]
        if log_odds[0] < _CERTAIN_FACE:
            scale = min(1, _SEARCHED_PX / max(frame.size))
            image = frame.rgb((max(1, round(frame.size[0] * scale)), max(1, round(frame.size[1] * scale))))
            turned = [Picture.of(np.ascontiguousarray(np.rot90(image, -turn // 90))) for turn in _TURNS[1:]]
            log_odds += map(self._finder.upright_log_odds, turned)
        if max(log_odds) >= _CLEAR_FACE:
            self.log_odds.append(list(map(float, log_odds)))


def settle_orientation(recording: Recording, log_odds: list[list[float]], finished: bool) -> None:
    """Raise if the recording's first faces stand upright only when turned. Too few count only once it is finished."""
    first = log_odds[:_ENOUGH_FRAMES]
    if not first or _certain(first) or not (finished or _suffice(first)):
        return
    means = np.mean(first, axis=0)
    if means.max() - means[0] >= _CLEAR_LEAD:
        turn = _TURNS[means.argmax()]
        needed = (recording.turn + (-turn if recording.mirror else turn)) % 360
        raise UserError(
            f"The face in {recording} {'is upside down' if turn == 180 else 'lies on its side'}, and no rotation "
            f"tag mends that. Set {recording.name_option('turn')} to {needed}."
        )


def _certain(log_odds: list[list[float]]) -> bool:
    return any(each[0] >= _CERTAIN_FACE for each in log_odds)


def _suffice(log_odds: list[list[float]]) -> bool:
    return len(log_odds) >= _ENOUGH_FRAMES or _certain(log_odds)
