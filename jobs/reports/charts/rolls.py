"""Roll rates and vintages."""

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from scorehouse.jobs.reports.charts import canvas
from scorehouse.jobs.reports.charts.canvas import chart, frame, in_percent, legend, listing, shortened
from scorehouse.jobs.reports.charts.trends import marker_for, over_dates

_COLOURS = {
    "forward": canvas.RED,
    "stay": canvas.PALE,
    "back": canvas.GREEN,
    "cure": canvas.BLUE,
    "closed": canvas.GREY,
    "other": canvas.PURPLE,
}


@chart
def roll_shares(moves: pd.DataFrame) -> Axes:
    axes, shares = listing(moves.index, canvas.HALF, "Share of accounts"), moves.fillna(0)
    starts = shares.cumsum(axis=1) - shares
    for move in shares:
        axes.barh(range(len(shares)), shares[move], left=starts[move], color=_COLOURS[move], label=move)
    axes.set_xlim(0, 1)
    in_percent(axes.xaxis)
    legend(axes)
    return axes


@chart
def roll_trend(rates: pd.DataFrame) -> Axes:
    axes = over_dates(rates.index, "Rolled forward from the state")
    lines = axes.plot(rates.to_numpy(), marker=marker_for(rates.index), markersize=3, clip_on=False)
    axes.set_ylim(bottom=0)
    in_percent(axes.yaxis)
    legend(axes, lines, list(map(shortened, rates.columns)))
    return axes


@chart
def vintage_curves(rates: pd.DataFrame) -> Axes:
    axes = frame(canvas.WIDE, 3.2, x="Months on book", y="Cumulative bad rate", right=1.2, top=0.15)
    colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(rates)))
    for (cohort, curve), colour in zip(rates.iterrows(), colours, strict=True):
        axes.plot(curve.dropna(), marker="o", markersize=3, color=colour, label=cohort, clip_on=False)
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 3, 6, 10]))
    in_percent(axes.yaxis)
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0, labelspacing=0.3)
    return axes
