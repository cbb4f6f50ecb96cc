"""A tree as tables that a person can read."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from credit_models.binning.bins import MISSING_BIN, Bins, number_label
from credit_models.chaid.tree import Split, Tree
from credit_models.features import UNSEEN, is_among

# By feature name, the encoded values that are replaced before they reach the tree. No rule names them.
Replaced = Mapping[str, np.ndarray]


def leaf_table(tree: Tree, replaced: Replaced) -> pd.DataFrame:
    """A row per leaf, in the tree's order, with the training rows that its rule holds."""
    rules, counts = _node_rules(tree, replaced), tree.counts[tree.leaves]
    table = pd.DataFrame(
        {
            "leaf": np.arange(1, len(counts) + 1),
            "rule": [rules[position] for position in tree.leaves],
            "rows": tree.leaf_sizes,
            "loans": [tree.nodes[position].loans for position in tree.leaves.tolist()],
            "share": tree.leaf_sizes / tree.leaf_sizes.sum(),
            "bad_rate": counts[:, 1:].sum(axis=1) / tree.leaf_sizes,
        }
    )
    if counts.shape[1] > 2:
        for state in range(1, counts.shape[1]):
            table[f"state_{state}_rate"] = counts[:, state] / tree.leaf_sizes
    return table


def split_table(tree: Tree, replaced: Replaced) -> pd.DataFrame:
    rules = _node_rules(tree, replaced)
    rows = [
        (rules[at], split.bins.feature.name, len(split.groups), split.chi_squared, split.log_p / math.log(10))
        for at, split, _ in tree.forks
    ]
    return pd.DataFrame(rows, columns=["among", "feature", "branches", "chi_squared", "log10_p"])


def _node_rules(tree: Tree, replaced: Replaced) -> list[str]:
    paths: list[list[str]] = [[]]
    for position, split, _ in tree.forks:
        paths += [
            [*paths[position], _condition(split, branch, replaced)] for branch in range(len(split.groups))
        ]
    return [" and ".join(path) or "everyone" for path in paths]


def _condition(split: Split, branch: int, replaced: Replaced) -> str:
    bins, name = split.bins, split.bins.feature.name
    start = bins.ordinary.start
    levels = np.flatnonzero(split.branch_of_level[: bins.unseen] == branch).tolist()
    absent = is_among(np.array([np.nan, *bins.feature.special_codes]), replaced[name])
    levels = [level for level in levels if level >= start or not absent[level]]
    ordinary = [level - start for level in levels if level >= start]
    if bins.feature.categorical:
        members = {code for level in ordinary for code in bins.groups[level]} - set(replaced[name].tolist())
        tests = [_categories(bins, members)] if members else []
    else:
        tests = [_range(bins, ordinary)] if ordinary else []
    codes = enumerate(bins.feature.special_codes, start=1)
    tests += [f"{name} = special {number_label(code)}" for level, code in codes if level in levels]
    others = ["missing"] if MISSING_BIN in levels else []
    if bins.feature.categorical and branch == split.largest and UNSEEN not in replaced[name]:
        others.append("unseen")
    if not tests and not others:
        return f"{name} has a value that is never scored as it stands"
    text = " or ".join([*tests, *others]) if tests else f"{name} is {' or '.join(others)}"
    return f"({text})" if len(tests) + len(others) > 1 else text


def _categories(bins: Bins, codes: set[int]) -> str:
    joined = Bins(bins.feature, groups=(tuple(sorted(codes)),))
    return f"{bins.feature.name} in {joined.definitions[joined.ordinary.start]}"


def _range(bins: Bins, intervals: list[int]) -> str:
    name, ends = bins.feature.name, ["", *map(number_label, bins.cuts), ""]
    low, high = ends[intervals[0]], ends[intervals[-1] + 1]
    if low:
        return f"{low} < {name} <= {high}" if high else f"{name} > {low}"
    return f"{name} <= {high}" if high else f"{name} has an ordinary value"
