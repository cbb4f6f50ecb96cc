"""Cross-validate model kinds and the yardsticks on the same folds of the training rows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from credit_models.comparison.league import compare_models
from credit_models.kinds import KINDS
from scorehouse.expectations.verdict import Verdict
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.training.data import load_training_data
from scorehouse.jobs.training.estimators import build_estimator, build_policy
from scorehouse.jobs.warehouse.interface import Warehouse

log = logging.getLogger(__name__)
EVERY_KIND = "all"
# One of each family. The slowest kinds take minutes a fit on a large history, so they wait to be asked for.
_USUAL_KINDS = ("scorecard", "xgboost", "fan", "fuzzy_bayes", "chaid")


@dataclass(frozen=True)
class ComparisonRun:
    """`table` has the columns of `credit_models.comparison.league.COLUMNS`, best AUC first."""

    table: pd.DataFrame
    rows: int
    folds: int
    repeats: int
    verdict: Verdict
    run_id: str


def kinds_to_compare(config: Config, asked: Sequence[str]) -> list[str]:
    """Those asked for, or else the usual ones and any that the config mentions."""
    named = [kind for kind in asked if kind != EVERY_KIND]
    implied = [] if asked else [*_USUAL_KINDS, config.model, *config.models]
    if EVERY_KIND in asked:
        implied = list(KINDS)
    if len(config.target.states) > 2:
        implied = [kind for kind in implied if kind != "scorecard"]
    return list(dict.fromkeys([*named, *implied]))


def compare_kinds(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    kinds: Sequence[str] = (),
    *,
    folds: int = 5,
    repeats: int = 2,
) -> ComparisonRun:
    """The holdout takes no part, so it can still judge the kind that is chosen. Nothing is registered."""
    models = {kind: build_estimator(config, kind) for kind in kinds_to_compare(config, kinds)}
    with warehouse.run("compare") as run:
        data = load_training_data(engine, config, run)
        rows = data.train.data
        policy = build_policy(config, np.bincount(rows.labels, rows.weights))
        log.info("Cross-validating on %s rows", f"{len(rows):,}")
        table = compare_models(rows, models, policy, folds=folds, repeats=repeats, progress=_log_fit)
        failures = table[~table["yardstick"]].set_index("model")["failure"]
        if failures.ne("").all():
            causes = "".join(f"\n  - {kind}: {cause}" for kind, cause in failures.items())
            raise ScorehouseError(f"No kind could be fitted:{causes}")
        run.write("comparisons", table)
        return ComparisonRun(table, len(rows), folds, repeats, data.history.verdict, run.id)


def _log_fit(done: int, total: int, name: str) -> None:
    log.info("Fit %d of %d done: %s", done, total, name)
