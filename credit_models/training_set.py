"""Encoded, labelled rows, and the reproducible ways to split them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.binning.evidence import ratio, rescaled, squared_weights
from credit_models.errors import DataError
from credit_models.features import Feature
from credit_models.validation.observations import Observations


@dataclass(frozen=True)
class TrainingSet:
    """Rows to fit on. Label 0 is the good outcome; the others are defaults, mildest first.

    Rates follow `weights`, whose scale means nothing: they are rescaled to add up to the loans that the rows
    stand for. A row is one observed loan, unless `loans` says how many it counts. In a sample, each of those
    stands for `stands_for[label]` loans. Tests, size limits and smoothing follow `evidence`.

    `keys` are 64-bit hashes, equal for the rows of one account. `counts`, when given, are fine counts by
    feature name over the whole training part, of which these rows may be only a sample.
    """

    features: tuple[Feature, ...]
    values: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    keys: np.ndarray
    n_classes: int = 2
    counts: dict[str, Counts] | None = None
    loans: np.ndarray | None = None
    stands_for: np.ndarray | None = None

    def __post_init__(self) -> None:
        weights = np.asarray(self.weights, np.float64)
        object.__setattr__(self, "weights", rescaled(weights, self._represented.sum()))

    @property
    def _represented(self) -> np.ndarray:
        return self.observed * (1.0 if self.stands_for is None else self.stands_for[self.labels])

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def bad(self) -> np.ndarray:
        return self.labels > 0

    @property
    def observed(self) -> np.ndarray:
        """The number of observed loans behind each row. A row of no weight has none."""
        return (self.weights > 0) * (1.0 if self.loans is None else self.loans)

    @cached_property
    def _design_effect(self) -> float:
        return Observations.of(self.observed, self.keys).design_effect(self.bad, self.weights)

    @property
    def evidence(self) -> np.ndarray:
        """`weights` with each class rescaled to its effective size.

        That is `observed`, if a class's loans weigh alike and no account repeats its outcome.
        """
        totals = np.bincount(self.labels, self.weights)
        squares = np.bincount(self.labels, squared_weights(self.weights, self.loans)) * self._design_effect
        return (self.weights * ratio(totals, squares)[self.labels]).round(9)

    @property
    def fit_weights(self) -> np.ndarray:
        """`weights` on the scale at which a likelihood is as sure of a log-odds ratio as the rows allow.

        A penalty or a prior has its usual strength beside these. That variance is the sum of 1 / class size.
        """
        claimed, real = (np.bincount(self.labels, each) for each in (self.weights, self.evidence))
        present = real > 0
        return self.weights * ratio((1 / claimed[present]).sum(), (1 / real[present]).sum())

    def count(self, bins: Bins, column: np.ndarray) -> Counts:
        """These rows in `bins`, by their values in `column`."""
        counts = Counts.of(bins, column, self.labels, self.weights, self.n_classes, self.loans)
        return counts.discounted(self._design_effect)

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows. They lose `counts`, which would leak the other rows' outcomes into a fit."""
        # They stand for what they weigh, and so keep their weights: parts then add up to the whole.
        growth = ratio(self.weights[rows].sum(), self._represented[rows].sum())
        return replace(
            self,
            values=np.asfortranarray(self.values[rows]),
            labels=self.labels[rows],
            weights=self.weights[rows],
            keys=self.keys[rows],
            counts=None,
            loans=None if self.loans is None else self.loans[rows],
            stands_for=growth * (np.ones(self.n_classes) if self.stands_for is None else self.stands_for),
        )

    def select(self, features: Sequence[Feature]) -> Self:
        """The same rows with only these features, in this order."""
        position = {feature.name: index for index, feature in enumerate(self.features)}
        columns = [position[feature.name] for feature in features]
        return replace(self, features=tuple(features), values=np.asfortranarray(self.values[:, columns]))

    def draws(self, salt: str) -> np.ndarray:
        """A number in [0, 1) per row, shared by an account's rows and evenly spread within each class."""
        accounts, account_of_row = np.unique(self.keys, return_inverse=True)
        worst = np.zeros(len(accounts), dtype=np.int64)
        np.maximum.at(worst, account_of_row, self.labels)
        salted = pd.util.hash_array(pd.util.hash_array(accounts) ^ np.uint64(zlib.crc32(salt.encode())))
        draws = np.empty(len(accounts))
        for label in range(self.n_classes):
            members = np.flatnonzero(worst == label)
            draws[members[np.argsort(salted[members])]] = (np.arange(len(members)) + 0.5) / len(members)
        return draws[account_of_row]

    def folds(self, count: int, salt: str) -> np.ndarray:
        """Each row's stratified fold, from 0."""
        return (self.draws(salt) * count).astype(np.int64)

    def split(self, share: float, salt: str) -> tuple[Self, Self]:
        """The rest, and a stratified slice holding `share` of the accounts."""
        in_slice = self.draws(salt) < share
        return self.take(~in_slice), self.take(in_slice)

    def require_rows_per_class(self, least: int, purpose: str) -> None:
        rows = np.bincount(self.labels, minlength=self.n_classes)
        if rows.min() < least:
            raise DataError(
                f"{purpose} needs at least {least} training rows of each class, "
                f"but class {rows.argmin()} has {rows.min()}."
            )
