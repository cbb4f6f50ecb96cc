"""Five standard classifiers to measure the model kinds against."""

import warnings
from typing import Any, NoReturn

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from credit_models.estimator import CreditModel, SpecialCodes
from credit_models.preparation.design import Design
from credit_models.training_set import TrainingSet

YARDSTICKS = ("logistic_regression", "decision_tree", "random_forest", "gradient_boosting", "neural_network")
_ROWS_PER_TREE = 20_000


def _classifier(name: str, rows: int) -> Any:
    """Fixed settings that keep probabilities usable and bound the time of a fit."""
    match name:
        case "logistic_regression":
            return LogisticRegression(max_iter=500)
        case "decision_tree":
            return DecisionTreeClassifier(max_depth=8, min_samples_leaf=max(20, rows // 500), random_state=0)
        case "random_forest":
            drawn = min(rows, _ROWS_PER_TREE)
            return RandomForestClassifier(
                100, min_samples_leaf=max(2, drawn // 1000), max_samples=drawn, random_state=0
            )
        case "gradient_boosting":
            return HistGradientBoostingClassifier(max_depth=3, early_stopping=False, random_state=0)
        case "neural_network":
            return MLPClassifier((10,), "tanh", solver="lbfgs", alpha=10, max_iter=100, random_state=0)
    raise ValueError(f"There is no yardstick {name!r}. The yardsticks are {', '.join(YARDSTICKS)}.")


class Yardstick(CreditModel):
    """One of YARDSTICKS, on rank-normal numbers and one-hot categories. It gives probabilities only."""

    def __init__(self, name: str = "logistic_regression", *, special_codes: SpecialCodes = None) -> None:
        self.name = name
        self.special_codes = special_codes

    def _fit(self, data: TrainingSet) -> None:
        self.classifier_, self.design_ = _classifier(self.name, len(data)), Design.learn(data)
        with warnings.catch_warnings():
            # The limit on iterations is deliberate.
            warnings.simplefilter("ignore", ConvergenceWarning)
            self.classifier_.fit(self._inputs(data.values), data.labels, sample_weight=data.fit_weights)

    def _inputs(self, values: np.ndarray) -> np.ndarray:
        return self.design_.matrix(values).astype(np.float32).toarray()

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.classifier_.predict_proba(self._inputs(values)).astype(np.float64)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"The yardstick {self.name!r} is only for comparison; it is not explained or saved.")

    risk_contributions = describe = _state = _restore = _refuse
