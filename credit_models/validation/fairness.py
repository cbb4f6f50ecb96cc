"""How a model treats the groups of a protected column."""

import numpy as np
import pandas as pd

from credit_models.binning.bins import Bins
from credit_models.features import category_key, category_label, infer_feature
from credit_models.metrics import auc_with_error
from credit_models.validation.curves import quantile_cuts
from credit_models.validation.observations import Observations, or_single_loans
from credit_models.validation.significance import calibration_by

OTHERS, MISSING = "(others)", "(missing)"
_MOST_GROUPS, _BANDS = 12, 5
MOST_SEGMENTS = 1000


def segments_of(values: pd.Series) -> pd.Categorical:
    """Each row's segment: its value, whatever the letter case, or MISSING."""
    codes, names = _categories(values)
    return pd.Categorical(np.array(names, object)[codes], list(dict.fromkeys(names)))


def _categories(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    positions, distinct = pd.factorize(values)
    spelling = {category_key(label): label for label in sorted(map(category_label, distinct), reverse=True)}
    code_of = {key: code for code, key in enumerate(sorted(spelling))}
    names = [*(spelling[key] for key in code_of), MISSING]
    codes = np.array([*(code_of[category_key(value)] for value in distinct), len(code_of)])[positions]
    return codes, names


def protected_groups(values: pd.Series, smallest: int, loans: np.ndarray | None = None) -> pd.Categorical:
    """Each row's group. Many numbers are banded, and small groups pooled; a pool too small is left out."""
    loans = np.ones(len(values)) if loans is None else loans
    if values.dtype.kind == "M":
        values = values.dt.year
    if values.dtype.kind in "iuf" and values.nunique() > _MOST_GROUPS:
        feature = infer_feature("", values)
        column, known = feature.encode(values), values.notna().to_numpy()
        bins = Bins(feature, tuple(quantile_cuts(column[known], loans[known], _BANDS).tolist()))
        codes, names = bins.assign(column), [MISSING, *bins.labels[1:]]
    else:
        codes, names = _categories(values)
    sizes = np.bincount(codes, loans, minlength=len(names))
    largest = np.argsort(-sizes, kind="stable")[:_MOST_GROUPS]
    shown = np.sort(largest[sizes[largest] >= smallest])
    pooled = sizes.sum() - sizes[shown].sum() >= smallest
    labels = np.full(len(names), OTHERS if pooled else None, dtype=object)
    labels[shown] = [names[code] for code in shown]
    return pd.Categorical(labels[codes], list(dict.fromkeys([*labels[shown], *[OTHERS] * int(pooled)])))


def group_table(
    groups: pd.Categorical,
    bad: np.ndarray,
    risk: np.ndarray,
    approved: np.ndarray,
    weights: np.ndarray,
    observations: Observations | None = None,
) -> pd.DataFrame:
    """Approval, calibration and AUC by group. The ratio is against the named group that is approved most."""
    inside = groups.codes >= 0
    observations = or_single_loans(observations, weights)[inside]
    codes, bad, risk, approved, weights = (
        each[inside] for each in (groups.codes, bad, risk, approved, weights)
    )
    table = calibration_by(codes, bad, risk, weights, observations)
    members = [codes == code for code in table.index]
    labels = groups.categories[table.index]
    rates = pd.Series(
        [np.average(approved[own], weights=weights[own]) for own in members], table.index, float
    )
    return table.assign(
        label=labels,
        approval_rate=rates,
        approval_ratio=rates / rates[~labels.isin([OTHERS, MISSING])].max(),
        auc=[auc_with_error(bad[own], risk[own], weights[own])[0] for own in members],
    )
