"""Charts of single features, and of how they relate."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from scorehouse.jobs.reports.charts.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE,
    WIDE,
    chart,
    frame,
    in_percent,
    legend,
    listing,
    margin_for,
    shortened,
)

_MOST_ANNOTATED = 20
_DIVERGING = LinearSegmentedColormap.from_list("diverging", [ORANGE, "#f7f9fb", BLUE])


@chart
def bad_rate_by_bin(bins: pd.DataFrame) -> Axes:
    """Bars for the training rows, dots for the holdout."""
    axes = frame(3.2, 1.75, left=0.48, right=0.05, bottom=0.22, top=0.22)
    places = bins["number"].to_numpy()
    axes.bar(places, bins["bad_rate"], 0.7, color=PALE)
    axes.plot(places, bins["holdout_bad_rate"], "o", color=ORANGE, markersize=4)
    axes.set_xticks(places[:: 1 + len(places) // 15])
    axes.set(xlim=(0.4, len(places) + 0.6), ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    in_percent(axes.yaxis)
    axes.set_title("Bad rate by bin", loc="left", fontsize=9, color=GREY, y=1)
    return axes


@chart
def ranking(names: pd.Series, values: pd.Series, label: str, kept: pd.Series | None = None) -> Axes:
    axes = listing(names, x=label)
    chosen = np.ones(len(names), bool) if kept is None else kept.to_numpy(bool)
    for rows, colour, name in ((chosen, BLUE, "kept"), (~chosen, "#a3adb8", "dropped")):
        if rows.any():
            axes.barh(np.flatnonzero(rows), values[rows], 0.65, color=colour, label=name)
    if not chosen.all():
        legend(axes)
    return axes


@chart
def correlations(matrix: pd.DataFrame) -> Axes:
    size = len(matrix)
    labels = [f"{shortened(name)}  {number}" for number, name in enumerate(matrix.index, start=1)]
    axes = frame(WIDE, 0.4 + 0.27 * size, left=margin_for(labels), bottom=0.3, top=0.1, grid="")
    values = matrix.to_numpy()
    edges = np.arange(size + 1) - 0.5
    axes.pcolormesh(edges, edges, values, cmap=_DIVERGING, vmin=-1, vmax=1, edgecolors="white", linewidth=0.5)
    least = 0.1 if size <= _MOST_ANNOTATED else 0.3
    for row, column in np.argwhere((np.abs(values) >= least) & ~np.eye(size, dtype=bool)):
        value = values[row, column]
        text = f"{value:.2f}" if size <= _MOST_ANNOTATED else f"{value:.1f}"
        axes.text(
            column, row, text, ha="center", va="center", size=7.5, color="white" if value > 0.6 else INK
        )
    axes.set_xticks(range(size), list(map(str, range(1, size + 1))))
    axes.set_yticks(range(size), labels)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    return axes


@chart
def omissions(features: pd.DataFrame) -> Axes:
    axes = listing(
        features["feature"],
        x="Balanced accuracy lost without the feature, with its standard deviation over folds",
    )
    kept, difference, spread = (
        features[name].to_numpy() for name in ("kept", "difference", "difference_spread")
    )
    for rows, colour, name in ((kept, "#7fa6cf", "kept"), (~kept, "#eba55f", "dropped")):
        if rows.any():
            axes.barh(np.flatnonzero(rows), difference[rows], 0.65, color=colour, label=name)
    axes.hlines(range(len(features)), difference - spread, difference + spread, INK, linewidth=1)
    axes.axvline(0, color=GREY, linewidth=1)
    in_percent(axes.xaxis)
    legend(axes)
    return axes
