"""Margins and TreeSHAP on one thread, a block of rows at a time.

Each inner loop runs over a whole block without a branch, so it compiles to vector instructions. Rows never
meet, and margins are summed in tree order, so a row's result does not depend on its batch.
"""

import numpy as np

from credit_models.boosting.layout import MAX_LEAVES, MISSING, Layout
from credit_models.boosting.lookup import BLOCK, PAGE, add_page, add_whole_pages
from credit_models.boosting.shap_tables import PATTERN_ROWS, ShapTables
from credit_models.compilation import compiled

_PAGES_PER_TREE = MAX_LEAVES // PAGE
_CACHE_LINE = 64


@compiled
def run_trees(
    by_column: np.ndarray, layout: Layout, tables: ShapTables | None
) -> tuple[np.ndarray, np.ndarray]:
    """Outputs by rows of margins, and (outputs x columns) by rows of contributions if `tables` are given."""
    columns, rows = by_column.shape
    outputs = len(layout.base_margins)
    margins = np.empty((outputs, rows), np.float32)
    contributions = np.empty((0 if tables is None else outputs * columns, rows), np.float32)
    codes, work = _scratch(columns, BLOCK), _scratch(PATTERN_ROWS, BLOCK)
    margin_sums = _scratch(outputs, 4 * BLOCK).view(np.float32)
    contribution_sums = _scratch(len(contributions), 4 * BLOCK).view(np.uint32)
    for start in range(0, rows, BLOCK):
        count = min(BLOCK, rows - start)
        _quantise(by_column, start, count, layout, codes)
        _sum_leaves(codes, layout, work, margin_sums)
        _copy_out(margin_sums, 1.0, margins, start, count)
        if tables is not None:
            _sum_contributions(codes, layout, tables, work, contribution_sums)
            _copy_out(contribution_sums.view(np.int32), tables.unit, contributions, start, count)
    return margins, contributions


@compiled
def _scratch(rows: int, length: int) -> np.ndarray:
    """Zeroed bytes that start on a cache line, since a vector that straddles two costs double."""
    spare = np.zeros(rows * length + _CACHE_LINE, np.uint8)
    start = _CACHE_LINE - np.intp(spare.ctypes.data) % _CACHE_LINE
    return spare[start : start + rows * length].reshape((rows, length))


@compiled
def _copy_out(sums: np.ndarray, unit: float, results: np.ndarray, start: int, count: int) -> None:
    for total in range(len(sums)):
        target = results[total, start : start + count]
        for row in range(count):
            target[row] = np.float32(sums[total, row]) * np.float32(unit)


@compiled
def _quantise(by_column: np.ndarray, start: int, count: int, layout: Layout, codes: np.ndarray) -> None:
    for column in range(len(codes)):
        values, code = by_column[column, start : start + count], codes[column]
        for row in range(count):
            code[row] = MISSING if np.isnan(values[row]) else 0
        for position in range(layout.threshold_starts[column], layout.threshold_starts[column + 1]):
            threshold = layout.thresholds[position]
            for row in range(count):
                code[row] += np.uint8(values[row] >= threshold)


@compiled
def _sum_leaves(codes: np.ndarray, layout: Layout, reached: np.ndarray, sums: np.ndarray) -> None:
    for output in range(len(sums)):
        sums[output] = layout.base_margins[output]
    for tree in range(len(layout.tree_outputs)):
        first, stop = layout.split_starts[tree], layout.split_starts[tree + 1]
        for row in range(BLOCK):
            reached[0, row] = 0
        for split in range(first, stop):
            column, left, right = layout.columns[split], layout.leaves[split], np.uint8(split - first + 1)
            for part in range(layout.range_starts[split], layout.range_starts[split + 1]):
                low, width = layout.range_lows[part], layout.range_widths[part]
                for row in range(BLOCK):
                    leaf = reached[0, row]
                    moves = (leaf == left) & (np.uint8(codes[column, row] - low) < width)
                    # Later leaves have higher numbers. A plain choice would compile to a slow masked store.
                    reached[0, row] = max(leaf, np.uint8(right if moves else 0))
        for page in range((stop - first) // PAGE + 1):
            output, own = layout.tree_outputs[tree], tree * _PAGES_PER_TREE + page
            add_page(sums, output, reached, 0, layout.leaf_pages, own, page * PAGE)


@compiled
def _sum_contributions(
    codes: np.ndarray, layout: Layout, tables: ShapTables, patterns: np.ndarray, sums: np.ndarray
) -> None:
    for total in range(len(sums)):
        sums[total] = tables.offsets[total]
    # Row 0 is the empty pattern above a root, so a split's own row is one past its number in the group.
    patterns[0] = 0
    for group in range(len(tables.group_trees) - 1):
        for tree in range(tables.group_trees[group], tables.group_trees[group + 1]):
            _find_patterns(codes, layout, tree, layout.split_starts[tables.group_trees[group]] - 1, patterns)
        for run in range(tables.group_runs[group], tables.group_runs[group + 1]):
            start, stop, total = (
                tables.run_pages[run],
                tables.run_pages[run + 1],
                sums[tables.run_totals[run]],
            )
            add_whole_pages(
                total, patterns, tables.rows, tables.first_patterns, tables.pages, start, stop, tables.deep
            )


@compiled
def _find_patterns(codes: np.ndarray, layout: Layout, tree: int, origin: int, patterns: np.ndarray) -> None:
    first = layout.split_starts[tree]
    for split in range(first, layout.split_starts[tree + 1]):
        column, own = layout.columns[split], split - origin
        above = first + layout.parents[split] - origin if split > first else 0
        first_part = layout.range_starts[split]
        low, width = layout.range_lows[first_part], layout.range_widths[first_part]
        for row in range(BLOCK):
            patterns[own, row] = 2 * patterns[above, row] + (np.uint8(codes[column, row] - low) < width)
        for part in range(first_part + 1, layout.range_starts[split + 1]):
            low, width = layout.range_lows[part], layout.range_widths[part]
            for row in range(BLOCK):
                patterns[own, row] |= np.uint8(np.uint8(codes[column, row] - low) < width)
