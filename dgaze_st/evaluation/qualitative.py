"""Figure 5.3: faces, their road frames, and each method's point beside the truth."""

from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dgaze_st.core.datasets import Dataset
from dgaze_st.core.plots import COLOURS, MARKERS, new_figure
from dgaze_st.core.tables import POINT
from dgaze_st.evaluation.results import Results
from dgaze_st.vision.images import read_image
from dgaze_st.vision.recording import Recording
from dgaze_st.vision.video import Video

_ROWS = {"set1": 4, "unseen": 2}
"""As in the thesis: four known drivers, then two new ones."""
_CANDIDATES = 30
_ROAD_PX = 480
_TRUTH = "#00a000"


def qualitative_figure(results: Results, dataset: Dataset) -> Figure | None:
    """With several seeds, the first run is shown."""
    chosen = varied_rows(dataset.usable_rows().dropna(subset="x"))
    if chosen.empty:
        return None
    runs = dict(reversed(results.runs))
    estimates = {name: runs[name].predictions().set_index("sample_id")[POINT] for name in results.methods}
    lines, (width, height) = -(-len(chosen) // 2), dataset.screen
    figure = new_figure(10, 0.5 + 0.1 * len(estimates) + lines * min(0.3 + 3.3 * height / width, 4))
    panels = figure.subplots(lines, 4, squeeze=False, width_ratios=[1, 2.3] * 2).reshape(-1, 2)
    for (face, road), row in zip(panels, chosen.to_dict("records"), strict=False):
        face.imshow(read_image(row["face"]))
        face.set_title(f"{row['driver']}, {row['split']}", fontsize=9, parse_math=False)
        road.imshow(_road_frame(dataset, row), extent=(0, width, height, 0), alpha=0.6)
        road.plot(row["x"], row["y"], "o", color=_TRUTH, fillstyle="none", ms=17, mew=2.5, clip_on=False, label="Truth")
        for (name, points), colour, marker in zip(estimates.items(), cycle(_without_green(COLOURS)), cycle(MARKERS)):
            x, y = dataset.screen.clamp(points.reindex([row["sample_id"]]).to_numpy()[0])
            road.plot([row["x"], x], [row["y"], y], color=colour, linewidth=0.8)
            road.plot(x, y, marker, color=colour, ms=7, markeredgecolor="white", clip_on=False, label=name)
        road.set(xlim=(0, width), ylim=(height, 0))
    for panel in panels.flat:
        panel.set(xticks=[], yticks=[], frame_on=False)
    title = "Synthetic data" if results.synthetic else None
    figure.legend(
        *panels[0, 1].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False, title=title
    )
    return figure


def varied_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Frames of different drivers, with targets far apart. No error has a part in the choice.

    Each is, of a few that are drawn at random, the one whose target lies farthest from those chosen so far.
    """
    rng, chosen = np.random.default_rng(0), rows[:0]
    splits = [split for split, count in _ROWS.items() for _ in range(count) if (rows["split"] == split).any()]
    for split in splits or [""] * sum(_ROWS.values()):
        pool = (rows[rows["split"] == split] if split else rows).drop(chosen.index, errors="ignore")
        if len(new := pool[~pool["driver"].isin(chosen["driver"])]):
            pool = new
        pool = pool.sample(min(len(pool), _CANDIDATES), random_state=rng)
        gaps = np.linalg.norm(pool[POINT].to_numpy()[:, None] - chosen[POINT].to_numpy(), axis=2)
        chosen = pd.concat([chosen, pool.iloc[np.argsort(-gaps.min(axis=1, initial=np.inf))[:1]]])
    return chosen


def _without_green(colours: list[str]) -> list[str]:
    return colours[:2] + colours[3:]


def _road_frame(dataset: Dataset, row: dict) -> np.ndarray:
    """Grey where the data has no road video, or it has moved."""
    stored, number = dataset.road_videos.get(row["sample_id"].rsplit("/", 1)[0]), row.get("road_frame", np.nan)
    size = (_ROAD_PX, round(_ROAD_PX * dataset.screen.height / dataset.screen.width))
    if stored is None or pd.isna(number) or not all(map(Path.is_file, (road := Recording.from_json(stored)).files)):
        return np.full((size[1], size[0], 3), 220, np.uint8)
    video = Video(road)
    times_s = video.frame_times_s()
    return video.frame_at(times_s[min(int(number), len(times_s) - 1)] - 1e-3).rgb(size)
