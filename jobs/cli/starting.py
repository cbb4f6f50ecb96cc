"""The command that starts a portfolio."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import DEFAULT_CONFIG, ConfigFile
from jobs.cli.running import spark_logging_to
from jobs.cli.terminal import show, show_table, show_warning

if TYPE_CHECKING:
    from jobs.onboarding.proposal import Proposal

commands = typer.Typer()


@commands.command(rich_help_panel="Start")
def init(
    file: Annotated[
        Path, typer.Argument(help="Past loans with their outcomes: CSV, Parquet or a folder of them.")
    ],
    target: Annotated[str, typer.Option(help="The column that holds the outcome.")],
    bad: Annotated[list[str], typer.Option(help="A value of the target that means default. May repeat.")],
    key: Annotated[str | None, typer.Option("--id", help="The column that identifies an account.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A column never to use. May repeat.")] = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Write a config and a validation suite for a file of past loans."""
    from jobs.config.operations import SparkSettings
    from jobs.init import init_portfolio

    with spark_logging_to(Path(tempfile.mkdtemp(prefix="scorehouse-")), SparkSettings()) as spark:
        proposal = init_portfolio(
            spark, file, config_file, target=target, bad=bad, key=key, exclude=exclude or ()
        )
    _show_proposal(proposal)
    show(f"\nWrote {config_file} and suite.json beside it. Look them over, then run `scorehouse train`.")


def _show_proposal(proposal: "Proposal") -> None:
    import pandas as pd

    columns = [
        {
            "column": each.name,
            "type": each.type,
            "missing": f"{each.missing_share:.1%}",
            "special codes": ", ".join(f"{code:.0f}" for code in each.special_codes),
            "role": f"{each.role}: {each.why}" if each.why else each.role,
        }
        for each in proposal.columns
    ]
    show_table(pd.DataFrame(columns), f"{proposal.rows:,} rows")
    meaning = {value: name for name, values in proposal.outcomes.items() for value in values}
    outcomes = [(value, count, meaning.get(value, "?")) for value, count in proposal.target_counts.items()]
    show_table(pd.DataFrame(outcomes, columns=[proposal.target, "rows", "outcome"]), "Outcomes")
    if not proposal.outcomes["good"]:
        show_warning("Before training, list each value marked ? under `target.good` or `target.undecided`.")
