"""What a date's rules, shadows, segments and protected groups show, for a page or the terminal."""

from collections.abc import Iterator, Mapping
from datetime import date

import pandas as pd

from credit_models.stability import shares_differ
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.reports.findings import Finding, adverse_impact
from scorehouse.jobs.reports.formats import written
from scorehouse.jobs.warehouse.interface import Warehouse

MOST_SEGMENTS_SHOWN = 20
_TABLES = ("rule_counts", "shadow_summary", "segment_summary", "group_approvals")


def read_breakdowns(warehouse: Warehouse, as_of: date) -> dict[str, pd.DataFrame]:
    return {table: warehouse.read_dated(table, [as_of]) for table in _TABLES}


def largest_segments(rows: pd.DataFrame, smallest: int) -> dict[str, pd.DataFrame]:
    """By column. A segment so small that its label or figures could tell of a person is left out."""
    shown = rows[rows["accounts"] >= smallest].groupby("column_name", sort=False)
    return {name: own.nlargest(MOST_SEGMENTS_SHOWN, "accounts").sort_index() for name, own in shown}


def breakdown_findings(
    warehouse: Warehouse, config: Config, as_of: date, tables: Mapping[str, pd.DataFrame]
) -> Iterator[Finding]:
    if len(rules := tables["rule_counts"]):
        earlier = warehouse.read_dated(
            "rule_counts", [each for each in warehouse.dates() if each < as_of][-1:]
        )
        yield from _rule_findings(rules, earlier, config.monitoring.chance)
    for shadow in tables["shadow_summary"].itertuples():
        if shadow.failure:
            yield Finding("watch", f"The shadow {shadow.model_version} was not scored: {shadow.failure}")
        elif shadow.unreadable:
            yield Finding(
                "watch",
                f"The shadow {shadow.model_version} could not read {shadow.unreadable:,.0f} of the accounts. "
                f"The commonest cause: {shadow.cause}.",
            )
    for group in tables["group_approvals"].itertuples():
        if group.status in ("watch", "alert"):
            yield Finding(group.status, adverse_impact(tables["group_approvals"], group, "Accounts"))


def _rule_findings(now: pd.DataFrame, before: pd.DataFrame, chance: float) -> Iterator[Finding]:
    """A share that has doubled or halved, by more than chance, since the date before."""
    for rule in now.merge(before, on=["rule", "condition"], suffixes=("", "_before")).to_dict("records"):
        for count, verb in (("accounts", "decided"), ("unknown", "could not be checked for")):
            sides = [(rule[count + when], rule["scored" + when]) for when in ("", "_before")]
            shares = [part / whole for part, whole in sides]
            if max(shares) >= 2 * min(shares) and shares_differ(*sides, chance=chance):
                yield Finding(
                    "watch",
                    f"The rule {rule['rule']} {verb} {written(shares[0], 'percent')} of accounts, against "
                    f"{written(shares[1], 'percent')} on {rule['as_of_date_before']}.",
                )
