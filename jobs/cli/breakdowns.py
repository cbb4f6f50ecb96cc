"""A date's rules, shadows, segments and protected groups in the terminal."""

from datetime import date

import pandas as pd

from scorehouse.jobs.cli.terminal import show, show_table, show_warning
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.reports.breakdowns import breakdown_findings, largest_segments, read_breakdowns
from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.warehouse.tables import SCOPE

_BY_SEGMENT = [
    "accounts",
    "mean_pd",
    "approval_rate",
    "exposure",
    "exposure_weighted_pd",
    "expected_loss",
    "psi",
]
_BY_GROUP = ["column_name", "label", "accounts", "approval_rate", "approval_ratio", "status"]


def show_breakdowns(warehouse: Warehouse, config: Config, as_of: date, *, in_full: bool = False) -> None:
    tables = read_breakdowns(warehouse, as_of)
    for rule in tables["rule_counts"].itertuples():
        unknown = f" It could not check {rule.unknown:,}, so {rule.referred:,} are referred." * bool(
            rule.unknown
        )
        show(
            f"  Rule {rule.rule} ({rule.decision}): decided {rule.accounts:,}, "
            f"and overrode the score for {rule.changed:,}.{unknown}"
        )
    for shadow in (each for each in tables["shadow_summary"].itertuples() if not each.failure):
        show(
            f"  Shadow {shadow.model_version}: {shadow.accounts:,.0f} scored, {shadow.swapped_in:,.0f} swapped in, "
            f"{shadow.swapped_out:,.0f} swapped out."
        )
    if in_full:
        if show_segments(tables["segment_summary"], _BY_SEGMENT, config):
            show(
                "Each PSI is the score's against all training rows, so a segment can differ without drifting."
            )
        if len(groups := tables["group_approvals"]):
            show_table(groups[_BY_GROUP].rename(columns={"label": "group"}), "Approval by protected group")
    warn_of_breakdowns(warehouse, config, as_of, tables)


def warn_of_breakdowns(
    warehouse: Warehouse, config: Config, as_of: date, tables: dict[str, pd.DataFrame] | None = None
) -> None:
    for finding in breakdown_findings(warehouse, config, as_of, tables or read_breakdowns(warehouse, as_of)):
        show_warning(finding.text)


def show_segments(rows: pd.DataFrame, figures: list[str], config: Config) -> bool:
    """Whether there were any."""
    segments = largest_segments(rows, config.reports.smallest_group)
    for name, own in segments.items():
        show_table(
            own.reindex(columns=["label", *figures]).dropna(axis="columns", how="all"),
            "Tested apart" if name == SCOPE else f"By {name}",
        )
    return bool(segments)
