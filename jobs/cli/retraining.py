"""The command that challenges the champion."""

from typing import Annotated

import typer

from scorehouse.expectations.aside import loading_aside
from scorehouse.jobs.cli.options import DEFAULT_CONFIG, ConfigFile
from scorehouse.jobs.cli.terminal import show, show_table

commands = typer.Typer()


@commands.command(rich_help_panel="Build models")
@loading_aside()
def retrain(
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND", help="A challenger; by default the config's. May repeat."),
    ] = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Train challengers, and compare them with the champion on rows that none was fitted on."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.reports.model import model_report
    from scorehouse.jobs.training.retrain import retrain_models

    with working_on(config_file) as (engine, warehouse, config):
        retraining = retrain_models(engine, warehouse, config, model)
        for training in retraining.trainings:
            model_report(warehouse, config, training)
    shown = retraining.table.drop(columns=["compared_on", "promoted"]).dropna(axis="columns", how="all")
    show_table(shown, f"Compared on: {retraining.table['compared_on'].iloc[0]}")
    show(f"\n{retraining.conclusion}")
