"""Whether eyes are open, closed or hidden. Eyes differ, so lids are judged against the person's own open eyes."""

import numpy as np
import pandas as pd

from dgaze_st.core.tables import HEAD_POSE, OK
from dgaze_st.vision.eyes import Visibility
from dgaze_st.vision.observation import BLINK, EYES_CLOSED, EYES_HIDDEN, HEAD_ONLY

_SHORTEST_BLINK_S, LONGEST_BLINK_S = 0.05, 0.5
_OPEN_QUANTILE = 0.8
_USUAL_LID_GAP, _USUAL_FRAMES = 0.26, 2
"""Most people's open eyes. They count as this many frames of the person's own, and so matter for a few photos."""
_NARROWEST_OPEN_GAP = 0.14
"""Lids that are narrower even than this nearly all the time are closed, not this person's way of looking."""
_CLOSED_SHARE = 0.68
_LONG_CLOSED_SHARE = 0.58
"""Lids between the two are closed only if they stay so for as long as a blink. Else the look is downwards."""
_PHOTO_CLOSED_SHARE = 0.62
_TURNED_CLOSED_SHARE = 0.4
"""The limit in a squint and while the head is lowered or turned aside, when open lids look narrow too."""
_NARROW_SHARE = 0.8
"""Through a squint, lids hover under this, and must not count as a blink each time that they dip a little."""
_LOWERED_HEAD_DEG, _HEAD_ASIDE_DEG = 25, 22
_FLICKER_S = 0.1
_FLAT_DETAIL = 0.005
_LENS_DETAIL = ((0.3, 0.45, 0.55, 0.72), (0.1, 0.04, 0.02, _FLAT_DETAIL))
"""Shades, and the least detail that an eye shows at each. Eyes in shadow are dark too, but not flat."""
_MOST_GLARE = 0.5
_HIDDEN_WINDOW = pd.Timedelta(seconds=1)


def people_of(rows: pd.DataFrame) -> list[np.ndarray]:
    """The places of the rows of each driver in each trip. A table with neither column is one trip."""
    return _groups(rows, ["driver", "trip"])


def lid_shares(rows: pd.DataFrame) -> np.ndarray:
    """One person's lid gaps, as shares of their own open eyes'."""
    gaps = rows["lid_gap"].to_numpy(float)
    seen = gaps[np.isfinite(gaps) & ~rows["status"].isin(HEAD_ONLY).to_numpy()]
    own = np.quantile(seen, _OPEN_QUANTILE) if len(seen) else 0
    return gaps / max(np.average([own, _USUAL_LID_GAP], weights=[len(seen), _USUAL_FRAMES]), _NARROWEST_OPEN_GAP)


def judge_eyes(rows: pd.DataFrame) -> pd.Series:
    """The rows' statuses, with `ok` replaced where the eyes are hidden or closed. A video's rows are in order of time.

    A photo has no duration, so closed eyes in it are a `blink`. Ready-cut crops stay as the user chose them.
    """
    status = rows["status"].to_numpy(object, copy=True)
    judged = (status == OK) & rows[["eye_px", "face_x"]].notna().all(axis=1).to_numpy()
    clips, shares = _groups(rows, ["driver", "clip"]), np.ones(len(rows))
    visibility = rows[["time_s", *Visibility._fields]]
    for places in clips:
        places = places[judged[places]]
        status[places[_hidden(visibility.iloc[places])]] = EYES_HIDDEN
    del visibility
    head_deg = rows[HEAD_POSE[:2]].to_numpy(float, copy=True)
    for places in people_of(rows):
        shares[places] = lid_shares(rows[["lid_gap"]].iloc[places].assign(status=status[places]))
        head_deg[places] -= pd.DataFrame(head_deg[places]).median().to_numpy()
    turned = (head_deg[:, 0] < -_LOWERED_HEAD_DEG) | (np.abs(head_deg[:, 1]) > _HEAD_ASIDE_DEG)
    limits, times_s = np.where(turned, _TURNED_CLOSED_SHARE, _CLOSED_SHARE), rows["time_s"].to_numpy(float)
    shares[~judged | (status != OK)] = np.nan
    for places in clips:
        for squint, seconds in _spells(shares[places] < _NARROW_SHARE, times_s[places]):
            if seconds > 2 * LONGEST_BLINK_S and np.median(shares[places[squint]]) >= _LONG_CLOSED_SHARE:
                limits[places[squint]] = _TURNED_CLOSED_SHARE
        for closure, seconds in _spells(shares[places] < limits[places], times_s[places]):
            shut = np.median(shares[places[closure]]) < (_LONG_CLOSED_SHARE if seconds else _PHOTO_CLOSED_SHARE)
            if shut or _SHORTEST_BLINK_S <= seconds <= LONGEST_BLINK_S:
                status[places[closure]] = BLINK if seconds <= LONGEST_BLINK_S else EYES_CLOSED
    return pd.Series(status, rows.index, dtype="str")


def _hidden(clip: pd.DataFrame) -> np.ndarray:
    """A lens shows no detail, or little and is dark. Reflections come and go, so a video's frames vote."""
    detail, shade, glare = (clip[name].astype(float) for name in ("eye_detail", "eye_shade", "eye_glare"))
    blank = (detail < _FLAT_DETAIL) | (glare > _MOST_GLARE)
    dark = detail < np.interp(shade, *_LENS_DETAIL)
    if len(clip) and clip["time_s"].notna().all():
        timed = dark.astype(float).set_axis(pd.to_timedelta(clip["time_s"], unit="s"))
        dark = timed.rolling(_HIDDEN_WINDOW, center=True).mean() >= 0.5
    return blank.to_numpy() | dark.to_numpy()


def _spells(narrowed: np.ndarray, times_s: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """The places of each spell of narrowed lids, and how long it lasts: 0 for a photo. A flicker does not end one."""
    places = np.flatnonzero(narrowed)
    if not len(places) or len(times_s) < 2 or np.isnan(times_s).any():
        return [(each, 0) for each in places[:, None]]
    step_s = float(np.median(np.diff(times_s)))
    spells = np.split(places, np.flatnonzero(np.diff(times_s[places]) > step_s + _FLICKER_S) + 1)
    return [(each, round(times_s[each[-1]] - times_s[each[0]] + step_s, 3)) for each in spells]


def _groups(rows: pd.DataFrame, columns: list[str]) -> list[np.ndarray]:
    if not set(columns) & set(rows):
        return [np.arange(len(rows))]
    keys = rows.reindex(columns=columns).astype(object).fillna("")
    return list(keys.groupby(columns, sort=False).indices.values())
