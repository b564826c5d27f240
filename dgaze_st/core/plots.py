"""What all figures share. None needs a display or pyplot."""

import io
from pathlib import Path
from typing import Any

import matplotlib as mpl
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
