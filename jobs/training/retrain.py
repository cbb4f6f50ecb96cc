"""Train the challengers on today's history, and hold them against the champion."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pandas as pd
from scipy.stats import norm

from credit_models.estimator import CreditModel
from scorehouse.jobs.config.operations import PromotionRule
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.training.challenge import NotComparable, compare_on_unseen_rows
from scorehouse.jobs.training.data import TrainingData, load_training_data
from scorehouse.jobs.training.estimators import build_estimator
from scorehouse.jobs.training.train import TrainingRun, fit_and_register
from scorehouse.jobs.warehouse.challengers import latest_challenger
from scorehouse.jobs.warehouse.interface import Run, Warehouse

log = logging.getLogger(__name__)
_CHANCE_OF_A_FALSE_WIN = 0.025


@dataclass(frozen=True)
class RetrainingRun:
    """`table` holds the run's rows of `challenges`, the champion's first."""

    trainings: list[TrainingRun]
    table: pd.DataFrame
    conclusion: str


def retrain_models(
    engine: Engine, warehouse: Warehouse, config: Config, kinds: list[str] | None = None
) -> RetrainingRun:
    kinds = kinds or config.retraining.challengers or [config.model]
    estimators = {kind: build_estimator(config, kind, warehouse.models) for kind in kinds}
    with warehouse.run("retrain") as run:
        data = load_training_data(engine, config, run)
        trainings = [_train(warehouse, config, run, data, kind, each) for kind, each in estimators.items()]
        # Today may be published already, and a backfill must go on reproducing it.
        tomorrow = datetime.now(UTC).astimezone(config.schedule.timezone).date() + timedelta(1)
        champion = warehouse.models.champion_on(tomorrow)
        versions = [champion, *(each.version for each in trainings if each.version != champion)]
        table = pd.DataFrame(
            {
                "model_version": [each.manifest.version for each in versions],
                "kind": [each.manifest.kind for each in versions],
                "role": ["champion", *["challenger"] * (len(versions) - 1)],
            }
        )
        log.info("Comparing with %s", champion.manifest.version)
        winner, rule = None, config.retraining.promote
        try:
            table = table.join(compare_on_unseen_rows(engine, config, run, data.history, versions))
            winner = rule and winner_under(rule, table)
        except NotComparable as reason:
            log.warning("The challengers are registered, but cannot be compared fairly: %s.", reason)
            table["compared_on"] = f"nothing, because {reason}"
        if winner:
            warehouse.models.promote(winner, tomorrow)
            conclusion = f"{winner} meets the promotion rule, and is champion from {tomorrow}."
        else:
            conclusion = (
                f"{'No challenger meets the promotion rule. ' if rule else ''}{champion.manifest.version} is champion. "
                "To change that, run `scorehouse models promote VERSION`."
            )
        table["promoted"] = table["model_version"] == winner
        run.write("challenges", table)
        for name in latest_challenger(warehouse) if config.retraining.shadow else ():
            conclusion += f" {name} is scored in shadow until the next retraining."
        run.facts.update(message=conclusion)
    return RetrainingRun(trainings, table, conclusion)


def _train(
    warehouse: Warehouse, config: Config, parent: Run, data: TrainingData, kind: str, estimator: CreditModel
) -> TrainingRun:
    """In a run of its own, as under `scorehouse train`, because a version's tables are found by its run."""
    with warehouse.run("train") as run:
        run.facts.update({name: value for name, value in parent.facts.items() if name not in run.facts})
        data.profile.write(run)
        return fit_and_register(warehouse, config, run, data, kind, estimator)


def winner_under(rule: PromotionRule, table: pd.DataFrame) -> str | None:
    """The best challenger whose gain is large enough and beyond chance, and whose PDs are no less accurate."""
    champion, challengers = table.iloc[0], table.iloc[1:]
    # Each further challenger is another chance of a lucky win, so the bar rises with their number.
    errors = norm.isf(_CHANCE_OF_A_FALSE_WIN / max(len(challengers), 1))
    worthy = challengers[
        (challengers["bads"] >= rule.min_bads)
        & (challengers["auc_gain"] >= rule.min_auc_gain)
        & (challengers["auc_gain"] > errors * challengers["auc_gain_error"])
        & (challengers["brier"] <= champion["brier"])
    ]
    return str(worthy.loc[worthy["auc_gain"].idxmax(), "model_version"]) if len(worthy) else None
