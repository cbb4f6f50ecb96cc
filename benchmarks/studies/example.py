"""An example config with its rows, and the form in which a study reports."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from credit_models.estimator import CreditModel
from credit_models.scoring.policy import Policy
from credit_models.training_set import TrainingSet
from scorehouse.jobs.config.loading import load_config
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.training.data import load_training_data
from scorehouse.jobs.training.estimators import build_estimator, build_policy
from scorehouse.jobs.warehouse.opening import open_warehouse

EXAMPLES = Path(__file__).parents[2] / "examples"


class Finding(NamedTuple):
    figure: str
    ours: str
    published: str = ""


@dataclass(frozen=True)
class Example:
    config: Config
    train: TrainingSet
    holdout: TrainingSet

    @classmethod
    def read(cls, engine: Engine, name: str, warehouse: Path) -> Self:
        """The rows as `scorehouse train` reads them, leaving the example's own warehouse alone."""
        config = load_config(EXAMPLES / f"{name}.yaml").model_copy(update={"warehouse": warehouse})
        with open_warehouse(warehouse).run("studies") as run:
            data = load_training_data(engine, config, run)
        return cls(config, data.train.data, data.holdout.data)

    @property
    def all_rows(self) -> TrainingSet:
        """Both parts, for a study that makes its own splits."""
        joined = {
            name: np.concatenate([getattr(self.train, name), getattr(self.holdout, name)])
            for name in ("values", "labels", "weights", "keys")
        }
        return replace(self.train, counts=None, **joined)

    @property
    def policy(self) -> Policy:
        return build_policy(self.config, np.bincount(self.train.labels, self.train.weights))

    def model(self, kind: str | None = None, **options: Any) -> CreditModel:
        """A kind as the config sets it up, with these options changed."""
        return build_estimator(self.config, kind or self.config.model).set_params(**options)
