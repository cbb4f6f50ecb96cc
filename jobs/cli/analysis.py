"""Commands that read what was published."""

from typing import Annotated

import typer

from jobs.cli.options import DEFAULT_CONFIG, ConfigFile
from jobs.cli.running import read_config
from jobs.cli.terminal import show_table
from jobs.errors import UsageError

commands = typer.Typer()


@commands.command(rich_help_panel="Analyse")
def query(
    sql: Annotated[str, typer.Argument(help="DuckDB SQL.")], config_file: ConfigFile = DEFAULT_CONFIG
) -> None:
    """Run SQL over the warehouse's tables."""
    import duckdb

    from jobs.warehouse.sql import connect
    from jobs.warehouse.store import Warehouse

    try:
        rows = (
            connect(Warehouse(read_config(config_file).warehouse).layout).execute(sql).df(date_as_object=True)
        )
    except duckdb.Error as error:
        raise UsageError(str(error)) from error
    show_table(rows)
