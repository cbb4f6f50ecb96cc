"""Commands that read what was published."""

from typing import Annotated, Literal

import typer

from scorehouse.jobs.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile

commands = typer.Typer()


@commands.command(rich_help_panel="Analyse")
def explain(
    account: Annotated[str, typer.Argument(help="Its account_id.")],
    as_of: AsOf,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show one account's score feature by feature, and what changed since the date before."""
    from scorehouse.jobs.cli.explanation import show_explanation
    from scorehouse.jobs.cli.running import open_portfolio
    from scorehouse.jobs.scoring.explain import explain_account

    show_explanation(explain_account(open_portfolio(config_file)[0], account, as_of))


@commands.command(rich_help_panel="Analyse")
def query(
    sql: Annotated[str, typer.Argument(help="DuckDB SQL. `show tables` lists the tables.")],
    form: Annotated[
        Literal["table", "csv", "json"], typer.Option("--format", help="How to print.")
    ] = "table",
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Read the warehouse's tables with SQL."""
    from scorehouse.jobs.cli.results import print_csv, print_json, print_table
    from scorehouse.jobs.cli.running import open_portfolio
    from scorehouse.jobs.warehouse.queries import explained_failures, select

    with explained_failures(), open_portfolio(config_file)[0].connect(sql) as connection:
        {"table": print_table, "csv": print_csv, "json": print_json}[form](select(connection, sql))
