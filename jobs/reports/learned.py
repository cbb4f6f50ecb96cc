"""A model's description, arranged for the page: a tree as an outline, a network as its edges."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from scorehouse.jobs.reports.formats import with_short_cuts

_ROOT, _AND = "everyone", " and "
_PARENT = "parent in class "


def learned_content(
    learned: Mapping[str, pd.DataFrame], states: tuple[str, ...], smallest: int
) -> dict[str, Any]:
    edges = _edges(learned["Network"], states) if "Factors" in learned else None
    return {
        "learned": for_readers(learned),
        "tree": _outline(learned["Leaves"], learned["Splits"], smallest) if "Leaves" in learned else None,
        "edges": edges,
        "nodes": [] if edges is None else _parents_first(edges),
    }


def for_readers(learned: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Without the name of the code that walks the trees, which changes no score."""
    return {title: table.drop(columns="scored_by", errors="ignore") for title, table in learned.items()}


def _outline(leaves: pd.DataFrame, splits: pd.DataFrame, smallest: int) -> list[dict[str, Any]]:
    """The nodes, depth first, with the safest branch of each split first."""
    forks, rules = splits["among"].tolist(), leaves["rule"]
    sizes, bads = leaves["rows"].to_numpy(), (leaves["rows"] * leaves["bad_rate"]).to_numpy()
    loans = leaves.get("loans", leaves["rows"]).to_numpy()

    def parent_of(rule: str) -> str:
        return max((fork for fork in forks if rule.startswith(fork + _AND)), key=len, default=_ROOT)

    children: dict[str, list[dict[str, Any]]] = {}
    nodes = [({"rule": fork}, rules.str.startswith(fork + _AND) | (fork == _ROOT)) for fork in forks]
    nodes += [(leaf, np.arange(len(leaves)) == at) for at, leaf in enumerate(leaves.to_dict("records"))]
    for node, members in nodes:
        rule, size = node["rule"], sizes[members].sum()
        parent = "" if rule == _ROOT else parent_of(rule)
        node |= {
            "rows": loans[members].sum(),
            "bad_rate": bads[members].sum() / size,
            "test": rule.removeprefix(parent + _AND),
        }
        children.setdefault(parent, []).append(node)

    def walk(parent: str, depth: int) -> Iterator[dict[str, Any]]:
        for node in sorted(children[parent], key=lambda each: each["bad_rate"]):
            hidden = (
                {} if node["rows"] >= smallest else {name: None for name in node if name.endswith("_rate")}
            )
            yield {**node, **hidden, "depth": depth}
            if "leaf" not in node:
                yield from walk(node["rule"], depth + 1)

    outline = list(walk("", 0))
    tests = with_short_cuts(node["test"] for node in outline)
    return [node | {"test": test} for node, test in zip(outline, tests, strict=True)]


def _edges(table: pd.DataFrame, states: tuple[str, ...]) -> pd.DataFrame:
    names = {
        "parent": "",
        **{f"{_PARENT}{label}": f"class {label}: {state}" for label, state in enumerate(states)},
    }
    parents = table.set_index("feature")[[name for name in names if name in table]].rename(columns=names)
    edges = parents.stack().rename_axis(["feature", "network"]).rename("parent").reset_index()
    return edges[edges["parent"] != ""]


def _parents_first(edges: pd.DataFrame) -> list[str]:
    """The linked features, each soon after its parent, which keeps the arcs short."""
    import networkx as nx

    graph = nx.DiGraph(list(zip(edges["parent"], edges["feature"], strict=True)))
    roots = sorted(graph, key=graph.in_degree)
    return list(dict.fromkeys(node for root in roots for node in nx.dfs_preorder_nodes(graph, root)))
