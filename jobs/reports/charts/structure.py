"""The shape of a Bayesian network."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from scorehouse.jobs.reports.charts.canvas import BLUE, HALF, INK, chart, listing

_ROW_HEIGHT = 0.3


@chart
def network(edges: pd.DataFrame, nodes: list[str]) -> Axes:
    """An arc from each `parent` to its `feature`."""
    axes = listing(nodes, HALF, row=_ROW_HEIGHT)
    room = 0.9 * HALF * axes.get_position().width
    for parent, child in zip(
        edges["parent"].map(nodes.index), edges["feature"].map(nodes.index), strict=True
    ):
        # An arc rises by half its bend times its length. Long ones bend less, to stay in the frame.
        bend = min(1.2, 2 * room / (_ROW_HEIGHT * len(nodes))) * (1 if parent > child else -1)
        style = {"arrowstyle": "-|>", "mutation_scale": 11, "shrinkA": 4, "shrinkB": 4, "color": BLUE}
        axes.add_patch(FancyArrowPatch((0, parent), (0, child), connectionstyle=f"arc3,rad={bend}", **style))  # type: ignore[arg-type]
    axes.plot([0] * len(nodes), range(len(nodes)), "o", color=INK)
    axes.set(xlim=(-0.03, 1), xticks=[])
    axes.spines[:].set_visible(False)
    return axes
