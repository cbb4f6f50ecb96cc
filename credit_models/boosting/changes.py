"""Trees that give how the margin changes as some columns go through a list of settings.

A tree is scored only at the few settings where one of its splits turns, and only along the paths to those splits.
Trying 44 ages so costs less than scoring once.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from credit_models.boosting.layout import splits_of, tests_of, trees_of

Tree = dict[str, Any]
_BY_NODE = ("split_indices", "split_conditions", "default_left", "left_children", "right_children")


def changes_of(booster: dict[str, Any], columns: np.ndarray, settings: np.ndarray) -> dict[str, Any]:
    """A booster whose output k is the margin with `columns` at setting k, less that at the setting before."""
    values = dict(zip(columns.tolist(), settings.T.astype(np.float32), strict=True))
    found = [each for tree in trees_of(booster) for each in _changes(tree, values)]
    model = {"trees": [tree for tree, _ in found], "tree_info": [output for _, output in found]}
    shape = {"base_score": str([0] * len(settings)), "num_class": len(settings)}
    learner = {
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": booster["learner"]["learner_model_param"] | shape,
        "objective": {"name": "multi:softprob"},
    }
    return {"learner": learner}


def _changes(tree: Tree, values: Mapping[int, np.ndarray]) -> Iterator[tuple[Tree, int]]:
    splits = splits_of(tree)
    tests = zip(splits, tests_of(tree, splits), strict=True)
    turns = {
        split.path: test.goes_right(values[test.column]) for split, test in tests if test.column in values
    }
    for step in np.flatnonzero(np.diff(list(turns.values())).any(axis=0)) + 1 if turns else ():
        turning = [path for path, right in turns.items() if right[step] != right[step - 1]]
        for setting, sign in (step, 1), (step - 1, -1):
            settled = {path[-1]: right[setting] for path, right in turns.items()}
            yield _pruned(tree, settled, turning, sign), int(step)


def _pruned(tree: Tree, settled: Mapping[int, bool], turning: list[tuple[int, ...]], sign: int) -> Tree:
    """Without the splits that are `settled`, and worth 0 wherever a row meets no split that is `turning`."""
    above, ends = {node for path in turning for node in path}, {path[-1] for path in turning}
    nodes: list[list[Any]] = []
    numbers = {}

    def copy(node: int, counts: bool) -> int:
        while node in settled:
            counts |= node in ends
            node = tree["right_children" if settled[node] else "left_children"][node]
        number, children = len(nodes), (tree["left_children"][node], tree["right_children"][node])
        if children[0] < 0 or not (counts or node in above):
            nodes.append([0, sign * counts * tree["split_conditions"][node], 0, -1, -1])
        else:
            numbers[node] = number
            nodes.append([tree[name][node] for name in _BY_NODE[:3]])
            nodes[number] += [copy(child, counts) for child in children]
        return number

    copy(0, False)
    categorical = {"categories_nodes": [numbers.get(node, -1) for node in tree["categories_nodes"]]}
    return tree | categorical | dict(zip(_BY_NODE, zip(*nodes, strict=True), strict=True))
