"""Commands that work on a date's drop."""

from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from scorehouse.expectations.aside import loading_aside
from scorehouse.jobs.cli import restating, retraining
from scorehouse.jobs.cli.options import (
    DEFAULT_CONFIG,
    Acceptance,
    AsOf,
    ConfigFile,
    InputFile,
    VersionName,
    date_option,
)
from scorehouse.jobs.cli.terminal import show, show_verdict, show_warning, warn_if_far_ahead
from scorehouse.jobs.cli.versions import warn_of_unapplied_settings

if TYPE_CHECKING:
    import pandas as pd

    from scorehouse.jobs.scoring.score import ScoringRun

commands = typer.Typer()
commands.add_typer(restating.commands)
commands.add_typer(retraining.commands)


@commands.command(rich_help_panel="Score")
@loading_aside()
def validate(
    as_of: Annotated[date | None, date_option("--date", "Validate this date's drop.")] = None,
    drop: InputFile = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Run the suite on the history, or on a drop."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.workflows.validation import validate_data

    with working_on(config_file) as (engine, warehouse, config):
        verdict = validate_data(engine, warehouse, config, as_of, drop)
    show_verdict(verdict)
    show(f"Passed: {len(verdict.checks)} checks, {len(verdict.warnings)} with warnings.")


@commands.command(rich_help_panel="Score")
@loading_aside()
def score(
    as_of: AsOf,
    path: InputFile = None,
    model_version: VersionName = None,
    skip_unchanged: Annotated[
        bool,
        typer.Option("--skip-unchanged", help="Leave a published date unless its drop has changed."),
    ] = False,
    accept: Acceptance = None,
    monitor: Annotated[bool, typer.Option(help="Measure drift after publishing.")] = True,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Validate, score, publish and monitor one date."""
    from scorehouse.jobs.cli.breakdowns import show_breakdowns
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.scoring.admission import Drop
    from scorehouse.jobs.workflows.scoring import despite_failure, leave_if_unchanged, score_and_monitor

    drop = Drop(as_of, path, accept)
    with working_on(config_file) as (engine, warehouse, config):
        if skip_unchanged and (note := leave_if_unchanged(engine, warehouse, config, drop, model_version)):
            show(note)
            return
        scoring, drift = score_and_monitor(engine, warehouse, config, drop, model_version, monitor=monitor)
        show_scoring(scoring, drift)
        warn_if_far_ahead(as_of, config.schedule.today, f"run `scorehouse withdraw --date {as_of}`")
        with despite_failure(f"{as_of} is published, but cannot be summed up"):
            show_breakdowns(warehouse, config, as_of)
            if not model_version:
                warn_of_unapplied_settings(warehouse, config, scoring.version, config_file)


@commands.command(hidden=True)
def arrival(as_of: AsOf, config_file: ConfigFile = DEFAULT_CONFIG) -> None:
    """For the DAG's sensor: whether `portfolio.table` has a date's rows, and has stopped growing."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.ingest.arrival import NOT_YET
    from scorehouse.jobs.ingest.catalog import reason_table_is_not_ready

    with working_on(config_file) as (engine, _, config):
        reason = reason_table_is_not_ready(engine, config, as_of)
    show(reason or "The table is complete.")
    raise SystemExit(NOT_YET if reason else 0)


def show_scoring(scoring: "ScoringRun", drift: "pd.DataFrame") -> None:
    show_verdict(scoring.verdict)
    rejected = sum(scoring.rejected_by_cause.values())
    show(
        f"Published {scoring.as_of}: {scoring.scored:,} scored by {scoring.model_version}, {rejected:,} rejected."
    )
    if scoring.restated:
        show(f"  It replaces earlier scores, which `scorehouse rollback --date {scoring.as_of}` restores.")
    for cause, count in list(scoring.rejected_by_cause.items())[:5]:
        show(f"  {count:,} rejected: {cause}")
    if scoring.flagged:
        show(
            f"  {scoring.flagged:,} flagged out_of_scope: `history.filter` kept accounts like them out of training."
        )
    for feature, psi, status in drift.loc[drift["status"] != "ok", ["feature", "psi", "status"]].to_numpy():
        show_warning(f"{feature} has drifted ({status}): {'PSI' if feature == 'score' else 'CSI'} {psi:.3f}.")
