"""Figure 5.3: faces, their road frames, and each method's point beside the truth."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dgaze_st.core.datasets import Dataset
from dgaze_st.core.tables import POINT, read_table
from dgaze_st.evaluation.results import Results
from dgaze_st.vision.images import read_image
from dgaze_st.vision.video import Video

_ROWS = {"set1": 4, "unseen": 2}
"""As in the thesis: four known drivers, then two new ones."""
_ROAD_PX = 384


def qualitative_figure(results: Results, dataset: Dataset) -> Figure | None:
    """The frames are drawn at random, not chosen by their errors. With several seeds, the first run is shown."""
    rows = dataset.usable_rows().dropna(subset="x").sample(frac=1, random_state=0)
    rows = rows.iloc[rows.groupby(["split", "driver"]).cumcount().argsort(kind="stable")]  # One of each driver first.
    chosen = pd.concat(rows[rows["split"] == split].head(count) for split, count in _ROWS.items())
    chosen = chosen if len(chosen) else rows.head(sum(_ROWS.values()))
    if chosen.empty:
        return None
    runs = {method: next(run for name, run in results.runs if name == method) for method in results.methods}
    estimates = {
        name: read_table(run.final_iteration().predictions).set_index("sample_id") for name, run in runs.items()
    }

    figure = Figure(figsize=(1.2 + 1.9 * (len(runs) + 1), 0.6 + 1.15 * len(chosen)), layout="constrained")
    grid = figure.subplots(len(chosen), len(runs) + 2, squeeze=False, width_ratios=[0.6, *[1] * (len(runs) + 1)])
    for panels, row in zip(grid, chosen.to_dict("records"), strict=True):
        panels[0].imshow(read_image(row["face"]))
        panels[0].set_ylabel(f"{row['driver']}\n{row['split']}", fontsize=8, parse_math=False)
        road = _road_frame(dataset, row)
        for panel, points in zip(panels[1:], [None, *estimates.values()], strict=True):
            panel.imshow(road, extent=(0, *dataset.screen, 0))
            if points is not None:
                estimate = dataset.screen.clamp(points.reindex([row["sample_id"]])[POINT].to_numpy()[0])
                panel.plot(
                    row["x"], row["y"], "o", color="#00c000", markersize=9, markeredgecolor="white", clip_on=False
                )
                panel.plot(*estimate, "o", color="red", markersize=6, markeredgecolor="white", clip_on=False)
    for panel, title in zip(grid[0], ["Driver", "Road", *runs], strict=True):
        panel.set_title(title.replace(", ", ",\n"), fontsize=8)
    for panel in grid.flat:
        panel.set(xticks=[], yticks=[])
    figure.supxlabel("Green: truth. Red: estimate." + (" Synthetic data." if results.synthetic else ""), fontsize=9)
    return figure


def _road_frame(dataset: Dataset, row: dict) -> np.ndarray:
    """Light grey where the data has no road video, or it has moved."""
    path, number = Path(dataset.road_videos.get(row["sample_id"].rsplit("/", 1)[0], "")), row.get("road_frame", np.nan)
    size = (_ROAD_PX, round(_ROAD_PX * dataset.screen.height / dataset.screen.width))
    if not path.is_file() or pd.isna(number):
        return np.full((size[1], size[0], 3), 230, np.uint8)
    video = Video(path)
    times_s = video.frame_times_s()
    return video.frame_at(times_s[min(int(number), len(times_s) - 1)] - 1e-3).rgb(size)
