"""A date's scores against what later happened."""

import logging
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from credit_models.binning.statistics import ordered_ks, tied
from credit_models.metrics import auc_with_error
from credit_models.validation.observations import Observations
from credit_models.validation.significance import (
    auc_decline,
    auc_interval,
    calibration_table,
    miscalibration_p,
)
from scorehouse.jobs.config.oversight import Backtesting
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.labels import with_label
from scorehouse.jobs.ingest.names import KEY, LABEL
from scorehouse.jobs.ingest.reader import Rows, read_rows
from scorehouse.jobs.monitoring.identity import why_not_joinable
from scorehouse.jobs.warehouse.interface import Run, Warehouse
from scorehouse.jobs.warehouse.manifest import Manifest

log = logging.getLogger(__name__)
# PDs are ranked in steps of log-odds this fine, which bounds what comes to the driver.
_STEPS_PER_LOG_ODDS = 10_000


@dataclass(frozen=True)
class BacktestRun:
    """`summary` is the row of `backtests`, and `grades` the rows of `backtest_grades`."""

    summary: dict[str, Any]
    grades: pd.DataFrame


def backtest_date(
    engine: Engine, warehouse: Warehouse, config: Config, as_of: date, path: Path
) -> BacktestRun:
    """`path` holds the key and the target column, with a row for goods as well as bads."""
    published = warehouse.published(as_of)
    with warehouse.run("backtest", as_of) as run:
        if reason := why_not_joinable(warehouse, published):
            raise UsageError(reason)
        manifest = warehouse.models.load(published.model_version).manifest
        run.facts.update(model_version=manifest.version, input_path=str(path))
        outcomes = _read_outcomes(engine, config, run, path, config.key or manifest.inputs.key)
        log.info("Joining outcomes to the scores of %s", as_of)
        cells = _count(Dataset(engine, published.files["scores"], run.scratch), outcomes, config)
        outcomes.files.require_unchanged()
        matched = cells[cells["grade"].notna() & cells["bad"].notna()].astype({"bad": bool})
        _require_evidence(matched, cells, as_of, path)

        link = {"as_of_date": as_of, "scores_run_id": published.run_id, "stale": False}
        grades = _by_grade(matched, manifest, config.backtest).assign(**link)
        summary = {
            **link,
            "tested_at": datetime.now(UTC),
            "outcomes_path": str(outcomes.files.path),
            "scored": published.accounts,
            "outcome_rows": outcomes.count,
            "rejected_outcomes": outcomes.rejected,
            "unknown_accounts": cells["accounts"][cells["grade"].isna()].sum(),
            "undecided": cells["accounts"][
                cells["grade"].notna() & cells["listed"] & cells["bad"].isna()
            ].sum(),
            **training_period(manifest, as_of),
            **_tests(matched, manifest, config.backtest),
        }
        run.write("backtest_grades", grades)
        run.write("backtests", pd.DataFrame([summary]))
        return BacktestRun(summary, grades)


def _read_outcomes(engine: Engine, config: Config, run: Run, path: Path, key: str | None) -> Rows:
    log.info("Reading %s", path.name)
    schema = schema_for(config, [config.target.column], {}).model_copy(update={"key": key})
    rows = read_rows(engine, path, config.backtest.csv, schema, run.scratch)
    run.facts.update(rows.facts)
    for cause, count in rows.rejected_by_cause.items():
        log.warning("%s rows of %s are left out: %s.", f"{count:,}", path.name, cause)
    return rows


def _count(scores: Dataset, outcomes: Rows, config: Config) -> pd.DataFrame:
    """Accounts and the sum of their PDs, by grade, step of risk and outcome. Either side may be null."""
    # A PD is for a default of any severity, so the file needs no loss rates.
    target = config.target.model_copy(update={"loss_rate": None})
    known = with_label(outcomes.accepted, outcomes.schema.types, target).select([KEY, LABEL])
    cells = f"""
        select grade, cast(floor(ln(pd / (1 - pd)) * {_STEPS_PER_LOG_ODDS}) as bigint) as step,
            cast({LABEL} > 0 as int) as bad, {KEY} is not null as listed, count(*) as accounts, sum(pd) as predicted
        from t full join known on account_id = {KEY} group by 1, 2, 3, 4 order by 1, 2, 3, 4
    """
    return scores.query(cells, known=known).to_pandas()


def _require_evidence(matched: pd.DataFrame, cells: pd.DataFrame, as_of: date, path: Path) -> None:
    if not (cells["grade"].notna() & cells["listed"]).any():
        raise DataRefused(
            f"No account in {path} was scored on {as_of}. Keys are compared as text, so 007 is not 7, "
            "and an account that is listed twice is left out."
        )
    if matched.empty:
        raise DataRefused(f"No account scored on {as_of} has an outcome in {path} yet.")
    if matched["bad"].all():
        raise DataRefused(
            f"Every account in {path} that was scored on {as_of} defaulted. "
            "List the good ones too: an account that is absent is not taken to be good."
        )


def _calibration(matched: pd.DataFrame, by: str) -> pd.DataFrame:
    counted = matched.assign(defaults=matched["accounts"] * matched["bad"])
    sums = counted.groupby(by)[["accounts", "defaults", "predicted"]].sum()
    return calibration_table(*sums.to_numpy(float).T).set_axis(sums.index)


def _by_grade(matched: pd.DataFrame, manifest: Manifest, marks: Backtesting) -> pd.DataFrame:
    table = _calibration(matched, "grade").reset_index()
    table["position"] = table["grade"].map(list(manifest.score_baseline.grades).index)
    return table.assign(status=miscalibration_p(table).map(marks.status)).sort_values(
        "position", ignore_index=True
    )


def training_period(manifest: Manifest, as_of: date) -> dict[str, Any]:
    first, last = manifest.training_dates or (None, None)
    return {
        "model_version": manifest.version,
        "training_from": first,
        "training_to": last,
        "trained_on_period": first <= as_of <= last if first and last else None,
    }


def _tests(matched: pd.DataFrame, manifest: Manifest, marks: Backtesting) -> dict[str, Any]:
    overall = _calibration(matched.assign(portfolio=0), "portfolio")
    accounts, bad = matched["accounts"].to_numpy(float), matched["bad"].to_numpy()
    goods, bads = tied(matched["step"].to_numpy(), accounts * ~bad, accounts * bad)
    auc, error = auc_with_error(bad, matched["step"].to_numpy(), accounts, Observations(accounts))
    part = manifest.reference_part
    trained, trained_error = manifest.metrics[part]["auc"] or 0.5, manifest.metrics[part].get("auc_error")
    # A holdout with a single default gives an AUC but no error, and no decline can be told from it.
    fall, p_value = auc_decline(trained, np.nan if trained_error is None else trained_error, auc, error)
    return {
        **overall.iloc[0].to_dict(),
        "calibration_status": marks.status(miscalibration_p(overall).iloc[0]),
        **dict(zip(("auc_low", "auc_high"), auc_interval(auc, error), strict=True)),
        "auc": auc,
        "auc_error": error,
        "ks": ordered_ks(goods, bads),
        "training_auc": trained,
        "decline_z": fall,
        "decline_p": p_value,
        "decline_status": marks.status(p_value),
    }
