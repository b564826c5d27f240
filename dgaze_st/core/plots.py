"""What all figures share. None needs a display or pyplot."""

import io
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dgaze_st.core.files import atomic

COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
"""Okabe and Ito's, which colour-blind readers can tell apart."""
MARKERS = "osD^vPX*"
"""These do the same in grey."""


class _NotebookFigure(Figure):
    """Jupyter shows a plain `Figure` only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        return png_bytes(self)


def new_figure(width_in: float, height_in: float, **options: Any) -> Figure:
    return _NotebookFigure(figsize=(width_in, height_in), layout="constrained", **options)


def draw_confusion(axes: Axes, counts: pd.DataFrame) -> None:
    """A matrix of counts with the true zones as its rows. The colour is the share of each row."""
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
    axes.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts.to_numpy()):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{count:,.0f}", color=colour, ha="center", va="center", fontsize=9)
    axes.set_xticks(range(counts.shape[1]), counts.columns, rotation=30, ha="right", parse_math=False)
    axes.set_yticks(range(counts.shape[0]), counts.index, parse_math=False)


def png_bytes(figure: Figure, dpi: int = 80) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=dpi)
    return png.getvalue()


def save_figure(figure: Figure, stem: Path) -> None:
    """As PNG, and as PDF with embedded TrueType fonts, which publishers ask for."""
    for suffix in (".png", ".pdf"):
        with atomic(stem.with_suffix(suffix)) as partial, mpl.rc_context({"pdf.fonttype": 42}):
            figure.savefig(partial, dpi=200)
        figure.set_layout_engine("none")  # It is laid out now, and that takes as long as drawing it.
