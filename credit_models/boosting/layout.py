"""An XGBoost model as the flat arrays that the kernels read.

A value becomes one byte: how many of its column's thresholds it reaches, or MISSING. Every split, numeric
or categorical, is then a few ranges of bytes that go right. Leaves are numbered as a tree grows: a split
leaves its number to the left child and gives the next free one to the right child.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from credit_models.boosting.lookup import PAGE

MAX_DEPTH = 6
MAX_LEAVES = 2**MAX_DEPTH
MISSING = 255
MAX_THRESHOLDS = MISSING - 1
# A categorical column has a threshold at each code, and one past the last.
MAX_CATEGORIES = MAX_THRESHOLDS - 1
# XGBoost may add a threshold below a column's first bin and one above its last.
MAX_BINS = MAX_THRESHOLDS - 2
NO_PARENT = -1


class BeyondLimits(Exception):
    """The kernels cannot run this model."""


class Layout(NamedTuple):
    """An array named `*_starts` cuts the arrays below it into runs: by column, by tree and by split."""

    base_margins: np.ndarray
    threshold_starts: np.ndarray
    thresholds: np.ndarray
    tree_outputs: np.ndarray
    leaf_pages: np.ndarray
    split_starts: np.ndarray
    columns: np.ndarray
    parents: np.ndarray
    leaves: np.ndarray
    range_starts: np.ndarray
    range_lows: np.ndarray
    range_widths: np.ndarray


class Split(NamedTuple):
    """`parent` counts among the tree's splits, and `path` lists the nodes from the root to this one."""

    path: tuple[int, ...]
    parent: int
    leaf: int


def splits_of(tree: dict[str, Any]) -> list[Split]:
    """A tree's splits, parents first."""
    left, right = tree["left_children"], tree["right_children"]
    splits = [Split((0,), NO_PARENT, 0)] if left[0] >= 0 else []
    for position, split in enumerate(splits):
        if len(split.path) > MAX_DEPTH:
            raise BeyondLimits(f"A tree is deeper than {MAX_DEPTH}.")
        node = split.path[-1]
        for child, leaf in (left[node], split.leaf), (right[node], position + 1):
            if left[child] >= 0:
                splits.append(Split((*split.path, child), position, leaf))
    return splits


def trees_of(booster: dict[str, Any]) -> list[dict[str, Any]]:
    return booster["learner"]["gradient_booster"]["model"]["trees"]


def lay_out(booster: dict[str, Any]) -> Layout:
    """The layout of a booster in XGBoost's JSON format. Raises BeyondLimits."""
    learner = booster["learner"]
    if learner["gradient_booster"]["name"] != "gbtree":
        raise BeyondLimits("The booster is not a plain sum of trees.")
    trees = trees_of(booster)
    splits = [splits_of(tree) for tree in trees]
    tests = [test for tree, own in zip(trees, splits, strict=True) for test in tests_of(tree, own)]
    thresholds = _thresholds(tests, int(learner["learner_model_param"]["num_feature"]))
    bytes_by_threshold = [{value: byte for byte, value in enumerate(own, start=1)} for own in thresholds]
    ranges = [_ranges(test, bytes_by_threshold[test.column]) for test in tests]
    leaf_values = [_leaf_values(tree, own) for tree, own in zip(trees, splits, strict=True)]
    return Layout(
        base_margins=base_margins(learner),
        threshold_starts=_starts(thresholds),
        thresholds=np.array([value for own in thresholds for value in own], dtype=np.float32),
        tree_outputs=np.array(learner["gradient_booster"]["model"]["tree_info"], dtype=np.intp),
        leaf_pages=np.array(leaf_values, dtype=np.float32).reshape(-1, PAGE),
        split_starts=_starts(splits),
        columns=np.array([test.column for test in tests], dtype=np.intp),
        parents=np.array([split.parent for own in splits for split in own], dtype=np.intp),
        leaves=np.array([split.leaf for own in splits for split in own], dtype=np.uint8),
        range_starts=_starts(ranges),
        range_lows=np.array([low for own in ranges for low, _ in own], dtype=np.uint8),
        range_widths=np.array([stop - low for own in ranges for low, stop in own], dtype=np.uint8),
    )


class _Test(NamedTuple):
    """What goes right: the `categories` if there are any, or else values from `threshold` up."""

    column: int
    threshold: float
    categories: list[int] | None
    missing: bool

    def goes_right(self, values: np.ndarray) -> np.ndarray:
        known = (
            values >= np.float32(self.threshold)
            if self.categories is None
            else np.isin(values, self.categories)
        )
        return np.where(np.isnan(values), self.missing, known)


def tests_of(tree: dict[str, Any], splits: list[Split]) -> Iterator[_Test]:
    segments = zip(
        tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
    )
    categories = {node: tree["categories"][start : start + size] for node, start, size in segments}
    for split in splits:
        node = split.path[-1]
        column, threshold = tree["split_indices"][node], tree["split_conditions"][node]
        yield _Test(column, threshold, categories.get(node), not tree["default_left"][node])


def _thresholds(tests: list[_Test], columns: int) -> list[list[float]]:
    found: list[set[float]] = [set() for _ in range(columns)]
    for test in tests:
        if test.categories is None:
            found[test.column].add(test.threshold)
        else:
            found[test.column].update(range(max(test.categories, default=0) + 2))
    if any(len(own) > MAX_THRESHOLDS for own in found):
        raise BeyondLimits("A column has more thresholds or categories than a byte can tell apart.")
    return [sorted(own) for own in found]


def _ranges(test: _Test, byte_of: dict[float, int]) -> list[tuple[int, int]]:
    """The half-open ranges of bytes that go right. There is always one, though it may be empty."""
    if test.categories is None:
        return [(byte_of[test.threshold], MISSING + test.missing)]
    members = {byte_of[category] for category in test.categories} | ({MISSING} if test.missing else set())
    lows = sorted(byte for byte in members if byte - 1 not in members)
    stops = sorted(byte + 1 for byte in members if byte + 1 not in members)
    return list(zip(lows, stops, strict=True)) or [(0, 0)]


def _leaf_values(tree: dict[str, Any], splits: list[Split]) -> list[float]:
    # XGBoost keeps a leaf's value where a split has its threshold. Children overwrite their parents here.
    numbers = tree["split_conditions"]
    values = [numbers[0]] + [0.0] * (MAX_LEAVES - 1)
    for position, split in enumerate(splits):
        values[split.leaf] = numbers[tree["left_children"][split.path[-1]]]
        values[position + 1] = numbers[tree["right_children"][split.path[-1]]]
    return values


def base_margins(learner: dict[str, Any]) -> np.ndarray:
    scores = np.array(json.loads(learner["learner_model_param"]["base_score"]), dtype=np.float32)
    match learner["objective"]["name"]:
        case "binary:logistic":
            # Rounded at the same steps as XGBoost's own, so that the sums that start here stay equal.
            return -np.log((1 / scores - 1).astype(np.float64)).astype(np.float32)
        case "multi:softprob":
            return scores
    raise BeyondLimits("The objective is neither logistic nor softmax.")


def _starts(runs: list[Any]) -> np.ndarray:
    return np.cumsum([0, *map(len, runs)], dtype=np.intp)
