"""Exact TreeSHAP, tabulated.

What a leaf gives to each column on its path depends only on which way a row goes at the path's splits.
Those turns, root first, are the bits of the row's *pattern* at the leaf's parent. So each parent of a leaf
gets a table per column, indexed by pattern, and scoring a row takes only look-ups.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from credit_models.boosting.layout import Layout, splits_of, trees_of
from credit_models.boosting.lookup import PAGE

# Bounds the memory that tabulating takes.
_SPLITS_AT_ONCE = 256


class ShapTables(NamedTuple):
    """Pages of tables, cut into runs by split. A page serves one column, from its first pattern on."""

    page_starts: np.ndarray
    columns: np.ndarray
    first_patterns: np.ndarray
    pages: np.ndarray


def tabulate(booster: dict[str, Any], layout: Layout) -> ShapTables:
    none = np.empty(0, dtype=np.intp)
    parts = [(none, none, none, np.empty((0, PAGE), dtype=np.float32))]
    for depth, paths in _paths_by_depth(booster).items():
        for start in range(0, len(paths), _SPLITS_AT_ONCE):
            batch = paths[start : start + _SPLITS_AT_ONCE]
            splits, columns, turns, shares, values = map(np.array, zip(*batch, strict=True))
            tables = _leaf_tables(columns, turns, shares, values)
            # Rows alternate between left and right children, which share their parent's patterns.
            tables = np.pad(tables[::2] + tables[1::2], [(0, 0), (0, 0), (0, max(0, PAGE - 2**depth))])
            pages = tables.reshape(len(tables), depth, -1, PAGE).astype(np.float32)
            used = pages.any(axis=3)
            path, step, page = np.nonzero(used)
            parts.append((splits[::2][path], columns[::2][path, step], page * PAGE, pages[used]))
    splits, columns, first_patterns, pages = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(splits, kind="stable")
    page_starts = np.searchsorted(splits[order], np.arange(len(layout.columns) + 1))
    return ShapTables(page_starts, columns[order], first_patterns[order].astype(np.uint8), pages[order])


def _paths_by_depth(booster: dict[str, Any]) -> dict[int, list[tuple[Any, ...]]]:
    """The paths to both children of each split that has a leaf. A child that splits again is worth 0."""
    paths = defaultdict(list)
    every_split = ((tree, split) for tree in trees_of(booster) for split in splits_of(tree))
    for number, (tree, split) in enumerate(every_split):
        left, right, cover = tree["left_children"], tree["right_children"], tree["sum_hessian"]
        children = left[split.path[-1]], right[split.path[-1]]
        if all(left[child] >= 0 for child in children):
            continue
        columns = [tree["split_indices"][node] for node in split.path]
        for child in children:
            steps = list(zip(split.path, (*split.path[1:], child), strict=True))
            turns = [below == right[above] for above, below in steps]
            shares = [cover[below] / cover[above] for above, below in steps]
            value = tree["split_conditions"][child] if left[child] < 0 else 0.0
            paths[len(steps)].append((number, columns, turns, shares, value))
    return paths


def _leaf_tables(
    columns: np.ndarray, turns: np.ndarray, shares: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Leaves by steps by patterns: the Shapley value of each step's column, given at its first step.

    A known column lets a row through to the leaf or stops it (`passes`), and an unknown one lets through
    its share of the training cover (`flows`). In such a product game, the Shapley value of column j is
    (passes_j - flows_j) times the integral over t in [0, 1] of the others' t passes + (1 - t) flows.
    """
    depth = columns.shape[1]
    steps = np.arange(depth)
    first_use = (columns[:, :, None] == columns[:, None, :]).argmax(axis=2)
    # A column's later steps fold into its first, and remain as players that change nothing.
    owns = first_use[:, None, :] == steps[:, None]
    flows = np.where(owns, shares[:, None, :], 1.0).prod(axis=2)[:, :, None]
    bits = 1 << steps[::-1]
    wrong_turns = np.arange(2**depth) ^ (turns @ bits)[:, None]
    passes = (wrong_turns[:, None, :] & (owns @ bits)[:, :, None]) == 0
    gaps = passes - flows
    integral = np.zeros(gaps.shape)
    # The integrand is a polynomial of degree under `depth`, for which this many points are exact.
    for point, weight in zip(*np.polynomial.legendre.leggauss((depth + 1) // 2), strict=True):
        factors = flows + (point + 1) / 2 * gaps
        integral += weight / 2 * factors.prod(axis=1, keepdims=True) / factors
    return values[:, None, None] * gaps * integral
