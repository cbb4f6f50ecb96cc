"""Commands that work on the history."""

from typing import Annotated

import typer

from scorehouse.expectations.aside import loading_aside
from scorehouse.jobs.cli.findings import show_comparison, show_profile, show_report, show_screening
from scorehouse.jobs.cli.options import DEFAULT_CONFIG, ConfigFile
from scorehouse.jobs.cli.summaries import show_training

commands = typer.Typer()
Folds = Annotated[int, typer.Option(min=2, help="Folds of the cross-validation.")]


@commands.command(rich_help_panel="Build models")
@loading_aside()
def profile(config_file: ConfigFile = DEFAULT_CONFIG) -> None:
    """Measure the WOE, IV, KS and AUC of every feature over all rows."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.reports.studies import profile_page
    from scorehouse.jobs.training.profile import profile_portfolio

    with working_on(config_file) as (engine, warehouse, config):
        measured, run_id = profile_portfolio(engine, warehouse, config)
        report = profile_page(warehouse, config, run_id, measured)
    show_profile(measured)
    show_report(report)


@commands.command(rich_help_panel="Build models")
def bins(
    feature: Annotated[str, typer.Argument(help="A column of the config.")],
    cuts: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="Edges to try. Each is the upper end of its bin.")
    ] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Categories to try as one bin; may repeat. The rest share a bin."),
    ] = None,
    place: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT=VALUE", help="Put `missing` or a special code in the bin of a value; may repeat."
        ),
    ] = None,
    auto: Annotated[bool, typer.Option("--auto", help="Learn the bins, in place of the config's.")] = False,
    save: Annotated[bool, typer.Option("--save", help="Write what is shown to the config.")] = False,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show a feature's bins, as they are or as proposed."""
    from scorehouse.jobs.cli.binning import shape_bins
    from scorehouse.jobs.training.shaping import Proposal

    shape_bins(config_file, feature, Proposal(cuts, group or (), place or (), auto), save=save)


@commands.command(rich_help_panel="Build models")
@loading_aside()
def train(
    model: Annotated[
        str | None, typer.Option(metavar="KIND", help="The kind; by default the config's.")
    ] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Make it champion from today.")] = False,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Validate and profile the history, then fit, measure and register a model."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.reports.model import model_report
    from scorehouse.jobs.training.train import train_model

    with working_on(config_file) as (engine, warehouse, config):
        training = train_model(engine, warehouse, config, model, promote=promote)
        report = model_report(warehouse, config, training)
    show_training(warehouse, config, training, report)


@commands.command(rich_help_panel="Build models")
@loading_aside()
def compare(
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND", help="A kind, or `all`; may repeat. By default, one of each family."),
    ] = None,
    folds: Folds = 5,
    repeats: Annotated[int, typer.Option(min=1, help="Times to draw the folds afresh.")] = 2,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Cross-validate model kinds beside five standard classifiers."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.reports.studies import compare_page
    from scorehouse.jobs.training.compare import compare_kinds

    with working_on(config_file) as (engine, warehouse, config):
        comparison = compare_kinds(engine, warehouse, config, model or (), folds=folds, repeats=repeats)
        report = compare_page(warehouse, comparison.run_id)
    show_comparison(comparison, config)
    show_report(report)


@commands.command(rich_help_panel="Build models")
@loading_aside()
def screen(
    folds: Folds = 5,
    backward: Annotated[
        bool, typer.Option("--backward", help="Drop one feature at a time, measuring again after each.")
    ] = False,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Leave out each feature in turn, and keep those that are missed."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.reports.studies import screen_page
    from scorehouse.jobs.training.screen import screen_features

    with working_on(config_file) as (engine, warehouse, config):
        screening = screen_features(engine, warehouse, config, folds=folds, backward=backward)
        report = screen_page(warehouse, config, screening.run_id)
    show_screening(screening, config, report)
