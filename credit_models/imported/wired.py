"""Feed an outside model the values that it was trained on, from encoded features."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from credit_models.estimator import CreditModel
from credit_models.features import UNSEEN
from credit_models.training_set import TrainingSet

_CENTRING_ROWS = 20_000


@dataclass(frozen=True)
class Wire:
    """One input of the model, made from the feature at `position`. Without a `table`, it is the number itself.

    A table has the input for each category, then for a missing value, then for an unseen one; None is NaN.
    A numeric feature's categories are its `keys`, in rising order.
    """

    position: int
    table: list[Any] | None = None
    keys: list[float] | None = None

    def read(self, values: np.ndarray, dtype: Any) -> np.ndarray:
        column = values[:, self.position]
        if self.table is None:
            return column.astype(dtype)
        codes = column
        if self.keys is not None:
            places = np.searchsorted(self.keys, column).clip(max=len(self.keys) - 1)
            codes = np.where(np.take(self.keys, places) == column, places, UNSEEN)
        return np.array(self.table, dtype)[np.where(np.isnan(column), -2, codes).astype(np.intp)]


class WiredModel(CreditModel):
    """It gives the original's PDs, so none of the safeguards of a fitted kind apply.

    Fitting learns only what the average applicant is, against whom contributions are measured.
    """

    wires_: list[Wire]
    mean_contributions_: np.ndarray

    def _fit(self, data: TrainingSet) -> None:
        self.mean_contributions_ = np.zeros(len(self.features_))
        sample = data.draws("centring") < _CENTRING_ROWS / len(data)
        terms = self.risk_contributions(np.asfortranarray(data.values[sample]))
        self.mean_contributions_ = np.average(terms, axis=0, weights=data.weights[sample])

    def risk_contributions(self, values: np.ndarray) -> np.ndarray:
        return self.assess(values)[1]

    def thin_values(self) -> list[np.ndarray]:
        return [np.array([])] * len(self.features_)

    def _state(self) -> dict[str, Any]:
        return {
            "wires": list(map(asdict, self.wires_)),
            "mean_contributions": self.mean_contributions_.tolist(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.wires_ = [Wire(**each) for each in state["wires"]]
        self.mean_contributions_ = np.array(state["mean_contributions"])
