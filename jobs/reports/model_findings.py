"""What a new version's report warns of, for its page and for the terminal."""

from collections.abc import Iterator

import pandas as pd

from credit_models.validation.fairness import MISSING, OTHERS
from credit_models.validation.significance import auc_decline
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.reports.findings import (
    Finding,
    adverse_impact,
    crowded_grades,
    judged,
    misrated_grades,
    misrated_overall,
    most_urgent_first,
)
from scorehouse.jobs.training.data import TrainingData
from scorehouse.jobs.training.model_tables import measured_part
from scorehouse.jobs.training.train import TrainingRun

# With fewer, an AUC is uncertain by about 0.05 either way.
_ENOUGH_DEFAULTS = 100
_OVERFIT_P = 0.025
_HIGH_VIF = 5
_MOST_NAMED = 5


def model_findings(config: Config, training: TrainingRun) -> list[Finding]:
    manifest, findings = training.version.manifest, list[Finding]()
    if origin := manifest.settings.get("imported"):
        caveat = (
            "The model was fitted elsewhere, and may have seen these rows, the holdout too. "
            "Only a back-test of later loans shows its real power."
        )
        findings += [Finding("watch", caveat), *(Finding("alert", each) for each in origin["concerns"])]
    if (approved := _figures(training).loc["approval_rate", measured_part(training.data)]) < 0.5:
        findings.append(Finding("watch", f"Only {approved:.1%} of applicants are approved."))
    findings += crowded_grades(manifest.score_baseline.grades)
    return most_urgent_first([*findings, *validation_findings(config, training)])


def validation_findings(config: Config, training: TrainingRun) -> list[Finding]:
    """Those that a version's summary in the terminal does not give already."""
    checks = (_power, _calibration, _fairness, _collinearity, _stability)
    return most_urgent_first(finding for check in checks for finding in check(config, training))


def _figures(training: TrainingRun) -> pd.DataFrame:
    return pd.DataFrame(training.version.manifest.metrics, dtype=float)


def _holdout_defaults(data: TrainingData) -> int:
    """Those that were measured, with an account that defaults on several dates counted once."""
    rows = data.holdout.data
    by_account = pd.Series(rows.observed[rows.bad]).groupby(rows.keys[rows.bad])
    return round(by_account.max().sum())


def _power(_: Config, training: TrainingRun) -> Iterator[Finding]:
    if measured_part(training.data) == "train":
        yield Finding(
            "alert", "The holdout is empty, so all figures are the training rows' own, and flatter the model."
        )
        return
    if (defaults := _holdout_defaults(training.data)) < _ENOUGH_DEFAULTS:
        yield Finding("watch", f"The holdout has only {defaults:,} defaults, so its figures are uncertain.")
    trained, held = (_figures(training)[part] for part in ("train", "holdout"))
    if auc_decline(trained["auc"], trained["auc_error"], held["auc"], held["auc_error"])[1] < _OVERFIT_P:
        yield Finding(
            "watch",
            f"The model may be overfitted: its AUC is {trained['auc']:.3f} on the training rows and "
            f"{held['auc']:.3f} on the holdout, a larger gap than chance explains.",
        )


def _calibration(config: Config, training: TrainingRun) -> Iterator[Finding]:
    measured, rows = (
        _figures(training)[measured_part(training.data)].to_dict(),
        training.tables["model_calibration"],
    )
    overall = judged(pd.DataFrame([measured]), config.backtest)
    yield from misrated_overall(measured, overall["status"].item(), "Applicants")
    grades = rows[(rows["grouping"] == "grade") & (rows["loans"] >= config.reports.smallest_group)]
    yield from misrated_grades(judged(grades.assign(grade=grades["label"]), config.backtest), "Applicants")


def _fairness(config: Config, training: TrainingRun) -> Iterator[Finding]:
    manifest, groups = training.version.manifest, training.tables["model_groups"]
    for group in groups.itertuples():
        if group.approval_ratio < config.reports.min_approval_ratio and group.label not in (OTHERS, MISSING):
            yield Finding("alert", adverse_impact(groups, group, "Applicants"))
    concerns = manifest.settings.get("imported", {}).get("concerns", ())
    for name in manifest.reasons:
        if name in config.protected and not any(repr(name) in each for each in concerns):
            yield Finding("watch", f"The model reads {name}, which is protected.")


def _collinearity(_: Config, training: TrainingRun) -> Iterator[Finding]:
    cells = training.tables["model_details"]
    high = cells.loc[(cells["column_name"] == "vif") & (cells["number"] >= _HIGH_VIF), ["title", "position"]]
    if names := high.merge(cells[cells["column_name"].isin(["feature", "pair"])])["text"].tolist():
        yield Finding(
            "watch", f"These repeat other features, with a VIF of {_HIGH_VIF} or more: {', '.join(names)}."
        )


def _stability(config: Config, training: TrainingRun) -> Iterator[Finding]:
    def shifted(table: str) -> pd.DataFrame:
        rows = training.tables[table]
        return rows[
            [config.monitoring.drift_status(each.psi, each.noise) == "alert" for each in rows.itertuples()]
        ]

    if training.tables["model_vintages"].empty:
        return
    if len(scores := shifted("model_score_vintages")):
        named = ", ".join(f"{each.psi:.2f} in {each.vintage}" for each in scores.itertuples())
        yield Finding("watch", f"The score is unstable across vintages: its PSI is {named}.")
    features = shifted("model_vintages")
    features = features[features["feature"].isin(list(training.version.manifest.reasons))]
    if len(worst := features.sort_values("psi", ascending=False, kind="stable").drop_duplicates("feature")):
        named = ", ".join(
            f"{each.feature} ({each.psi:.2f} in {each.vintage})" for each in worst[:_MOST_NAMED].itertuples()
        )
        named += f" and {len(worst) - _MOST_NAMED} more" * (len(worst) > _MOST_NAMED)
        yield Finding("watch", f"These features are unstable across vintages, by their highest CSI: {named}.")
