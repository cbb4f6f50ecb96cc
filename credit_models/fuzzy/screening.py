"""Keep the features whose omission lowers fuzzy Bayes's out-of-fold hit rate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from credit_models.bayes.evidence import log_prior
from credit_models.errors import DataError
from credit_models.fuzzy.model import FuzzyBayes, evidence_tables
from credit_models.metrics import auc_with_error
from credit_models.training_set import TrainingSet
from credit_models.unrolling import unrolled

Prior = Literal["uniform", "empirical"]
# A difference smaller than this is rounding error.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Performance:
    """Out-of-fold results for a set of features. `accuracy` is A, the mean of the classes' hit rates."""

    accuracy: float
    accuracy_spread: float
    hit_rates: tuple[float, ...]
    high_versus_low_auc: float | None


@dataclass(frozen=True)
class Screening:
    """`indices` has a row per feature: feature, group, weight, accuracy_without (A_j), difference (d_j),
    difference_spread and kept. A spread is the standard deviation over folds.

    `with_kept` is optimistic, because the same folds chose the features.
    """

    with_all: Performance
    with_kept: Performance
    indices: pd.DataFrame

    @property
    def kept(self) -> list[str]:
        return self.indices.feature[self.indices.kept].tolist()

    @property
    def kept_by_group(self) -> dict[str, list[str]]:
        """Features with no group come under the empty name."""
        kept = self.indices[self.indices.kept]
        return {group: rows.feature.tolist() for group, rows in kept.groupby("group", sort=False)}

    @property
    def empty(self) -> bool:
        """Whether nothing was kept. Features that repeat each other can cause this in a single pass."""
        return not self.kept


def screen(
    data: TrainingSet,
    model: FuzzyBayes | None = None,
    *,
    folds: int = 5,
    prior: Prior = "uniform",
    backward: bool = False,
    groups: Mapping[str, str] | None = None,
) -> Screening:
    """Screen the features of `data` with the options of `model`, which is left as it is.

    A single pass keeps each feature with d_j > 0. `backward` instead drops the feature of lowest d_j and
    measures again, until all are positive; the table still shows the first pass. `groups` maps feature
    names to the headings under which they are reported.
    """
    if folds < 2:
        raise ValueError(f"folds must be at least 2, not {folds!r}.")
    if prior not in get_args(Prior):
        raise ValueError(f"prior must be one of {', '.join(get_args(Prior))}, not {prior!r}.")
    data = unrolled(data)
    data.require_rows_per_class(folds, f"Screening on {folds} folds")
    model = model or FuzzyBayes()
    held_out = _HeldOut(data, model, folds, prior)
    everything = list(range(len(data.features)))
    with_all = held_out.performance(everything)
    differences, by_fold = held_out.differences(everything)
    kept = (
        _eliminate(held_out, everything) if backward else np.flatnonzero(differences > _NEGLIGIBLE).tolist()
    )
    names = [feature.name for feature in data.features]
    table = {
        "feature": names,
        "group": [(groups or {}).get(name, "") for name in names],
        "weight": [fuzzy.weight for fuzzy in model.learn_features(data)],
        "accuracy_without": with_all.accuracy - differences,
        "difference": differences,
        "difference_spread": by_fold.std(axis=1, ddof=1),
        "kept": np.isin(everything, kept),
    }
    return Screening(with_all, held_out.performance(kept), pd.DataFrame(table))


class _HeldOut:
    """Every row's terms from a fit on the other folds, so that omitting a feature is a subtraction."""

    def __init__(self, data: TrainingSet, model: FuzzyBayes, folds: int, prior: Prior) -> None:
        self.data, self.fold = data, data.folds(folds, "screening")
        self.cell = self.fold * data.n_classes + data.labels
        self.totals = np.bincount(self.cell, data.weights, folds * data.n_classes).reshape(folds, -1)
        if not self.totals.all():
            raise DataError(f"Screening on {folds} folds needs at least {folds} accounts in each class.")
        self.priors = np.zeros((folds, data.n_classes))
        # All folds' tables are stacked, and each row keeps only its place in the stack.
        self.places = np.empty((len(data.features), len(data)), dtype=np.int32)
        self.tables = [np.empty((0, data.n_classes))] * len(data.features)
        for fold in range(folds):
            inside = self.fold == fold
            rest = data.take(~inside)
            features = model.learn_features(rest)
            if prior == "empirical":
                self.priors[fold] = log_prior(rest)
            for position, table in enumerate(evidence_tables(features, rest)):
                bins = features[position].bins.assign(data.values[inside, position])
                self.places[position, inside] = len(self.tables[position]) + bins
                self.tables[position] = np.vstack([self.tables[position], table])

    def _terms(self, position: int) -> np.ndarray:
        return self.tables[position].take(self.places[position], axis=0)

    def _scores(self, positions: list[int]) -> np.ndarray:
        return sum(map(self._terms, positions), start=self.priors[self.fold])

    def _hit_rates(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each class's hit rate over all folds, and each fold's mean hit rate."""
        # Rounding lets a true tie go to the first class, whatever a subtraction left behind.
        right = scores.round(9).argmax(axis=1) == self.data.labels
        hits = np.bincount(self.cell, self.data.weights * right, self.totals.size).reshape(self.totals.shape)
        return hits.sum(axis=0) / self.totals.sum(axis=0), (hits / self.totals).mean(axis=1)

    def performance(self, positions: list[int]) -> Performance:
        scores, auc = self._scores(positions), None
        rates, by_fold = self._hit_rates(scores)
        if self.data.n_classes == 3:
            bad = self.data.bad
            severity = scores[bad, 2] - scores[bad, 1]
            auc, _ = auc_with_error(self.data.labels[bad] == 2, severity, self.data.weights[bad])
        return Performance(float(rates.mean()), float(by_fold.std(ddof=1)), tuple(rates.tolist()), auc)

    def differences(self, positions: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """What omitting each of these features takes from A: over all folds, and as features by folds."""
        scores = self._scores(positions)
        rates, by_fold = self._hit_rates(scores)
        without = [self._hit_rates(scores - self._terms(position)) for position in positions]
        rates_without, by_fold_without = map(np.array, zip(*without, strict=True))
        return (rates - rates_without).mean(axis=1), by_fold - by_fold_without


def _eliminate(held_out: _HeldOut, positions: list[int]) -> list[int]:
    # Latest first, so that of two equal features the earlier stays.
    kept = positions[::-1]
    while kept:
        differences, _ = held_out.differences(kept)
        if differences.min() > _NEGLIGIBLE:
            break
        del kept[differences.argmin()]
    return kept[::-1]
