"""The shape of a Bayesian network."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from jobs.reports.charts.canvas import INK, SERIES, chart, legend, listing


@chart
def network(edges: pd.DataFrame, nodes: list[str]) -> Axes:
    """An arc from parent to child for each row of `edges`, in a colour for each `network`."""
    axes = listing(nodes, width=7, row=0.32)
    place = {name: number for number, name in enumerate(nodes)}
    keys = []
    for number, (name, own) in enumerate(edges.groupby("network", sort=False)):
        keys.append(Line2D([], [], color=SERIES[number], label=str(name)))
        for parent, child in zip(own["parent"].map(place), own["feature"].map(place), strict=True):
            # Every arc bends to the right, and those of a long list less, so that they stay in the frame.
            bend = min(0.9, 14 / len(nodes)) * (1 + 0.3 * number) * (1 if parent > child else -1)
            axes.add_patch(
                FancyArrowPatch(
                    (0, parent),
                    (0, child),
                    connectionstyle=f"arc3,rad={bend}",
                    arrowstyle="-|>",
                    mutation_scale=11,
                    shrinkA=4,
                    shrinkB=4,
                    color=SERIES[number],
                )
            )
    axes.plot([0] * len(nodes), range(len(nodes)), "o", color=INK)
    axes.set(xlim=(-0.02, 1), xticks=[])
    axes.spines[:].set_visible(False)
    if len(keys) > 1:
        legend(axes, keys, [key.get_label() for key in keys])
    return axes
