"""Whether a feature keeps its shape and its power from one period to the next."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from credit_models.binning.counts import Counts
from credit_models.binning.statistics import information_value
from credit_models.stability import as_rows, stability_index, stability_noise
from credit_models.validation.observations import Observations

_MOST_VINTAGES = 12


def vintages_of(dates: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each date's vintage, and their names: months, quarters, years or spans of years, whichever are few enough."""
    months, month_of = np.unique(
        dates.astype("datetime64[M]").astype(np.int64) + 12 * 1970, return_inverse=True
    )
    length = 1
    while len(np.unique(months // length)) > _MOST_VINTAGES:
        length = {1: 3, 3: 12}.get(length, length + 12)
    periods, period_of = np.unique(months // length, return_inverse=True)
    return period_of[month_of], [_name(int(period) * length, length) for period in periods]


def _name(first_month: int, length: int) -> str:
    year, month = divmod(first_month, 12)
    shorter = {1: f"{year}-{month + 1:02d}", 3: f"{year} Q{month // 3 + 1}", 12: str(year)}
    return shorter.get(length, f"{year}-{year + length // 12 - 1}")


def counts_by_vintage(
    training: Counts,
    column: np.ndarray,
    bad: np.ndarray,
    weights: np.ndarray,
    vintage: np.ndarray,
    count: int,
) -> np.ndarray:
    """Weights by vintage, training bin, and good or bad."""
    shape = count, len(training.bins), 2
    cells = np.ravel_multi_index((vintage, training.bins.assign(column), bad.astype(np.intp)), shape)
    return np.bincount(cells, weights, np.prod(shape)).reshape(shape)


def vintage_sizes(
    observations: Observations, bad: np.ndarray, weights: np.ndarray, vintage: np.ndarray, count: int
) -> pd.DataFrame:
    """For each vintage, the `loans` observed, and the effective sizes of `all` of them, the `goods` and the `bads`."""
    rows = []
    for own in (vintage == each for each in range(count)):
        parts = {"all": own, "goods": own & ~bad, "bads": own & bad}
        sizes = {name: observations[part].effective_size(weights[part]) for name, part in parts.items()}
        rows.append({"loans": observations.loans[own].sum(), **sizes})
    return pd.DataFrame(rows)


def training_rows(training: Counts, bad_weight: float = 1.0) -> np.ndarray:
    """The training shares by bin as counts of equal loans, with the bads' weights multiplied by `bad_weight`."""
    scales = np.where(np.arange(training.weights.shape[1]) > 0, bad_weight, 1.0)
    weights = training.weights @ scales
    return as_rows(weights, weights.sum() ** 2 / (training.squares @ scales**2).sum())


def vintage_table(
    training: Counts, counts: np.ndarray, sizes: pd.DataFrame, names: Sequence[str], chance: float
) -> pd.DataFrame:
    """A row per vintage, from `counts_by_vintage` and `vintage_sizes`."""
    rows, expected = [], training_rows(training)
    for name, (goods, bads), size in zip(
        names, counts.transpose(0, 2, 1), sizes.to_dict("records"), strict=True
    ):
        totals, iv = goods + bads, np.nan
        actual = as_rows(totals, size["all"])
        if goods.any() and bads.any():
            iv = information_value(as_rows(goods, size["goods"]), as_rows(bads, size["bads"]))
        rows.append(
            {
                "feature": training.bins.feature.name,
                "vintage": name,
                "loans": size["loans"],
                "accounts": totals.sum(),
                "bad_rate": bads.sum() / totals.sum(),
                "iv": iv,
                "psi": stability_index(expected, actual),
                "noise": stability_noise(expected, actual, chance),
            }
        )
    return pd.DataFrame(rows)
