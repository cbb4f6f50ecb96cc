"""The page that follows a portfolio over its published dates."""

from collections.abc import Iterator
from datetime import date
from typing import Any

import pandas as pd

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.reports.backtest import backtest_findings, latest_backtests, public_backtests
from scorehouse.jobs.reports.breakdowns import breakdown_findings, largest_segments, read_breakdowns
from scorehouse.jobs.reports.findings import Finding, most_urgent_first
from scorehouse.jobs.reports.formats import index_name, with_short_cuts, withheld, written
from scorehouse.jobs.reports.page import publish_page
from scorehouse.jobs.reports.rolls import read_rolls, roll_findings
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.warehouse.tables import SCORE

_PAGE = "monitoring"
_TREND_DATES, _LISTED_DATES = 90, 10
_MOST_DETAILED, _MOST_NAMED = 6, 5


def monitoring_page(
    warehouse: Warehouse, config: Config, dates: list[date], backtests: pd.DataFrame
) -> Location | None:
    """`dates` are all that are published, earliest first."""

    def content() -> dict[str, Any]:
        smallest = config.reports.smallest_group
        summaries = warehouse.read_dated("date_summary", dates[-_TREND_DATES:])
        links = warehouse.read_dated("migration_summary", dates)
        tests = public_backtests(warehouse, latest_backtests(backtests), smallest)
        page: dict[str, Any] = {
            "config": config,
            "dates": dates,
            "latest": None,
            "backtests": tests[::-1].head(_LISTED_DATES),
        }
        findings: list[Finding] = []
        if len(summaries):
            summaries = withheld(summaries, summaries["accounts"], ["expected_loss"], smallest)
            page |= _trends(warehouse, summaries, links)
            page |= _latest(warehouse, page["latest"]["as_of_date"], page["drift"], links)
            as_of = page["latest"]["as_of_date"]
            tables = read_breakdowns(warehouse, as_of)
            page |= tables | {"segments": largest_segments(tables["segment_summary"], smallest)}
            findings += [*_drift_findings(page), *breakdown_findings(warehouse, config, as_of, tables)]
        for test in tests[~tests["stale"]].tail(1).to_dict("records"):
            findings += backtest_findings(warehouse, config, test)
        for delivery in warehouse.read_dated("deliveries", dates[-1:]).dropna(subset="accepted").itertuples():
            findings.append(
                Finding("watch", f"{delivery.as_of_date} was published with --accept: {delivery.accepted}")
            )
        findings += _chores(config, dates, summaries, links, tests)
        rolls, vintages = read_rolls(warehouse, config) if config.has_snapshots else ([], None)
        findings += _stale_snapshots(warehouse, dates) if config.has_snapshots else []
        findings += roll_findings(config, rolls, vintages, dates)
        return page | {"rolls": rolls, "vintages": vintages, "findings": most_urgent_first(findings)}

    return publish_page(warehouse, _PAGE, _PAGE, content)


def _trends(warehouse: Warehouse, summaries: pd.DataFrame, links: pd.DataFrame) -> dict[str, Any]:
    measured = summaries["as_of_date"].tolist()
    drift = warehouse.read_dated("drift", measured)
    listed = measured[-_LISTED_DATES:]
    recent = drift[drift["as_of_date"].isin(listed)]
    # The score first; then the latest date's features, worst first; then those that only earlier models read.
    order = recent.sort_values(["as_of_date", "psi"], ascending=False)["feature"]
    cells = {(row["feature"], row["as_of_date"]): row for row in recent.to_dict("records")}
    by_date = summaries.merge(links.drop(columns="run_id"), "left", "as_of_date")
    for name in ("upgraded", "downgraded"):
        by_date[name] = (by_date[name] / by_date["matched"]).where(by_date["stale"].eq(False))
    return {
        "latest": summaries.iloc[-1].to_dict(),
        "summaries": summaries,
        "by_date": by_date[::-1].head(_LISTED_DATES),
        "drift": drift,
        "mix": warehouse.read_dated("grade_mix", measured),
        "listed": listed,
        "heat": {
            name: [cells.get((name, each)) for each in listed] for name in dict.fromkeys([SCORE, *order])
        },
    }


def _latest(warehouse: Warehouse, as_of: date, drift: pd.DataFrame, links: pd.DataFrame) -> dict[str, Any]:
    bins, moves, mix, points = (
        warehouse.read_dated(table, [as_of])
        for table in ("drift_bins", "migration", "grade_mix", "drift_points")
    )
    bins = bins[(bins["share"] > 0) | (bins["training_share"] > 0)]
    now = drift[drift["as_of_date"] == as_of].sort_values("psi", ascending=False, kind="stable")
    now = now.sort_values("feature", key=lambda names: names != SCORE, kind="stable")
    now = with_points(now, points)
    shifts = now[(now["feature"] != SCORE) & now["points"].notna()]
    flagged = now[(now["status"] != "ok") | (now["feature"] == SCORE)].to_dict("records")
    link = next(iter(links[links["as_of_date"] == as_of].to_dict("records")), None)
    return {
        "now": now,
        "shifts": shifts.sort_values("points", key=abs, ascending=False, kind="stable"),
        "flagged": [each | {"bins": bins[bins["feature"] == each["feature"]]} for each in flagged],
        "most_detailed": _MOST_DETAILED,
        "grades": mix,
        "link": link,
        "moves": _matrix(moves, mix["grade"].tolist()) if len(moves) else None,
    }


def with_points(drift: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """A date's rows of `drift`, with those of `drift_points` where it has any."""
    return drift.merge(points[["feature", "points"]], "left", "feature")


def _matrix(moves: pd.DataFrame, grades: list[str]) -> pd.DataFrame:
    """Earlier grades by present ones. The empty name stands for a date on which the account was absent."""
    counts = moves.fillna({"from_grade": "", "to_grade": ""}).pivot(
        index="from_grade", columns="to_grade", values="accounts"
    )
    earlier = sorted(counts.index.drop("", errors="ignore"), key=lambda name: [*grades, name].index(name))
    return counts.reindex(index=[*earlier, ""], columns=[*grades, ""]).fillna(0)


def _drift_findings(page: dict[str, Any]) -> Iterator[Finding]:
    latest = page["latest"]
    for each in page["flagged"]:
        if each["status"] == "ok":
            continue
        name = "The score" if each["feature"] == SCORE else each["feature"]
        worst = (
            each["bins"].assign(bin=with_short_cuts(each["bins"]["bin"])).loc[each["bins"]["psi"].idxmax()]
        )
        cause = "The mean score has moved" if each["feature"] == SCORE else "Its drift moved the mean score"
        moved = f" {cause} by {written(each['points'], 'points')} points." if pd.notna(each["points"]) else ""
        yield Finding(
            each["status"],
            f"{name} has drifted: {index_name(each['feature'])} {each['psi']:.3f}. The bin “{worst['bin']}” holds "
            f"{written(worst['share'], 'percent')} of accounts, against "
            f"{written(worst['training_share'], 'percent')} in training.{moved}",
        )
    if latest["concentration_status"] != "ok":
        yield Finding(
            latest["concentration_status"],
            f"Accounts have crowded into fewer grades: Herfindahl index {latest['herfindahl']:.3f}, "
            f"against {latest['training_herfindahl']:.3f} in training.",
        )


def _stale_snapshots(warehouse: Warehouse, dates: list[date]) -> Iterator[Finding]:
    snapshots = warehouse.read_dated("snapshots", dates)
    if len(stale := snapshots[snapshots["stale"]]):
        first, last = stale["as_of_date"].min(), stale["as_of_date"].max()
        yield Finding(
            "stale",
            f"The snapshot of {stale['snapshot_date'].min()} has come or changed since the scores of "
            f"{first if first == last else f'{first} to {last}'} were published.",
            f"scorehouse backfill --from {first} --to {last}",
        )


def _chores(
    config: Config, dates: list[date], summaries: pd.DataFrame, links: pd.DataFrame, tests: pd.DataFrame
) -> Iterator[Finding]:
    unmeasured = set(dates[-_TREND_DATES:]) - set(summaries["as_of_date"])
    unlinked = set(dates[-_TREND_DATES:]) - set(dates[:1]) - set(links["as_of_date"]) - unmeasured
    monitor = "scorehouse monitor --date {}"
    chores = (
        ("Drift has not been measured for", unmeasured, monitor),
        ("Migration has not been measured for", unlinked, monitor),
        (
            "The date before has changed, so migration is stale for",
            links["as_of_date"][links["stale"]],
            monitor,
        ),
        (
            f"The scores{' or snapshots' * config.has_snapshots} have changed, so the back-test is stale for",
            tests["as_of_date"][tests["stale"] & tests["as_of_date"].isin(dates)],
            config.backtest_command("{}"),
        ),
    )
    for problem, affected, command in chores:
        if latest_first := sorted(affected, reverse=True):
            more = f" and {len(latest_first) - _MOST_NAMED} more" * (len(latest_first) > _MOST_NAMED)
            named = ", ".join(map(str, latest_first[:_MOST_NAMED]))
            yield Finding("stale", f"{problem} {named}{more}.", command.format(latest_first[0]))
