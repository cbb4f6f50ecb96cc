"""The report by which a modeller defends a version."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from credit_models.scoring.policy import Policy
from credit_models.validation.disclosure import public_description
from credit_models.validation.significance import auc_interval
from scorehouse.jobs.config.data import Target
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import window_of
from scorehouse.jobs.reports.card import CardSheet, rule_table, score_bands
from scorehouse.jobs.reports.features import feature_content
from scorehouse.jobs.reports.findings import OUTCOMES, judged
from scorehouse.jobs.reports.formats import withheld
from scorehouse.jobs.reports.learned import learned_content
from scorehouse.jobs.reports.model_findings import model_findings
from scorehouse.jobs.reports.page import publish_page
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.training.model_tables import measured_part
from scorehouse.jobs.training.train import TrainingRun
from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.warehouse.manifest import Manifest

log = logging.getLogger(__name__)
_APPROVAL_RATES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1.0)
_MOST_IN_HEAT_MAP, _STRONGEST_PAIRS = 30, 10


def model_report(warehouse: Warehouse, config: Config, training: TrainingRun) -> Location | None:
    """Draw the page that shows a version's `model_*` tables."""
    version, data, tables = training.version, training.data, training.tables
    log.info("Drawing the report")

    def content() -> dict[str, Any]:
        manifest, smallest = version.manifest, config.reports.smallest_group
        learned = public_description(version.scorer, manifest.rare_categories)
        card = CardSheet.of(version.scorer, manifest.rare_categories)
        page = {
            "config": config,
            "manifest": manifest,
            "origin": manifest.settings.get("imported"),
            "rules": rule_table(manifest.rules),
            "policy": version.scorer.policy,
            "history": data.history,
            "part": measured_part(data),
            "tables": tables,
            "card": card,
            "bands": score_bands(version.scorer.policy),
            "tests": _tests(learned),
            "outcomes": _outcomes(config.target),
            "derived": _derived(config, manifest),
            **feature_content(data.profile, smallest),
            **learned_content(learned, manifest.states, smallest),
        }
        page |= _performance(config, tables, page["part"]) | _cutoffs(tables, page["policy"], smallest)
        page |= _relations(config, tables, page["features"])
        return page | {"findings": model_findings(config, training)}

    return publish_page(warehouse, f"model-{version.manifest.version}", "model", content)


def _outcomes(target: Target) -> dict[str, str]:
    """Which of the target's values count as what."""

    def listed(values: list[str]) -> str:
        return "; ".join(value or "(blank)" for value in values)

    if target.ever:
        closed = "good" if target.closed == "good" else "left out"
        outcomes = {
            "Bad": f"{target.ever}, in any snapshot of the next {target.within}",
            "Indeterminate": target.indeterminate and f"never bad, but {target.indeterminate}; left out",
            "Closed": f"an account that leaves the snapshots without having been bad is {closed}",
        }
        return {name: meaning for name, meaning in outcomes.items() if meaning}
    outcomes = {"Bad": listed(target.bad), "Low loss": listed(target.low), "High loss": listed(target.high)}
    if target.loss_rate:
        outcomes["High loss"] = f"a bad with {target.loss_rate} above {target.loss_cut:g}; other bads are low"
    outcomes["Good"] = listed(target.good) or "the one other value"
    outcomes["Undecided"] = listed(target.undecided) and f"{listed(target.undecided)}, and left out"
    return {name: values for name, values in outcomes.items() if values}


def _derived(config: Config, manifest: Manifest) -> pd.DataFrame:
    computed = [name for name, column in config.columns.items() if column.is_computed]
    defined = {
        name: each.expression or str(window_of(config, name))
        for name in computed
        for each in [config.columns[name]]
    }
    rows = [(name, definition, name in manifest.inputs.computed) for name, definition in defined.items()]
    return pd.DataFrame(rows, columns=["feature", "expression", "used"])


def _tests(learned: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The significance and VIF of each feature and pair on a card."""
    if "vif" not in learned.get("Selection", ()):
        return pd.DataFrame(columns=["feature", "p_value", "vif"])
    features = learned["Selection"][learned["Selection"]["kept"]]
    pairs = [learned["Pairs"].rename(columns={"pair": "feature"})] if "Pairs" in learned else []
    spread = learned["Points"].dropna(subset="bad_rate").groupby("feature")["points"].agg(np.ptp)
    return pd.concat([features, *pairs], ignore_index=True).join(spread.rename("spread"), on="feature")


def _performance(config: Config, tables: dict[str, pd.DataFrame], part: str) -> dict[str, Any]:
    smallest = config.reports.smallest_group
    metrics = (
        tables["model_metrics"].astype({"value": float}).pivot(index="metric", columns="part", values="value")
    )
    measured = metrics[part].to_dict()
    calibration = tables["model_calibration"]
    calibration = judged(withheld(calibration, calibration["loans"], OUTCOMES, smallest), config.backtest)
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
        "confusion": confusion.pivot_table("accounts", "decision", "state", sort=False).reset_index(),
    }


def _cutoffs(tables: dict[str, pd.DataFrame], policy: Policy, smallest: int) -> dict[str, Any]:
    cutoffs = tables["model_cutoffs"]
    cutoffs = withheld(cutoffs, cutoffs["loans"], ["bad_rate"], smallest)
    by_score = cutoffs.set_index("score")
    notes = {(by_score["approval_rate"] - rate).abs().idxmin(): list[str]() for rate in _APPROVAL_RATES}
    own = policy.lowest_approved()
    if own is not None:
        notes[own] = ["this version's cut-off"]
        if own < by_score.index.min():
            by_score.loc[own] = by_score.iloc[0]
        elif own > by_score.index.max():
            by_score.loc[own, ["approval_rate", "goods_refused_share", "bads_refused_share"]] = 0, 1, 1
    notes.setdefault(by_score["cost"].idxmin(), []).append("lowest cost on these rows")
    some = by_score.loc[sorted(notes, reverse=True)].reset_index()
    some["note"] = ["; ".join(notes[score]) for score in some["score"]]
    return {"cutoffs": cutoffs, "some_cutoffs": some.assign(marked=some["score"] == own), "own_cutoff": own}


def _score_vintages(config: Config, periods: pd.DataFrame) -> pd.DataFrame:
    if periods.empty:
        return periods
    outcomes = ["bad_rate", "auc", "auc_low", "auc_high"]
    status = list(map(config.monitoring.drift_status, periods["psi"], periods["noise"]))
    return withheld(periods, periods["loans"], outcomes, config.reports.smallest_group).assign(status=status)


def _relations(config: Config, tables: dict[str, pd.DataFrame], features: pd.DataFrame) -> dict[str, Any]:
    roles, pairs, vintages = (tables[f"model_{name}"] for name in ("features", "correlations", "vintages"))
    features = features.merge(roles, on="feature").assign(kept=lambda rows: rows["role"] == "kept")
    features = features.sort_values("kept", ascending=False, kind="stable", ignore_index=True)
    # With one bin, a feature's WOE is constant and correlates with nothing.
    related = features["feature"][~features["one_bin"]]
    shown = related[:_MOST_IN_HEAT_MAP]
    once = pairs[pairs["feature"] < pairs["other"]]
    if len(vintages):
        vintages = withheld(vintages, vintages["loans"], ["bad_rate", "iv"], config.reports.smallest_group)
        vintages["status"] = list(map(config.monitoring.drift_status, vintages["psi"], vintages["noise"]))
    return {
        "features": features,
        "barred": roles[roles["role"] == "not a candidate"]
        .groupby("why", sort=False)["feature"]
        .agg(list)
        .to_dict(),
        "related": len(related),
        "matrix": pairs.pivot(index="feature", columns="other", values="correlation").loc[shown, shown],
        "pairs": once.loc[once["correlation"].abs().nlargest(_STRONGEST_PAIRS).index],
        "score_vintages": _score_vintages(config, tables["model_score_vintages"]),
        "vintages": dict(iter(vintages.groupby("feature"))) if len(vintages) else {},
    }
