"""Exact TreeSHAP, tabulated.

What a leaf gives to each column on its path depends only on which way a row goes at the path's splits.
Those turns, root first, are the bits of the row's *pattern* at the leaf's parent. So each parent of a leaf
gets a table per column, indexed by pattern, and scoring a row takes only look-ups.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from credit_models.boosting.layout import MAX_LEAVES, Layout, splits_of, trees_of
from credit_models.boosting.lookup import MOST_PAGES, PAGE, PLANES

# Bounds the memory that tabulating takes.
_SPLITS_AT_ONCE = 256
# Trees are scored in groups of about this many splits, whose patterns then stay in the processor's cache.
_GROUP_SPLITS = 128
# A group's splits, and the empty pattern above a root.
PATTERN_ROWS = 1 + _GROUP_SPLITS + MAX_LEAVES


class ShapTables(NamedTuple):
    """Pages of tables, in whole multiples of `unit` above each table's least, which `offsets` add up by total.

    A total is a column of one output. `group_trees` cuts the trees into groups, `group_runs` the runs, and
    `run_pages` the pages. A run serves one total; a page serves one split's row of patterns, from its first on.
    """

    unit: float
    offsets: np.ndarray
    group_trees: np.ndarray
    group_runs: np.ndarray
    run_totals: np.ndarray
    run_pages: np.ndarray
    deep: bool
    rows: np.ndarray
    first_patterns: np.ndarray
    pages: np.ndarray


def tabulate(booster: dict[str, Any], layout: Layout) -> ShapTables:
    width = len(layout.threshold_starts) - 1
    splits, columns, first_patterns, least, pages = _pages(booster)
    trees = np.searchsorted(layout.split_starts, splits, side="right") - 1
    totals, count = layout.tree_outputs[trees] * width + columns, len(layout.base_margins) * width
    # An entry must fit its bytes, and a sum 32 bits with a sign.
    largest_sum = np.bincount(totals, np.abs(pages).max(axis=1), 1).max()
    finest = max(
        (pages - least[:, None]).max(initial=0) / (2 ** (8 * PLANES) - 2), largest_sum / 2**30, 1e-30
    )
    unit = 2.0 ** np.ceil(np.log2(finest))
    floors = np.rint(least / unit).astype(np.int64)
    whole = (np.rint(pages / unit) - floors[:, None]).astype("<u4")
    offsets = np.bincount(totals, floors * (first_patterns == 0), count).astype(np.int64).astype(np.uint32)

    _, group_trees = np.unique(layout.split_starts[:-1] // _GROUP_SPLITS, return_index=True)
    groups = np.searchsorted(group_trees, trees, side="right") - 1
    order = np.lexsort((totals, groups))
    alike = (groups * count + totals)[order]
    run_pages = np.flatnonzero((np.arange(len(alike)) - np.searchsorted(alike, alike)) % MOST_PAGES == 0)
    planes = whole[order].view(np.uint8).reshape(-1, PAGE, 4)[:, :, :PLANES].transpose(0, 2, 1)
    return ShapTables(
        float(unit),
        offsets,
        np.append(group_trees, len(layout.tree_outputs)),
        np.searchsorted(groups[order][run_pages], np.arange(len(group_trees) + 1)),
        totals[order][run_pages],
        np.append(run_pages, len(alike)),
        bool(first_patterns.any()),
        (splits - layout.split_starts[group_trees[groups]] + 1)[order],
        first_patterns[order].astype(np.uint8),
        np.ascontiguousarray(planes.reshape(-1, PLANES * PAGE)),
    )


def _pages(booster: dict[str, Any]) -> list[np.ndarray]:
    """For each page: its split, its column, its first pattern, the least of its whole table, and its entries."""
    none = np.empty(0, dtype=np.intp)
    parts = [(none, none, none, np.empty(0), np.empty((0, PAGE)))]
    for depth, paths in _paths_by_depth(booster).items():
        for start in range(0, len(paths), _SPLITS_AT_ONCE):
            batch = paths[start : start + _SPLITS_AT_ONCE]
            splits, columns, turns, shares, values = map(np.array, zip(*batch, strict=True))
            tables = _leaf_tables(columns, turns, shares, values)
            # Rows alternate between left and right children, which share their parent's patterns.
            tables = np.pad(tables[::2] + tables[1::2], [(0, 0), (0, 0), (0, max(0, PAGE - 2**depth))])
            pages = tables.reshape(len(tables), depth, -1, PAGE)
            used = np.broadcast_to(pages.any(axis=(2, 3), keepdims=True), pages.shape)[..., 0]
            path, step, page = np.nonzero(used)
            least = tables.min(axis=2)[path, step]
            parts.append((splits[::2][path], columns[::2][path, step], page * PAGE, least, pages[used]))
    return list(map(np.concatenate, zip(*parts, strict=True)))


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
