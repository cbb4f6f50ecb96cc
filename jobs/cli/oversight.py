"""Commands that watch what was published."""

from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scorehouse.jobs.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile, date_option, location_option
from scorehouse.jobs.cli.summaries import shown_path
from scorehouse.jobs.cli.terminal import show, show_table, show_warning
from scorehouse.jobs.errors import DataRefused, UsageError

if TYPE_CHECKING:
    from scorehouse.jobs.config.portfolio import Config
    from scorehouse.jobs.monitoring.backtest import BacktestRun

commands = typer.Typer()


@commands.command(rich_help_panel="Analyse")
def monitor(as_of: AsOf, config_file: ConfigFile = DEFAULT_CONFIG) -> None:
    """Measure a published date's drift and migration, and redraw the monitoring page."""
    from scorehouse.jobs.cli.breakdowns import show_breakdowns
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.reports.formats import written
    from scorehouse.jobs.reports.monitoring import with_points
    from scorehouse.jobs.workflows.monitoring import monitor_and_draw

    with working_on(config_file) as (engine, warehouse, config):
        drift, page = monitor_and_draw(engine, warehouse, config, as_of)
    drift = with_points(drift[["feature", "psi", "status"]], warehouse.read_dated("drift_points", [as_of]))
    points = [written(each, "points") for each in drift.pop("points")]
    moved = {"moved the mean score by": points}
    show_table(
        drift.assign(**moved).rename(columns={"psi": "PSI or CSI"}),
        f"Stability of {as_of} against training",
        moved,
    )
    for link in warehouse.read_dated("migration_summary", [as_of]).to_dict("records"):
        counts = ("upgraded", "unchanged", "downgraded", "opened", "closed")
        if link["matched"] == 0:
            show(f"\nNo account was also scored on {link['from_date']}, so there is no migration.")
            continue
        if moves := [f"{link[name]:,.0f} {name}" for name in counts if link[name] >= 0]:
            show(f"\nSince {link['from_date']}: {', '.join(moves)}.")
        if link["note"]:
            show(f"\nMigration since {link['from_date']}: {link['note']}")
    show_breakdowns(warehouse, config, as_of, in_full=True)
    if page:
        show(f"Page: {shown_path(page)}")


@commands.command(rich_help_panel="Analyse")
def backtest(
    as_of: Annotated[
        date | None,
        date_option("--date", "The scores' date. For snapshots, by default each that has matured."),
    ] = None,
    outcomes: Annotated[
        Any,
        location_option(
            "--outcomes",
            "What happened: the key and the target column, for goods and bads. Snapshots need none.",
        ),
    ] = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Test a date's scores against later outcomes."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.ingest.snapshots.backtest_outcomes import SnapshotsAwaited
    from scorehouse.jobs.monitoring.maturing import dates_due
    from scorehouse.jobs.reports.backtest import reference_of
    from scorehouse.jobs.workflows.monitoring import backtest_and_draw

    refused = []
    with working_on(config_file) as (engine, warehouse, config):
        if not as_of and (outcomes or not config.target.ever):
            raise UsageError("Name the scores' date with --date.")
        if not (dates := [as_of] if as_of else dates_due(warehouse)):
            show("No published date is due a back-test.")
        for day in dates:
            try:
                result, page = backtest_and_draw(engine, warehouse, config, day, outcomes)
            except DataRefused as error:
                # A month that never comes must not fail every later night.
                if isinstance(error, SnapshotsAwaited) and not as_of:
                    show_warning(f"{error} Its back-test waits for the others.")
                else:
                    refused.append(str(error))
                continue
            _show_backtest(result, config, reference_of(warehouse, result.summary["model_version"]))
            if page:
                show(f"\nReport: {shown_path(page)}")
    if refused:
        raise DataRefused("\n".join(refused))


def _show_backtest(result: "BacktestRun", config: "Config", reference: str) -> None:
    from scorehouse.jobs.cli.breakdowns import show_segments
    from scorehouse.jobs.reports.backtest import OUTCOMES, calibration_p, cautions, period_sentence
    from scorehouse.jobs.reports.findings import with_direction
    from scorehouse.jobs.reports.formats import withheld, written

    test = result.summary
    show(f"\nBack-test of {test['as_of_date']}", "bold")
    others = (
        f"Of the file's other rows, {test['unknown_accounts']:,} were not scored, {test['undecided']:,} have no "
        f"outcome yet and {test['rejected_outcomes']:,} were rejected."
    )
    if result.left_out is not None:
        others = f"Left out: {', '.join(f'{count:,} ({why})' for why, count in result.left_out.items()) or 'none'}."
    show(f"{test['accounts']:,.0f} of {test['scored']:,} scores matched an outcome. {others}")
    show(period_sentence(test))
    if test["decline_status"]:
        show(
            f"AUC {test['auc']:.4f} (95%: {test['auc_low']:.4f} to {test['auc_high']:.4f}), against "
            f"{test['training_auc']:.4f} on the version's {reference}. "
            f"Decline: p {written(test['decline_p'], 'p')}, {test['decline_status']}."
        )
    else:
        show(
            f"AUC {written(test['auc'], 'figure')}. It has no error, now or on the {reference}, "
            "so a decline cannot be tested."
        )
    verdict = test["calibration_status"]
    if verdict != "ok":
        verdict += f": the PDs are too {'low' if test['bad_rate'] > test['mean_pd'] else 'high'}"
    show(
        f"Bad rate {test['bad_rate']:.2%}, against a mean PD of {test['mean_pd']:.2%}. "
        f"Two-sided Jeffreys test: p {written(calibration_p(test), 'p')}, {verdict}."
    )
    columns = ["grade", "accounts", "defaults", "mean_pd", "bad_rate", "p", "status", "off"]
    grades = withheld(
        result.grades, result.grades["accounts"], [*OUTCOMES, "status"], config.reports.smallest_group
    )
    show_table(with_direction(grades)[columns].rename(columns={"off": "PD is"}), "By grade")
    exposed = ["exposure_weighted_pd", "exposure_weighted_bad_rate", "expected_loss"]
    show_segments(result.segments, ["accounts", "mean_pd", "bad_rate", "status", "auc", *exposed], config)
    for caution in cautions(test, config):
        show_warning(caution.text)
