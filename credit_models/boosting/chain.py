"""One booster for any default and, with three states, another for how severe a default is."""

from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from credit_models.boosting.columns import sum_by_feature
from credit_models.boosting.forest import Forest
from credit_models.features import Feature

# Further out, a float64 probability rounds to 1.
_MAX_LOG_ODDS = 30.0


@dataclass(frozen=True)
class Settings:
    """How one booster is grown. Each tree sees `row_share` of the rows, each split `column_share`."""

    trees: int
    depth: int
    learning_rate: float
    l2: float
    min_leaf_weight: float
    row_share: float = 0.8
    column_share: float = 0.5


def check_options(trees: int | None, depth: int | None, learning_rate: float) -> None:
    for name, value in ("trees", trees), ("depth", depth):
        if value is not None and not (isinstance(value, Integral) and value >= 1):
            raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}.")
    if not (isinstance(learning_rate, Real) and 0 < learning_rate <= 1):
        raise ValueError(f"learning_rate must be above 0 and at most 1, not {learning_rate!r}.")


@dataclass(frozen=True)
class Chain:
    """Forest k gives the log-odds of a class above k, among rows of class k or above.

    So the first one's margin is the log-odds of any default. Its TreeSHAP values and monotonic constraints
    hold exactly for the PD, which they would not under a softmax.
    """

    forests: list[Forest]
    settings: list[Settings]

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return self._probabilities(self.forests[0].margins(matrix), matrix)

    def assess(self, matrix: np.ndarray, owners: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and TreeSHAP values summed over the columns of each feature."""
        margins, terms = self.forests[0].explained_margins(matrix)
        return self._probabilities(margins, matrix), sum_by_feature(terms[:, 0], owners)

    def risks(self, matrix: np.ndarray, owners: list[int], position: int, examples: np.ndarray) -> np.ndarray:
        """Examples by rows, rising with the PD: each row with one feature's columns as in each example."""
        columns = np.flatnonzero(np.equal(owners, position))
        return self.forests[0].varying_margins(matrix, columns, examples[:, columns])

    def _probabilities(self, first: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        probabilities = np.ones((len(matrix), len(self.forests) + 1), order="F")
        for step, margins in enumerate([first, *(forest.margins(matrix) for forest in self.forests[1:])]):
            log_odds = margins[:, 0].astype(np.float64).clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
            probabilities[:, step + 1] = probabilities[:, step] * expit(log_odds)
            probabilities[:, step] *= expit(-log_odds)
        return probabilities

    def importance(self, features: tuple[Feature, ...], owners: list[int]) -> pd.DataFrame:
        gains = np.bincount(owners, self.forests[0].gains())
        names = [feature.name for feature in features]
        importance = pd.DataFrame({"feature": names, "gain_share": gains / (gains.sum() or 1)})
        return importance.sort_values("gain_share", ascending=False, kind="stable", ignore_index=True)

    def describe(self, features: tuple[Feature, ...], owners: list[int]) -> dict[str, pd.DataFrame]:
        settings = [
            {
                "predicts": f"class above {step}" if step else "any default",
                **asdict(settings),
                "scored_by": "XGBoost" if forest.layout is None else "kernels",
            }
            for step, (forest, settings) in enumerate(zip(self.forests, self.settings, strict=True))
        ]
        return {"Importance": self.importance(features, owners), "Settings": pd.DataFrame(settings)}

    def to_dict(self) -> dict[str, Any]:
        boosters = {_file_name(step): forest.booster for step, forest in enumerate(self.forests)}
        return {**boosters, "settings": [asdict(settings) for settings in self.settings]}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        settings = [Settings(**settings) for settings in saved["settings"]]
        return cls([Forest(saved[_file_name(step)]) for step in range(len(settings))], settings)


def _file_name(step: int) -> str:
    return f"severity_{step}.json" if step else "booster.json"
