"""Choose a scorecard's features and fit its regression."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from credit_models.binning.binner import bin_counts
from credit_models.binning.prebins import fine_counts
from credit_models.binning.rules import BinningRule
from credit_models.binning.statistics import woe_by_bin
from credit_models.scorecard.characteristic import Characteristic
from credit_models.scorecard.significance import beyond_chance, p_value, p_value_of_bins
from credit_models.training_set import TrainingSet

# So slight a penalty moves no sound fit, and keeps a separable or collinear one finite.
_LEAST_L2 = 1e-4
_WRONG_SIGN = "its coefficient has the wrong sign beside the others"


@dataclass(frozen=True)
class Regression:
    """The fit on the `kept` columns, with the reason why each other column was dropped."""

    kept: list[int]
    intercept: float
    coefficients: np.ndarray
    dropped: dict[int, str]


def classic_regression(
    data: TrainingSet, rules: Sequence[BinningRule], force: Collection[str], factor: float, **limits: float
) -> tuple[list[Characteristic], list[Characteristic], list[dict[str, Any]]]:
    """The kept features with their points, at `factor` to a unit of log-odds.

    Then, with no points, those that only their sign kept out, which a pair may yet use; and what became of each.
    """
    names = [feature.name for feature in data.features]
    fines, binned, ivs, p_values, woe = [], [], [], np.empty(len(names)), np.empty_like(data.values)
    for position, rule in enumerate(rules):
        fines.append(fine := fine_counts(data, position, rule))
        binned.append(counts := bin_counts(fine, rule))
        p_values[position] = p_value(fine) if rule.bins is None else p_value_of_bins(counts)
        by_bin, iv = woe_by_bin(counts, counts.thin)
        ivs.append(float(iv.sum()))
        woe[:, position] = by_bin[counts.bins.assign(data.values[:, position])]
    fit = select_and_fit(
        names,
        woe,
        ivs,
        data.bad,
        data.fit_weights,
        doubts={int(at): p_values[at] for at in np.flatnonzero(~beyond_chance(p_values))},
        forced={names.index(name) for name in force},
        **limits,
    )
    kept = [
        Characteristic.of(fines[at], rules[at], binned[at], -factor * coefficient)
        for at, coefficient in zip(fit.kept, fit.coefficients, strict=True)
    ]
    spare = [
        Characteristic.of(fines[at], rules[at], binned[at], 0.0)
        for at, why in sorted(fit.dropped.items())
        if why == _WRONG_SIGN
    ]
    return (
        kept,
        spare,
        [
            {
                "feature": name,
                "iv": ivs[at],
                "kept": at in fit.kept,
                "why": fit.dropped.get(at, "forced in" if name in force else "passed every test"),
            }
            for at, name in enumerate(names)
        ],
    )


def select_and_fit(
    names: Sequence[str],
    woe: np.ndarray,
    ivs: Sequence[float],
    bad: np.ndarray,
    weights: np.ndarray,
    *,
    doubts: Mapping[int, float],
    forced: Collection[int],
    min_iv: float,
    max_correlation: float,
    l2: float,
) -> Regression:
    """Drop weak columns, then near-copies of stronger ones, then, one at a time, those of the wrong sign.

    `doubts` holds the p-values of the columns that may be noise, which count as weak.
    """
    kept: list[int] = []
    dropped: dict[int, str] = {}
    correlation = np.abs(weighted_correlation(woe, weights))
    for column in sorted(range(len(names)), key=lambda each: (each not in forced, -ivs[each])):
        twin = max(kept, key=correlation[column].__getitem__, default=None)
        if column in forced:
            kept.append(column)
        elif ivs[column] < min_iv or ivs[column] == 0:
            dropped[column] = f"IV {ivs[column]:.4f} is under {min_iv:g}" if min_iv else "IV is 0"
        elif column in doubts:
            dropped[column] = (
                f"its IV may be chance (p = {doubts[column]:.2g}, and {len(names)} columns were searched)"
            )
        elif twin is not None and correlation[column, twin] > max_correlation:
            dropped[column] = f"correlation {correlation[column, twin]:.2f} with {names[twin]}"
        else:
            kept.append(column)
    kept.sort()
    while kept:
        _, coefficients = _regress(woe[:, kept], bad, weights, l2)
        # Higher WOE means safer, so a positive coefficient would give fewer points to safer bins.
        wrong = np.where([column in forced for column in kept], 0.0, coefficients)
        if wrong.max() <= 0:
            # The penalty sets only the features' proportions. Left on their scale, it would flatten the PDs.
            intercept, scale = _regress((woe[:, kept] @ coefficients)[:, None], bad, weights, 0)
            return Regression(kept, intercept, coefficients * scale, dropped)
        dropped[kept.pop(int(wrong.argmax()))] = _WRONG_SIGN
    return Regression([], float(logit(np.average(bad, weights=weights))), np.array([]), dropped)


def balancing_shift(log_odds: np.ndarray, bad: np.ndarray, weights: np.ndarray) -> float:
    """What to add to the log-odds for the mean PD to equal the bad rate."""
    shift, bads = (
        float(logit(np.average(bad, weights=weights)) - np.average(log_odds, weights=weights)),
        weights @ bad,
    )
    for _ in range(100):
        chance = expit(log_odds + shift)
        # Newton's method, with steps short enough not to overshoot into the flat.
        shift += (
            step := float(np.clip((bads - weights @ chance) / (weights @ (chance * (1 - chance))), -1, 1))
        )
        if abs(step) < 1e-6:
            break
    return shift


def _regress(values: np.ndarray, bad: np.ndarray, weights: np.ndarray, l2: float) -> tuple[float, np.ndarray]:
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(C=1 / max(l2, _LEAST_L2), solver="newton-cholesky", tol=1e-9)
    regression.fit(values, bad, sample_weight=weights)
    return float(regression.intercept_[0]), regression.coef_[0]


def weighted_correlation(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Pearson correlations between columns. A constant column correlates with nothing."""
    centred = (values - np.average(values, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    centred[:, np.ptp(values, axis=0) == 0] = 0
    products = centred.T @ centred
    scale = np.sqrt(np.outer(np.diag(products), np.diag(products)))
    return np.divide(products, scale, out=np.zeros_like(products), where=scale > 0)
