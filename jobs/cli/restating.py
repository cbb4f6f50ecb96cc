"""Commands that change what was published for past dates."""

from collections import Counter
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scorehouse.expectations.aside import loading_aside
from scorehouse.jobs.cli.options import DEFAULT_CONFIG, Acceptance, AsOf, ConfigFile, VersionName, date_option
from scorehouse.jobs.cli.terminal import progress, show
from scorehouse.jobs.errors import DataRefused, ScorehouseError

if TYPE_CHECKING:
    from scorehouse.jobs.workflows.backfill import Day

commands = typer.Typer()


@commands.command(rich_help_panel="Score")
@loading_aside()
def backfill(
    first: Annotated[date, date_option("--from", "The first date.")],
    last: Annotated[date, date_option("--to", "The last date, which is included.")],
    every: Annotated[
        Literal["day", "week", "month-end"] | None,
        typer.Option(help="Which dates to take. By default they follow the snapshots or the drops."),
    ] = None,
    model_version: VersionName = None,
    force: Annotated[bool, typer.Option("--force", help="Restate published dates too.")] = False,
    accept: Acceptance = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be done.")] = False,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Score the dates in a range that are not published, or whose drop has changed."""
    from scorehouse.jobs.cli.breakdowns import warn_of_breakdowns
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.workflows.backfill import plan_backfill, run_backfill
    from scorehouse.jobs.workflows.backfill_dates import backfill_dates

    days: list[Day] = []
    with working_on(config_file) as (engine, warehouse, config):
        dates = backfill_dates(engine, warehouse, config, first, last, every, model_version)
        plan = plan_backfill(engine, warehouse, config, dates, model_version, force=force)
        for day in plan if dry_run else run_backfill(engine, warehouse, config, plan, accept):
            days.append(day)
            place = f"[{len(days)}/{len(dates)}]"
            show(f"{place} {day.as_of}  {day.model_version}  {day.outcome:10}  {day.detail}".rstrip())
            if day.outcome in ("published", "restated") and not dry_run:
                warn_of_breakdowns(warehouse, config, day.as_of)
    counts = Counter(day.outcome for day in days)
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    show(f"{'Dry run: ' if dry_run else ''}{summary}.", "bold")
    if restated := [str(day.as_of) for day in days if day.outcome == "restated"]:
        show(f"Restated: {', '.join(restated)}. `scorehouse rollback --date` undoes one.")
    undone = [
        f"{day.as_of} ({day.outcome})" for day in days if day.outcome in ("missing", "refused", "failed")
    ]
    if undone and not dry_run:
        raise (ScorehouseError if counts["failed"] else DataRefused)(
            f"Left as they were: {', '.join(undone)}. Fix them and run the same command again."
        )


@commands.command(rich_help_panel="Score")
def rollback(as_of: AsOf, config_file: ConfigFile = DEFAULT_CONFIG) -> None:
    """Restore what a date's last publish replaced."""
    from scorehouse.jobs.cli.running import open_portfolio
    from scorehouse.jobs.workflows.scoring import roll_back

    with progress():
        warehouse, config = open_portfolio(config_file)
        undone, restored = roll_back(warehouse, config, as_of)
    show(f"{as_of} is back to run {restored}, in place of run {undone}.")
    if as_of not in warehouse.dates():
        show("That run withdrew the date, so it has no scores.")
        return
    published, champion = warehouse.published(as_of), warehouse.models.champion_on(as_of).manifest.version
    show(f"It has {published.accounts:,} scores by {published.model_version}.")
    if champion != published.model_version:
        show(f"{champion} is still that date's champion. `scorehouse models promote` changes that.")


@commands.command(rich_help_panel="Score")
def withdraw(as_of: AsOf, config_file: ConfigFile = DEFAULT_CONFIG) -> None:
    """Take down a date that should not have been published."""
    from scorehouse.jobs.cli.running import open_portfolio
    from scorehouse.jobs.workflows import scoring

    with progress():
        withdrawn = scoring.withdraw(*open_portfolio(config_file), as_of)
    show(f"Withdrew {as_of}: {withdrawn.accounts:,} scores by {withdrawn.model_version}.")
    show(
        f"`scorehouse rollback --date {as_of}` restores them. A backfill scores the date again if it has a drop."
    )


@commands.command(rich_help_panel="Score")
def clean(config_file: ConfigFile = DEFAULT_CONFIG) -> None:
    """Apply the retention rule now, to every date and its rejects."""
    from scorehouse.jobs.cli.running import open_portfolio

    warehouse, config = open_portfolio(config_file)
    removed = warehouse.apply_retention(config.retention, thorough=True)
    show(f"Removed {', '.join(f'{kind}: {count}' for kind, count in removed.items()) or 'nothing'}.")
