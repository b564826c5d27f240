"""MTGLS's Figures 3 and 4."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage

from dgaze_st.core.plots import COLOURS, new_figure
from dgaze_st.gaze.directions import to_vectors

_MOST_PATCHES = 30
_GREEN, _ORANGE = "#00c000", "#ff8c00"


def calibration_figure(curve: pd.DataFrame, unit: str) -> Figure:
    """Figure 3, left and middle, from `calibration_curve`."""
    figure = new_figure(10, 3.8)
    people, lines = figure.subplots(1, 2)
    own = curve[curve["setting"] == "person-specific"].pivot_table("error", "driver", "samples")
    for shift, count, colour in ((-0.2, 0, "0.65"), (0.2, own.columns.max(), COLOURS[0])):
        people.bar(np.arange(len(own)) + shift, own[count], 0.4, color=colour, label=f"{count} own samples")
    people.set_xticks(range(len(own)), own.index, rotation=90, parse_math=False)
    people.set(xlabel="Person", ylabel=f"Error ({unit})")
    means = curve.pivot_table("error", "samples", "setting", sort=False)
    for (setting, line), colour, marker in zip(means.drop(0).items(), COLOURS, "os", strict=False):
        lines.plot(line, color=colour, marker=marker, label=setting)
    lines.axhline(means.loc[0].iloc[0], color="0.4", linestyle=":", label="no calibration")
    lines.set_xscale("log", base=2)
    lines.set_xticks(means.index[1:], map(str, means.index[1:]))
    lines.set(xlabel="Calibration samples", ylabel=f"Error ({unit})", ylim=(0, 1.1 * means.max(axis=None)))
    for axes in (people, lines):
        axes.legend(frameon=False, ncols=3, fontsize=9, loc="lower center", bbox_to_anchor=(0.5, 1))
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def embedding_figure(features: np.ndarray, eyes: np.ndarray, yaw: np.ndarray) -> Figure:
    """Figure 4, left: t-SNE of the features, DBSCAN's clusters, and the eye in the middle of each of the largest."""
    from sklearn.cluster import DBSCAN
    from sklearn.manifold import TSNE
    from sklearn.neighbors import NearestNeighbors

    places = TSNE(perplexity=min(30, len(features) // 4), random_state=0).fit_transform(features)
    # The paper's radius of 1 belongs to its own plot's scale. Here it is the usual distance to the 12th neighbour.
    fewest = min(12, len(places))
    radius = np.median(NearestNeighbors(n_neighbors=fewest).fit(places).kneighbors(places)[0][:, -1])
    clusters = DBSCAN(max(float(radius), 1e-6), min_samples=fewest).fit_predict(places)
    figure = new_figure(12, 6)
    by_cluster, by_yaw = figure.subplots(1, 2, subplot_kw={"xticks": [], "yticks": []})
    by_cluster.scatter(*places[clusters < 0].T, s=4, color="0.85")
    by_cluster.scatter(*places[clusters >= 0].T, s=6, c=clusters[clusters >= 0] % 20, cmap="tab20", vmin=0, vmax=19)
    for cluster in pd.Series(clusters[clusters >= 0]).value_counts().index[:_MOST_PATCHES]:
        members = np.flatnonzero(clusters == cluster)
        middle = members[np.linalg.norm(places[members] - places[members].mean(axis=0), axis=1).argmin()]
        picture = OffsetImage(eyes[middle, 14:-14], zoom=0.55, cmap="gray")
        by_cluster.add_artist(AnnotationBbox(picture, places[middle], (0, 14), boxcoords="offset points", pad=0))
    by_cluster.set_title(f"t-SNE of {len(places):,} eyes; DBSCAN finds {clusters.max() + 1} clusters", fontsize=10)
    figure.colorbar(by_yaw.scatter(*places.T, s=6, c=yaw, cmap="coolwarm"), label="True yaw (degrees), or else x (px)")
    by_yaw.set_title("The same, coloured by a label that pre-training never saw", fontsize=10)
    return figure


def arrows_figure(eyes: np.ndarray, predicted_deg: np.ndarray, truth_deg: np.ndarray) -> Figure:
    """Figure 4, right: on each eye, the true gaze in green and the estimate in orange."""
    length = 0.95 / np.abs(to_vectors(np.vstack([predicted_deg, truth_deg]))[:, :2]).max(initial=0.25)
    rows = -(-len(eyes) // 6)
    figure = new_figure(10, 0.4 + 1.7 * rows)
    panels = figure.subplots(rows, 6, squeeze=False).ravel()
    for panel, eye, *angles in zip(panels, eyes, truth_deg, predicted_deg, strict=False):
        panel.imshow(eye, "gray", extent=(-1, 1, -1, 1))
        for (right, up, _), colour in zip(to_vectors(np.array(angles)), (_GREEN, _ORANGE), strict=True):
            panel.arrow(0, 0, -length * right, length * up, color=colour, width=0.025, length_includes_head=True)
        panel.set(xlim=(-1, 1), ylim=(-1, 1))
    for panel in panels:
        panel.axis("off")
    figure.supxlabel("Green: truth. Orange: estimate. The eyes were picked at random.", fontsize=9)
    return figure
