"""Commands that make a version from another, and set two against each other."""

import shlex
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scorehouse.jobs.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile
from scorehouse.jobs.cli.outputs import require_harmless
from scorehouse.jobs.cli.summaries import show_manifest, show_standing, shown_path
from scorehouse.jobs.cli.terminal import show, show_table, show_warning

if TYPE_CHECKING:
    from scorehouse.jobs.config.portfolio import Config
    from scorehouse.jobs.warehouse.interface import ModelVersion, Warehouse

commands = typer.Typer()
Promote = Annotated[bool, typer.Option("--promote", help="Make the new version champion from today.")]


@commands.command()
def revise(version: str, promote: Promote = False, config_file: ConfigFile = DEFAULT_CONFIG) -> None:
    """Make a version of this one's fitted model under the config's decision, rules, grades and wording."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.training.revision import revise_version

    with working_on(config_file) as (engine, warehouse, config):
        revised = revise_version(engine, warehouse, config, version)
    _conclude(warehouse, config, revised, promote)


@commands.command()
def recalibrate(
    version: str, as_of: AsOf, promote: Promote = False, config_file: ConfigFile = DEFAULT_CONFIG
) -> None:
    """Make a version with this one's ranking, and PDs refitted to a date's back-test."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.workflows import versions

    with working_on(config_file) as (engine, warehouse, config):
        recalibrated = versions.recalibrate(engine, warehouse, config, version, as_of)
    _conclude(warehouse, config, recalibrated, promote)


def _conclude(warehouse: "Warehouse", config: "Config", version: "ModelVersion", promote: bool) -> None:
    from scorehouse.jobs.reports.changes import changes_between
    from scorehouse.jobs.reports.revision import revision_page

    if promote:
        warehouse.models.promote(version.manifest.version, config.schedule.today)
    show_manifest(version.manifest)
    if changes := changes_between(warehouse.models.load(str(version.manifest.parent)), version):
        show("\nWhat changed", "bold")
        show("".join(f"  {change}\n" for change in changes))
    if page := revision_page(warehouse, config, version):
        show(f"Report: {shown_path(page)}")
    show_standing(warehouse, config, version.manifest.version)


@commands.command()
def compare(
    a: Annotated[str, typer.Argument(help="The version in use.")],
    b: Annotated[str, typer.Argument(help="The one that might replace it.")],
    as_of: AsOf,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A CSV file for the accounts whose decision differs."),
    ] = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show who two versions decide differently on a date, and how grades move."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.export.spreadsheets import csv_text
    from scorehouse.jobs.reports.swap_tables import without_small_groups
    from scorehouse.jobs.reports.swaps import grade_matrix
    from scorehouse.jobs.workflows.versions import compare_versions

    with working_on(config_file) as (engine, warehouse, config):
        require_harmless(output, warehouse, config, config_file)
        swaps = compare_versions(engine, warehouse, config, [a, b], as_of, listed=output is not None)
    summary, sets, _ = without_small_groups(swaps.tables, config.reports.smallest_group)
    a, b = summary["model_version"]
    observed = ["matched", "bad_rate"] if sets["matched"].any() else []
    columns = {
        "swap_set": "set",
        "accounts": "accounts",
        "mean_pd_a": f"PD by {a}",
        "mean_pd_b": f"PD by {b}",
    }
    show_table(
        sets[[*columns, *observed]].rename(columns=columns),
        f"{b} in place of {a} on {as_of}",
        rates=[columns["mean_pd_a"], columns["mean_pd_b"]],
    )
    figures = [
        "model_version",
        "scores_from",
        "approval_rate",
        "approved_mean_pd",
        "approved_bad_rate",
        "auc",
    ]
    show_table(summary[figures].dropna(axis="columns", how="all"), "Each version")
    moves = grade_matrix(
        swaps.tables["swap_grades"], [warehouse.models.load(each).manifest for each in (a, b)]
    )
    show_table(moves.rename_axis(f"{a} \\ {b}").reset_index(), "Grade moves")
    if not observed:
        show(f"\nFor observed bad rates, first run `{config.backtest_command(as_of)}`.")
    elif (sets["bad_rate"].isna() & (sets["matched"] > 0)).any():
        show(f"\nBad rates of under {config.reports.smallest_group} accounts are not shown.")
    if config.target.ever:
        show("\nAccounts in default are left out.")
    if output and swaps.accounts is not None:
        output.write_text(csv_text(swaps.accounts), encoding="utf-8")
        show(f"\nWrote {len(swaps.accounts):,} accounts to {output}.")
    if swaps.page:
        show(f"\nPage: {shown_path(swaps.page)}")


def warn_of_unapplied_settings(
    warehouse: "Warehouse", config: "Config", champion: "ModelVersion", config_file: Path
) -> None:
    """Unless a version that has them is to take over."""
    from scorehouse.jobs.training.differences import differences

    if not (changed := differences(config, champion)):
        return
    last = warehouse.models.champion_on(date.max)
    if differences(config, last):
        named = "" if config_file == DEFAULT_CONFIG else f" -c {shlex.quote(str(config_file))}"
        show_warning(
            f"The config differs from {champion.manifest.version} in its {', '.join(changed)}, and a version keeps "
            f"its own. To apply the config's, run `scorehouse models revise {last.manifest.version} --promote{named}`."
        )
