"""Commands that work on the history."""

from typing import Annotated

import typer

from jobs.cli.options import DEFAULT_CONFIG, ConfigFile
from jobs.cli.running import read_config, spark_for
from jobs.cli.summaries import show_training
from jobs.cli.terminal import show, show_table

commands = typer.Typer()


@commands.command(rich_help_panel="Build models")
def profile(config_file: ConfigFile = DEFAULT_CONFIG) -> None:
    """Measure the WOE, IV, KS and AUC of every index over all rows."""
    config = read_config(config_file)
    from jobs.profile import profile_portfolio

    with spark_for(config) as spark:
        figures = profile_portfolio(spark, config).tables["profile"]
    by_part = figures[figures["outcome"] == "bad"].set_index(["part", "feature"])
    table = by_part.loc["train", ["missing_share", "iv", "ks", "auc", "auc_bound", "binned_auc"]]
    table = table.join(by_part.loc["holdout", ["iv", "binned_auc"]].add_prefix("holdout_"))
    show_table(table.sort_values("iv", ascending=False).reset_index(), "Indices on the training rows")
    show("\nThe tables `profile` and `profile_bins` hold these figures, and the WOE of each bin.")


@commands.command(rich_help_panel="Build models")
def train(
    model: Annotated[
        str | None, typer.Option(metavar="KIND", help="The kind; by default the config's.")
    ] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Make it champion from today.")] = False,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Validate and profile the history, then fit, measure and register a model."""
    config = read_config(config_file)
    from jobs.train import train_model

    with spark_for(config) as spark:
        training = train_model(spark, config, model, promote=promote)
    show_training(training, config)
