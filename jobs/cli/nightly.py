"""Commands that work on a date's drop."""

from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile, InputFile, VersionName, date_option
from jobs.cli.running import read_config, spark_for
from jobs.cli.terminal import show, show_verdict, show_warning

if TYPE_CHECKING:
    import pandas as pd

    from jobs.score import ScoringRun

commands = typer.Typer()


@commands.command(rich_help_panel="Score")
def validate(
    as_of: Annotated[date | None, date_option("--date", "Validate this date's drop.")] = None,
    drop: InputFile = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Run the suite on the history, or on a drop."""
    config = read_config(config_file)
    from jobs.validate import validate_data

    with spark_for(config) as spark:
        verdict = validate_data(spark, config, as_of, drop)
    show_verdict(verdict)
    show(f"Passed: {len(verdict.checks)} checks, {len(verdict.warnings)} with warnings.")


@commands.command(rich_help_panel="Score")
def score(
    as_of: AsOf,
    drop: InputFile = None,
    model_version: VersionName = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Validate, score, publish and monitor one date."""
    config = read_config(config_file)
    from jobs.monitor import monitor_date
    from jobs.score import score_portfolio

    with spark_for(config) as spark:
        scoring = score_portfolio(spark, config, as_of, drop, model_version)
        drift = monitor_date(spark, config, as_of)
    show_scoring(scoring, drift)


def show_scoring(scoring: "ScoringRun", drift: "pd.DataFrame") -> None:
    show_verdict(scoring.verdict)
    rejected = sum(scoring.rejected_by_cause.values())
    show(
        f"Published {scoring.as_of}: {scoring.scored:,} scored by {scoring.model_version}, {rejected:,} rejected."
    )
    for cause, count in list(scoring.rejected_by_cause.items())[:5]:
        show(f"  {count:,} rejected: {cause}")
    for feature, psi, status in drift.loc[drift["status"] != "ok", ["feature", "psi", "status"]].to_numpy():
        show_warning(f"{feature} has drifted ({status}): stability index {psi:.3f}.")
