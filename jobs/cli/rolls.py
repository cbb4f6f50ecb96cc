"""The command that measures roll rates and vintages."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from scorehouse.jobs.cli.options import DEFAULT_CONFIG, ConfigFile
from scorehouse.jobs.cli.summaries import shown_path
from scorehouse.jobs.cli.terminal import show, show_table
from scorehouse.jobs.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd

    from scorehouse.jobs.reports.rolls import Rolls, Vintages

commands = typer.Typer()


@commands.command(rich_help_panel="Analyse")
def rollrates(
    by: Annotated[str, typer.Option(metavar="COLUMN", help="The state, such as days past due or a status.")],
    cuts: Annotated[
        str, typer.Option(metavar="A,B,C", help="For a number: where each state begins, as in 1,30,60,90.")
    ] = "",
    order: Annotated[str, typer.Option(metavar="A,B,C", help="For categories: from best to worst.")] = "",
    balance: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="By default the exposure, or found by its name.")
    ] = None,
    opened: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The opening date or months on book. By default found by name."),
    ] = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Count moves between states from one snapshot to the next, and each cohort's bad rate by age."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.monitoring.roll_columns import RollOptions
    from scorehouse.jobs.workflows.rolls import measure_rolls_and_draw

    options = RollOptions(by, list(map(_cut, _listed(cuts))), _listed(order), balance, opened)
    with working_on(config_file) as (engine, warehouse, config):
        rolls, vintages, page = measure_rolls_and_draw(engine, warehouse, config, options)
    show(f"Read {rolls.cover}.")
    for each in rolls.matrices:
        show_matrix(rolls, each)
    if rolls.notes:
        show("\n".join(["", *rolls.notes]))
    _show_vintages(vintages)
    show("\nThe tables `roll_rates` and `vintages` have each date and month; query them `where not stale`.")
    if page:
        show(f"Page: {shown_path(page)}")


def _listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",") if each.strip()]


def _cut(text: str) -> float:
    try:
        if math.isfinite(cut := float(text)):
            return cut
    except ValueError:
        pass
    raise UsageError(f"--cuts: {text!r} is not a number. Write them as in 1,30,60,90.")


def show_matrix(rolls: "Rolls", by: str) -> None:
    import pandas as pd

    matrix, moves = rolls.matrices[by]
    shares = pd.concat([matrix, moves.drop(columns="closed", errors="ignore")], axis=1)
    of = "accounts" if by == "accounts" else f"{rolls.summary['balance']} on the earlier date"
    _show_shares(
        shares.rename(columns={"forward": "roll forward"}).where(lambda cells: cells > 0),
        "from \\ to",
        {"moves": rolls.sizes} if by == "accounts" else {},
        f"Roll rates by {rolls.summary['column_name']}, in % of {of}",
    )


def _show_vintages(vintages: "Vintages") -> None:
    if len(vintages.rates):
        title = "Vintages: cumulative bad rate in %, by months on book"
        _show_shares(vintages.listed, "cohort", {"accounts": vintages.sizes}, title)
        show(f"\n{vintages.definition}")
    else:
        show("\nVintages", "bold")
    for note in vintages.notes:
        show(note)


def _show_shares(shares: "pd.DataFrame", corner: str, sizes: dict[str, "pd.Series"], title: str) -> None:
    import pandas as pd

    cells = shares.map(lambda share: "<0.1" if 0 < share < 0.0005 else f"{100 * share:.1f}", "ignore")
    cells = cells.rename(columns=str).astype(object)
    rows = pd.concat([shares.index.to_series(name=corner), pd.DataFrame(sizes), cells], axis=1)
    show_table(rows, title, list(cells), gap=2)
