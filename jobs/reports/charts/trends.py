"""Published dates, one after another."""

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from scorehouse.jobs.config.oversight import Monitoring
from scorehouse.jobs.reports.charts.canvas import (
    BLUE,
    GREY,
    HALF,
    INK,
    ORANGE,
    RED,
    chart,
    frame,
    in_percent,
    legend,
    shortened,
)
from scorehouse.jobs.warehouse.tables import SCORE

_DATES_NAMED = 5
_GRADES_NAMED = 8


def over_dates(dates: pd.Index, y: str, height: float = 2.6) -> Axes:
    """Dates lie at equal steps, at their positions in `dates`."""
    axes = frame(HALF, height, y=y, bottom=0.3, right=0.3)
    named = range(len(dates) - 1, -1, -int(np.ceil(len(dates) / _DATES_NAMED)))
    axes.set_xticks(named, [str(dates[place]) for place in named], size=8)
    axes.set_xlim(-0.5, len(dates) - 0.5)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return axes


def marker_for(dates: pd.Index) -> str:
    return "o" if len(dates) <= 31 else ""


@chart
def stability_trend(drift: pd.DataFrame, marks: Monitoring) -> Axes:
    psi = drift.pivot(index="as_of_date", columns="feature", values="psi")
    axes, marker = over_dates(psi.index, "PSI or CSI"), marker_for(psi.index)
    axes.plot(psi[SCORE].to_numpy(), marker=marker, color=BLUE, label="score's PSI", zorder=3, clip_on=False)
    worst = psi.drop(columns=SCORE).max(axis=1).to_numpy()
    axes.plot(
        worst, marker=marker, color=GREY, linewidth=1.1, markersize=3.5, label="highest CSI", clip_on=False
    )
    for mark, colour, name in ((marks.watch, ORANGE, "watch"), (marks.alert, RED, "alert")):
        axes.axhline(mark, color=colour, linewidth=1, linestyle="--", label=name)
    axes.set_ylim(bottom=0)
    legend(axes)
    return axes


@chart
def rate_trend(summaries: pd.DataFrame, column: str, label: str) -> Axes:
    dates = pd.Index(summaries["as_of_date"])
    axes, versions = over_dates(dates, label, 2.2), summaries["model_version"].to_numpy()
    axes.plot(summaries[column].to_numpy(), marker=marker_for(dates))
    for place in np.flatnonzero(versions[1:] != versions[:-1]):
        axes.axvline(place + 0.5, color=INK, linewidth=0.8, linestyle=":")
        axes.text(place + 0.5, 1.02, versions[place + 1], transform=axes.get_xaxis_transform(), ha="center")
    axes.set_ylim(0, 1.15 * summaries[column].max() if column == "mean_pd" else 1.03)
    in_percent(axes.yaxis)
    return axes


@chart
def grade_trend(mix: pd.DataFrame) -> Axes:
    order = mix.groupby("grade")["position"].last().sort_values().index
    shares = mix.pivot(index="as_of_date", columns="grade", values="share")[order].fillna(0)
    axes = over_dates(shares.index, "Share of accounts")
    colours = matplotlib.colormaps["RdYlBu_r"](np.linspace(0.05, 0.95, len(order)))
    # One outline per grade, not a bar per date, keeps a long trend quick to draw.
    edges, tops = np.arange(len(shares) + 1) - 0.5, shares.cumsum(axis=1)
    areas = [
        axes.stairs(
            tops[grade], edges, baseline=(tops[grade] - shares[grade]).to_numpy(), fill=True, color=colour
        )
        for grade, colour in zip(order, colours, strict=True)
    ]
    if marker_for(shares.index):
        axes.vlines(edges, 0, 1, "white", linewidth=3)
    axes.set_ylim(0, 1)
    in_percent(axes.yaxis)
    step = int(np.ceil(len(order) / _GRADES_NAMED))
    legend(axes, areas[::step], list(map(shortened, order[::step])))
    return axes
