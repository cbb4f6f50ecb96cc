"""An XGBoost model that was trained elsewhere."""

from typing import Any, Self

import numpy as np
import pandas as pd

from credit_models.boosting.chain import Chain
from credit_models.boosting.forest import Forest
from credit_models.boosting.layout import trees_of
from credit_models.imported.wired import Wire, WiredModel


class ImportedTrees(WiredModel):
    """Contributions are exact TreeSHAP values, summed over the inputs that one feature gives."""

    @classmethod
    def of(cls, booster: dict[str, Any], wires: list[Wire]) -> Self:
        """`booster` is a plain sum of trees for the log-odds of default, with an input for each wire."""
        model = cls()
        model.chain_, model.wires_ = Chain([Forest(booster)], []), wires
        return model

    @property
    def owners(self) -> list[int]:
        return [wire.position for wire in self.wires_]

    def matrix(self, values: np.ndarray) -> np.ndarray:
        return np.array([wire.read(values, np.float32) for wire in self.wires_]).T

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.chain_.probabilities(self.matrix(values))

    def assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities, contributions = self.chain_.assess(self.matrix(values), self.owners)
        contributions -= self.mean_contributions_
        return probabilities, contributions

    def describe(self) -> dict[str, pd.DataFrame]:
        (forest,) = self.chain_.forests
        settings = {
            "trees": len(trees_of(forest.booster)),
            "inputs": forest.width,
            "scored_by": "XGBoost" if forest.layout is None else "kernels",
        }
        importance = self.chain_.importance(self.features_, self.owners)
        return {"Importance": importance, "Settings": pd.DataFrame([settings])}

    def _state(self) -> dict[str, Any]:
        return {"booster.json": self.chain_.forests[0].booster, **super()._state()}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self.chain_: Chain = Chain([Forest(state["booster.json"])], [])
