"""A date's scores against what later happened."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
import pandas as pd

from credit_models.binning.statistics import ordered_ks, tied
from credit_models.validation.significance import (
    auc_decline,
    auc_interval,
    miscalibration_p,
)
from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.oversight import Backtesting
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.names import KEY, OUT_OF_SCOPE
from scorehouse.jobs.monitoring.identity import why_not_joinable
from scorehouse.jobs.monitoring.outcomes import IS_BAD, IS_OUT_OF_SCOPE, STEP, by_pd, outcomes_of
from scorehouse.jobs.monitoring.segments import auc_of, calibration_of, segment_tests, tests_by_label
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.warehouse.manifest import Manifest
from scorehouse.jobs.warehouse.tables import SCOPE

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BacktestRun:
    """`summary` is the row of `backtests`; the others are the rows of `backtest_grades` and `backtest_segments`."""

    summary: dict[str, Any]
    grades: pd.DataFrame
    segments: pd.DataFrame
    # For outcomes from snapshots, the accounts that have none, by why.
    left_out: dict[str, int] | None


def backtest_date(
    engine: Engine, warehouse: Warehouse, config: Config, as_of: date, path: Location | None = None
) -> BacktestRun:
    """`path` holds the key and the target column, with a row for goods as well as bads. Snapshots need none."""
    published = warehouse.published(as_of)
    with warehouse.run("backtest", as_of) as run:
        if reason := why_not_joinable(warehouse, published):
            raise UsageError(reason)
        manifest = warehouse.models.load(published.model_version).manifest
        run.facts.update(model_version=manifest.version)
        outcomes = outcomes_of(engine, warehouse, config, run, manifest, as_of, path)
        known = outcomes.known
        log.info("Joining outcomes to the scores of %s", as_of)
        scores = Dataset(engine, published.files["scores"], run.scratch)
        cells = _count(scores, known)
        matched = cells[cells["grade"].notna() & cells["bad"].notna()].astype({"bad": bool})
        if not (cells["grade"].notna() & cells["listed"]).any():
            raise _no_match(scores, known, as_of, path or outcomes.path)
        _require_evidence(matched, as_of, path or outcomes.path)
        segments, scored = [], published.accounts
        if len(outside := matched[matched["outside"]]):
            segments.append(tests_by_label(outside.assign(label=OUT_OF_SCOPE), SCOPE, config.backtest))
        if len(outside) < len(matched):
            matched, scored = matched[~matched["outside"]], scored - cells["accounts"][cells["outside"]].sum()
        segments += segment_tests(
            scores,
            known,
            published,
            config.segment_columns,
            config.backtest,
            outside=matched["outside"].all(),
        )
        by_segment = pd.concat(
            segments or [pd.DataFrame(columns=["column_name", "accounts"])], ignore_index=True
        )

        link = {"as_of_date": as_of, "scores_run_id": published.run_id, "stale": False}
        grades = _by_grade(matched, manifest, config.backtest).assign(**link)
        summary = {
            **link,
            "tested_at": datetime.now(UTC),
            "outcomes_path": str(outcomes.path),
            "scored": scored,
            "outcome_rows": outcomes.rows,
            "rejected_outcomes": outcomes.rejected,
            "unknown_accounts": cells["accounts"][cells["grade"].isna()].sum(),
            "undecided": cells["accounts"][
                cells["grade"].notna() & cells["listed"] & cells["bad"].isna()
            ].sum(),
            **training_period(manifest, as_of),
            **_tests(matched, manifest, config.backtest),
        }
        run.write("backtest_grades", grades)
        run.write("backtest_segments", by_segment.assign(as_of_date=as_of))
        run.write("backtest_pds", by_pd(matched))
        if outcomes.snapshots is not None:
            run.write("backtest_snapshots", outcomes.snapshots)
        run.write("backtests", pd.DataFrame([summary]))
        return BacktestRun(summary, grades, by_segment, outcomes.left_out)


def matched_share(test: Mapping[str, Any], config: Config) -> float:
    """Of a back-test's scores, those with an outcome. Snapshots leave out accounts in default, as training did."""
    return float(test["accounts"] / (test["scored"] - (test["undecided"] if config.target.ever else 0)))


def _count(scores: Dataset, known: Dataset) -> pd.DataFrame:
    """Accounts and the sum of their PDs, by grade, step of risk, outcome and scope. Either side may be null."""
    cells = f"""
        select grade, {STEP} as step, {IS_BAD} as bad, {KEY} is not null as listed, {IS_OUT_OF_SCOPE} as outside,
            count(*) as accounts, sum(pd) as predicted
        from t full join known on account_id = {KEY} group by 1, 2, 3, 4, 5 order by 1, 2, 3, 4, 5
    """
    return scores.query(cells, known=known).to_pandas()


def _no_match(scores: Dataset, known: Dataset, as_of: date, path: Input) -> DataRefused:
    sides = (scores, "account_id"), (known, KEY)
    scored, listed = (rows.query(f"select min({key}) from t")[0][0].as_py() for rows, key in sides)
    return DataRefused(
        f"No account in {path} was scored on {as_of}. Keys are compared as text: its lowest is {listed!r}, and that "
        f"of the scores {scored!r}. An account that is listed twice is left out."
    )


def _require_evidence(matched: pd.DataFrame, as_of: date, path: Input) -> None:
    if matched.empty:
        raise DataRefused(f"No account scored on {as_of} has an outcome in {path} yet.")
    if matched["bad"].all():
        raise DataRefused(
            f"Every account in {path} that was scored on {as_of} defaulted. "
            "List the good ones too: an account that is absent is not taken to be good."
        )


def _by_grade(matched: pd.DataFrame, manifest: Manifest, marks: Backtesting) -> pd.DataFrame:
    table = calibration_of(matched, "grade").reset_index()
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
    overall = calibration_of(matched.assign(portfolio=0), "portfolio")
    accounts, bad = matched["accounts"].to_numpy(float), matched["bad"].to_numpy()
    goods, bads = tied(matched["step"].to_numpy(), accounts * ~bad, accounts * bad)
    auc, error = auc_of(matched)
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
