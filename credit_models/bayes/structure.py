"""Choose each attribute's parent from the gains of the possible edges."""

import networkx as nx
import numpy as np

_GAIN_STEP = 1e-6


def best_forest(gains: np.ndarray) -> list[tuple[int, int]]:
    """The (parent, child) edges of greatest total `gains[parent, child]`, with no cycle or second parent."""
    nodes = len(gains)
    graph = nx.DiGraph()
    for parent, child in np.argwhere((gains > _GAIN_STEP) & ~np.eye(nodes, dtype=bool)).tolist():
        # Many edges gain the same in both directions. Whole numbers keep rounding error from choosing
        # between those, and the added position makes the earliest column the root.
        graph.add_edge(parent, child, weight=round(gains[parent, child] / _GAIN_STEP) * nodes**2 + child)
    return sorted(nx.maximum_branching(graph).edges) if graph else []


def best_tree(gains: np.ndarray) -> list[tuple[int, int]]:
    """The same, but joining every node, from the best root."""
    # All spanning trees have as many edges, so a shift keeps their order; once all gains are positive,
    # the best forest spans.
    return best_forest(gains - gains.min(initial=0) + 1)
