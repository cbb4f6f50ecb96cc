"""The command that challenges the champion."""

from typing import Annotated

import typer

from scorehouse.expectations.aside import loading_aside
from scorehouse.jobs.cli.options import DEFAULT_CONFIG, ConfigFile
from scorehouse.jobs.cli.summaries import shown_path
from scorehouse.jobs.cli.terminal import show, show_table, show_warning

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
    from scorehouse.jobs.reports.model_findings import model_findings
    from scorehouse.jobs.training.retrain import retrain_models

    with working_on(config_file) as (engine, warehouse, config):
        retraining = retrain_models(engine, warehouse, config, model)
        reports = [model_report(warehouse, config, training) for training in retraining.trainings]
    shown = retraining.table.drop(columns=["compared_on", "promoted"]).dropna(axis="columns", how="all")
    show_table(shown, f"Compared on: {retraining.table['compared_on'].iloc[0]}")
    for training, report in zip(retraining.trainings, reports, strict=True):
        manifest = training.version.manifest
        show(f"\n{manifest.version}: {manifest.kind} on {len(manifest.reasons)} features", "bold")
        for finding in model_findings(config, training):
            show_warning(f"{manifest.version}: {finding.text}")
        if report:
            show(f"Report: {shown_path(report)}")
    show(f"\n{retraining.conclusion}")
