"""How well scores separate goods from bads, and how true PDs are."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from scorehouse.jobs.reports.charts.canvas import (
    BLUE,
    GREY,
    HALF,
    INK,
    ORANGE,
    PALE,
    STATUS,
    WIDE,
    chart,
    frame,
    in_percent,
    legend,
    listing,
    shortened,
)
from scorehouse.jobs.reports.formats import written


@chart
def roc(points: pd.DataFrame, aucs: Mapping[str, float | None]) -> Axes:
    """`aucs` names the curves to draw."""
    axes = frame(x="False positive rate", y="True positive rate", grid="xy")
    axes.plot([0, 1], [0, 1], color=PALE, linewidth=1)
    for outcome, auc in aucs.items():
        own = points[points["outcome"] == outcome]
        name = {"bad": "any default"}.get(outcome, outcome)
        style = {"color": INK, "linestyle": "--"} if outcome == "average" else {}
        axes.plot(
            np.append(0, own["false_positive_rate"]),
            np.append(0, own["true_positive_rate"]),
            label=f"{name}: AUC {written(auc, 'figure')}",
            **style,  # type: ignore[arg-type]
        )
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    axes.legend(loc="lower right")
    in_percent(axes.xaxis, axes.yaxis)
    return axes


@chart
def separation(cutoffs: pd.DataFrame) -> Axes:
    axes = frame(x="Score", y="Share below the score", grid="xy")
    score, goods, bads = (cutoffs[name] for name in ("score", "goods_refused_share", "bads_refused_share"))
    axes.plot(score, goods, label="goods")
    axes.plot(score, bads, label="bads")
    widest = (bads - goods).abs().fillna(0).idxmax()
    axes.vlines(
        score[widest], goods[widest], bads[widest], INK, linewidth=1.2, label=f"widest at {score[widest]}"
    )
    in_percent(axes.yaxis)
    legend(axes)
    return axes


@chart
def score_distribution(cutoffs: pd.DataFrame) -> Axes:
    low, high = cutoffs["score"].min(), cutoffs["score"].max() + 1
    edges = np.asarray(MaxNLocator(30, steps=[1, 2, 5, 10], integer=True).tick_values(low, high))
    axes = frame(x="Score", y="Share of the class")
    for name, colour in (("goods", BLUE), ("bads", ORANGE)):
        counts, _ = np.histogram(cutoffs["score"] + 0.5, edges, weights=cutoffs[name])
        shares = counts / (counts.sum() or 1)
        axes.stairs(
            shares, edges, fill=True, facecolor=f"{colour}44", edgecolor=colour, linewidth=1.2, label=name
        )
    in_percent(axes.yaxis)
    legend(axes)
    return axes


def _observed(axes: Axes, at: pd.Series | np.ndarray, rows: pd.DataFrame, label: str) -> None:
    axes.vlines(at, rows["bad_rate_low"], rows["bad_rate_high"], BLUE, linewidth=1.2)
    axes.plot(at, rows["bad_rate"], "o", color=BLUE, label=label)


@chart
def calibration(deciles: pd.DataFrame) -> Axes:
    axes = frame(x="Mean PD", y="Bad rate", grid="xy")
    axes.axline((0, 0), slope=1, color=GREY, linewidth=1, linestyle=":", label="perfect")
    _observed(axes, deciles["mean_pd"], deciles, "bad rate, with 95% interval")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    in_percent(axes.xaxis, axes.yaxis)
    legend(axes)
    return axes


@chart
def grade_calibration(grades: pd.DataFrame, half: bool = False) -> Axes:
    axes, places = frame(HALF if half else WIDE, x="Grade"), np.arange(len(grades))
    axes.bar(places, grades["mean_pd"], 0.55, color=PALE, label="mean PD")
    _observed(axes, places, grades, "bad rate")
    for status in ("watch", "alert"):
        if (failed := (grades["status"] == status).to_numpy()).any():
            axes.plot(
                places[failed],
                grades["bad_rate"][failed],
                "D",
                color=STATUS[status],
                ms=7,
                label=status,
                clip_on=False,
            )
    axes.set_xticks(places, list(map(shortened, grades["grade"])))
    in_percent(axes.yaxis)
    legend(axes)
    return axes


@chart
def trade_off(cutoffs: pd.DataFrame, column: str, label: str, approval_rate: float) -> Axes:
    axes = frame(HALF, 2.7, x="Approval rate", y=label, grid="xy")
    axes.plot(cutoffs["approval_rate"], cutoffs[column])
    axes.axvline(approval_rate, color=ORANGE, linewidth=1.2, linestyle="--", label="this version's decisions")
    axes.set(xlim=(0, 1.01), ylim=(min(0, cutoffs[column].min()), None))
    in_percent(axes.xaxis, *[axes.yaxis] * (column == "bad_rate"))
    legend(axes)
    return axes


@chart
def league(models: pd.DataFrame) -> Axes:
    axes = listing(models["model"], x="Cross-validated AUC, with 95% interval", row=0.28)
    for yardstick, colour, label in ((False, BLUE, "model kind"), (True, GREY, "benchmark")):
        places = np.flatnonzero(models["yardstick"] == yardstick)
        own = models.iloc[places]
        axes.hlines(places, own["auc_low"], own["auc_high"], colour)
        axes.plot(own["auc"], places, "o", color=colour, markersize=6, label=label)
    legend(axes)
    return axes
