"""The command that moves a warehouse."""

from typing import Annotated

import typer

from scorehouse.jobs.cli.options import DEFAULT_CONFIG, ConfigFile
from scorehouse.jobs.cli.terminal import progress, show
from scorehouse.jobs.errors import UsageError

commands = typer.Typer()


@commands.command(rich_help_panel="Score")
def copy(
    to: Annotated[
        str,
        typer.Option("--to", metavar="URL", help="An empty prefix such as s3://bucket/risk, or a folder."),
    ],
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Copy the whole warehouse to an object store or a folder, and check the copy."""
    from scorehouse.jobs.cli.running import open_portfolio
    from scorehouse.jobs.storage.location import locate
    from scorehouse.jobs.warehouse.copying import copy_warehouse
    from scorehouse.jobs.warehouse.opening import warehouse_at

    try:
        target = locate(to).absolute()
    except ValueError as error:
        raise UsageError(f"--to: {error}") from None
    with progress():
        copied = copy_warehouse(open_portfolio(config_file)[0], warehouse_at(target))
    show(
        f"Copied {copied.versions:,} model versions, {copied.dates:,} dates and {copied.earlier:,} earlier versions of "
        f"dates. All {copied.files:,} files ({copied.size / 1e6:,.1f} MB) match by SHA-256."
    )
    show(f"The original is left as it was. To use the copy, set `warehouse: {target}` in {config_file}.")
