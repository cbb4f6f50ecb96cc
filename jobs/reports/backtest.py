"""The page of a date's latest back-test."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import pandas as pd

from credit_models.validation.significance import miscalibration_p
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.monitoring.backtest import matched_share
from scorehouse.jobs.reports.breakdowns import largest_segments
from scorehouse.jobs.reports.findings import (
    OUTCOMES,
    Finding,
    misrated_grades,
    misrated_overall,
    most_urgent_first,
    with_direction,
)
from scorehouse.jobs.reports.formats import withheld, written
from scorehouse.jobs.reports.page import publish_page
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.warehouse.tables import SCOPE


def latest_backtests(tests: pd.DataFrame) -> pd.DataFrame:
    """For each date, the last test of the scores now published; failing that, the last of any."""
    ordered = tests.sort_values(["as_of_date", "stale", "tested_at"], ascending=[True, False, True])
    return ordered.groupby("as_of_date").tail(1)


def reference_of(warehouse: Warehouse, version: str) -> str:
    """The rows on which a back-test's `training_auc` was measured."""
    models = warehouse.models
    in_sample = version in models.versions() and models.load(version).manifest.reference_part == "train"
    return "training rows" if in_sample else "holdout"


def public_backtests(warehouse: Warehouse, tests: pd.DataFrame, smallest: int) -> pd.DataFrame:
    references = {version: reference_of(warehouse, version) for version in set(tests["model_version"])}
    tests = tests.assign(reference=tests["model_version"].map(references))
    told = [
        *OUTCOMES,
        "calibration_status",
        "auc",
        "auc_low",
        "auc_high",
        "ks",
        "decline_p",
        "decline_status",
    ]
    return withheld(tests, tests["accounts"], told, smallest)


def backtest_page(warehouse: Warehouse, config: Config, as_of: date) -> Location | None:
    def content() -> dict[str, Any]:
        smallest = config.reports.smallest_group
        tests = public_backtests(warehouse, latest_backtests(warehouse.read_runs("backtests")), smallest)
        (test,) = tests[tests["as_of_date"] == as_of].to_dict("records")
        grades = warehouse.read_runs("backtest_grades", test["run_id"])
        grades = withheld(grades, grades["accounts"], [*OUTCOMES, "status"], smallest)
        segments = warehouse.read_runs("backtest_segments", test["run_id"])
        findings = backtest_findings(warehouse, config, test)
        return {
            "config": config,
            "test": test,
            "grades": with_direction(grades),
            "segments": largest_segments(with_direction(segments), smallest),
            "scope": SCOPE,
            "calibration_p": calibration_p(test),
            "period": period_sentence(test),
            "findings": most_urgent_first(findings),
        }

    return publish_page(warehouse, f"backtest-{as_of}", "backtest", content)


def backtest_findings(warehouse: Warehouse, config: Config, test: Mapping[str, Any]) -> Iterator[Finding]:
    """All that needs attention, on the test's own page and on the monitoring page alike."""
    as_of, smallest = test["as_of_date"], config.reports.smallest_group
    if test["stale"]:
        yield Finding(
            "stale",
            f"The scores of {as_of}, or a snapshot behind their outcomes, changed after the back-test."
            if config.has_snapshots
            else f"The scores of {as_of} were replaced or withdrawn after their back-test.",
            config.backtest_command(as_of),
        )
        return
    if test["decline_status"] in ("watch", "alert"):
        yield Finding(
            test["decline_status"],
            f"The AUC of the scores of {as_of} is {test['auc']:.3f}, "
            f"down from {test['training_auc']:.3f} on the version's {test['reference']}.",
        )
    yield from misrated_overall(test, test["calibration_status"], f"The accounts of {as_of}")
    grades, segments = (
        warehouse.read_runs(f"backtest_{name}", test["run_id"]) for name in ("grades", "segments")
    )
    yield from misrated_grades(grades[grades["accounts"] >= smallest], f"The accounts of {as_of}")
    yield from _misrated_segments(segments, smallest, f"The accounts of {as_of}")
    yield from cautions(test, config)


def _misrated_segments(segments: pd.DataFrame, smallest: int, who: str) -> Iterator[Finding]:
    """Only alerts: among many segments, some earn a watch by chance."""
    for name, rows in largest_segments(segments, smallest).items():
        for row in rows[rows["status"] == "alert"].to_dict("records"):
            subject = f"{who} that are out of scope" if name == SCOPE else f"{who} with {name} {row['label']}"
            yield from misrated_overall(row, row["status"], subject)


def calibration_p(test: Mapping[str, Any]) -> float:
    return float(miscalibration_p(pd.DataFrame([test])).iloc[0])


def cautions(test: Mapping[str, Any], config: Config) -> Iterator[Finding]:
    """Reasons to doubt the test itself."""
    if (matched := matched_share(test, config)) < config.backtest.min_matched:
        yield Finding(
            "watch",
            f"Only {written(matched, 'percent')} of the scores of {test['as_of_date']} matched an outcome; "
            "the rest may differ.",
        )
    if pd.notna(test["training_to"]) and test["as_of_date"] <= test["training_to"]:
        yield Finding(
            "watch",
            f"{test['model_version']} was trained on loans as late as {test['training_to']}, so the back-test of "
            f"{test['as_of_date']} may flatter it.",
        )


def period_sentence(test: Mapping[str, Any]) -> str:
    version, first, last = test["model_version"], test["training_from"], test["training_to"]
    if pd.isna(last):
        return f"The history has no dates, so it is not known whether {version} was trained on this period."
    trained = f"{version} was trained on loans dated {first} to {last}"
    if test["as_of_date"] > last:
        return f"{trained}, before this date."
    return f"{trained}, {'which covers' if test['trained_on_period'] else 'after'} {test['as_of_date']}."
