"""The report by which a modeller defends a version."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from credit_models.validation.disclosure import public_description
from credit_models.validation.fairness import MISSING, OTHERS
from credit_models.validation.significance import auc_decline, auc_interval
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.reports.cells import withheld
from scorehouse.jobs.reports.findings import (
    OUTCOMES,
    Finding,
    calibration_findings,
    judged,
    most_urgent_first,
)
from scorehouse.jobs.reports.indices import index_content
from scorehouse.jobs.reports.learned import learned_content
from scorehouse.jobs.reports.page import publish_page
from scorehouse.jobs.training.data import TrainingData
from scorehouse.jobs.training.model_tables import measured_part
from scorehouse.jobs.training.train import TrainingRun
from scorehouse.jobs.warehouse.interface import Warehouse

log = logging.getLogger(__name__)
_APPROVAL_RATES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1.0)
_MOST_IN_HEAT_MAP, _STRONGEST_PAIRS = 30, 10
# With fewer, an AUC is uncertain by about 0.05 either way.
_ENOUGH_DEFAULTS = 100
_OVERFIT_P = 0.025


def model_report(warehouse: Warehouse, config: Config, training: TrainingRun) -> Path | None:
    """Draw the page that shows a version's `model_*` tables."""
    version, data, tables = training.version, training.data, training.tables
    log.info("Drawing the report")

    def content() -> dict[str, Any]:
        manifest, smallest = version.manifest, config.reports.smallest_group
        learned = public_description(version.scorer, manifest.rare_categories)
        page = {
            "config": config,
            "manifest": manifest,
            "policy": version.scorer.policy,
            "history": data.history,
            "part": measured_part(data),
            "tables": tables,
            "holdout_defaults": _holdout_defaults(data),
            **index_content(data.profile, smallest),
            **learned_content(learned, manifest.states, smallest),
        }
        page |= _performance(config, tables, page["part"]) | _relations(config, tables, page["indices"])
        return page | {"findings": most_urgent_first(_findings(config, page))}

    return publish_page(warehouse, f"model-{version.manifest.version}", "model", content)


def _holdout_defaults(data: TrainingData) -> int:
    """Those that were measured, with an account that defaults on several dates counted once."""
    rows = data.holdout.data
    by_account = pd.Series(rows.observed[rows.bad]).groupby(rows.keys[rows.bad])
    return round(by_account.max().sum())


def _performance(config: Config, tables: dict[str, pd.DataFrame], part: str) -> dict[str, Any]:
    smallest = config.reports.smallest_group
    metrics = (
        tables["model_metrics"].astype({"value": float}).pivot(index="metric", columns="part", values="value")
    )
    measured = metrics[part].to_dict()
    calibration = tables["model_calibration"]
    calibration = judged(withheld(calibration, calibration["loans"], OUTCOMES, smallest), config.backtest)
    cutoffs = tables["model_cutoffs"]
    cutoffs = withheld(cutoffs, cutoffs["loans"], ["bad_rate"], smallest).assign(note="")
    nearest = [(cutoffs["approval_rate"] - rate).abs().idxmin() for rate in _APPROVAL_RATES]
    cheapest = cutoffs["cost"].idxmin()
    cutoffs.loc[cheapest, "note"] = "lowest cost on these rows"
    confusion = tables["model_confusion"]
    return {
        "metrics": metrics,
        "measured": measured,
        "auc_range": auc_interval(measured["auc"], measured["auc_error"]),
        "aucs": {
            name: measured.get(f"auc_{name}", measured["auc"])
            for name in tables["model_roc"]["outcome"].unique()
        },
        "grades": calibration[calibration["grouping"] == "grade"].assign(grade=lambda rows: rows["label"]),
        "deciles": calibration[calibration["grouping"] == "decile"],
        "cutoffs": cutoffs,
        "some_cutoffs": cutoffs.loc[sorted({*nearest, cheapest}, reverse=True)],
        "confusion": confusion.pivot_table("accounts", "decision", "state", sort=False).reset_index(),
    }


def _relations(config: Config, tables: dict[str, pd.DataFrame], indices: pd.DataFrame) -> dict[str, Any]:
    roles, pairs, vintages = (tables[f"model_{name}"] for name in ("features", "correlations", "vintages"))
    indices = indices.merge(roles, on="feature").assign(kept=lambda rows: rows["role"] == "kept")
    indices = indices.sort_values("kept", ascending=False, kind="stable", ignore_index=True)
    shown = indices["feature"][:_MOST_IN_HEAT_MAP]
    once = pairs[pairs["feature"] < pairs["other"]]
    if len(vintages):
        vintages = withheld(vintages, vintages["loans"], ["bad_rate", "iv"], config.reports.smallest_group)
        vintages["status"] = list(map(config.monitoring.drift_status, vintages["psi"], vintages["noise"]))
    return {
        "indices": indices,
        "barred": roles[roles["role"] == "not a candidate"],
        "matrix": pairs.pivot(index="feature", columns="other", values="correlation").loc[shown, shown],
        "pairs": once.loc[once["correlation"].abs().nlargest(_STRONGEST_PAIRS).index],
        "vintages": dict(iter(vintages.groupby("feature"))) if len(vintages) else {},
    }


def _findings(config: Config, page: dict[str, Any]) -> Iterator[Finding]:
    measured, defaults = page["measured"], page["holdout_defaults"]
    if page["part"] == "train":
        yield Finding(
            "alert", "The holdout is empty, so all figures are the training rows' own, and flatter the model."
        )
    elif defaults < _ENOUGH_DEFAULTS:
        yield Finding("watch", f"The holdout has only {defaults:,} defaults, so its figures are uncertain.")
    trained = page["metrics"]["train"]
    if (
        auc_decline(trained["auc"], trained["auc_error"], measured["auc"], measured["auc_error"])[1]
        < _OVERFIT_P
    ):
        yield Finding(
            "watch", f"The training AUC, {trained['auc']:.3f}, lies above the holdout's by more than chance."
        )
    if measured["approval_rate"] < 0.5:
        yield Finding("watch", f"Only {measured['approval_rate']:.1%} of applicants are approved.")
    yield from calibration_findings(measured, page["grades"], config.backtest)
    for group in page["tables"]["model_groups"].itertuples():
        if group.approval_ratio < config.reports.min_approval_ratio and group.label not in (OTHERS, MISSING):
            yield Finding(
                "alert",
                f"Applicants with {group.column_name} {group.label} are approved {group.approval_ratio:.2f} times "
                "as often as the group approved most.",
            )
    for name in page["manifest"].reasons:
        if name in config.protected:
            yield Finding("watch", f"The model reads {name}, which is protected.")
    unstable = [
        name
        for name in page["manifest"].reasons
        if name in page["vintages"] and np.any(page["vintages"][name]["status"] == "alert")
    ]
    if unstable:
        yield Finding(
            "watch", f"In some vintage, these differ much from the training rows: {', '.join(unstable)}."
        )
