"""What weighted rows are worth as evidence."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from credit_models.binning.evidence import ratio


@dataclass(frozen=True)
class Observations:
    """The observed `loans` behind each row and, if some account has several rows, each row's account from 0.

    Accounts are taken to be independent of each other. An account's own rows are not.
    """

    loans: np.ndarray
    accounts: np.ndarray | None = None

    @classmethod
    def of(cls, loans: np.ndarray, keys: np.ndarray) -> Self:
        distinct, accounts = np.unique(keys, return_inverse=True)
        return cls(loans, accounts if len(distinct) < len(keys) else None)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.loans[rows], None if self.accounts is None else self.accounts[rows])

    def variance(self, deviations: np.ndarray) -> float:
        """Of the sum of these weighted deviations from a mean. A row's is shared equally by its loans."""
        parts = ratio(deviations, np.sqrt(self.loans))
        if self.accounts is not None:
            parts = np.bincount(self.accounts, parts)
        return float(parts @ parts)

    def effective_size(self, weights: np.ndarray) -> float:
        """Kish's: the number of equal, independent loans that would fix a share as well."""
        return float(weights.sum() ** 2 / self.variance(weights)) if weights.any() else 0.0

    def design_effect(self, bad: np.ndarray, weights: np.ndarray) -> float:
        """How many rows are worth one independent row, for a feature that stays the same within an account.

        It is 10 where accounts repeat one outcome on ten dates, and 1 where each date's outcome is new.
        """
        if self.accounts is None or not weights.any():
            return 1.0
        deviations = weights * (bad - np.average(bad, weights=weights))
        apart = type(self)(self.loans).variance(deviations)
        return max(round(self.variance(deviations) / apart, 2), 1.0) if apart else 1.0


def or_single_loans(observations: Observations | None, weights: np.ndarray) -> Observations:
    return observations or Observations((weights > 0).astype(float))
