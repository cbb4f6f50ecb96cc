"""The command that challenges the champion."""

from typing import Annotated

import typer

from jobs.cli.options import DEFAULT_CONFIG, ConfigFile
from jobs.cli.running import read_config, spark_for
from jobs.cli.terminal import show, show_table

commands = typer.Typer()


@commands.command(rich_help_panel="Build models")
def retrain(
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND", help="A challenger; by default the config's. May repeat."),
    ] = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Train challengers, and compare them with the champion on rows that none was fitted on."""
    config = read_config(config_file)
    from jobs.training.retrain import retrain_models

    with spark_for(config) as spark:
        contest = retrain_models(spark, config, model)
    shown = contest.table.drop(columns=["compared_on", "promoted"]).dropna(axis="columns", how="all")
    show_table(shown, f"Compared on: {contest.table['compared_on'].iloc[0]}")
    show(f"\n{contest.conclusion}")
