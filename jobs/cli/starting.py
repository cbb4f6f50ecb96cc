"""The command that starts a portfolio."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scorehouse.jobs.cli.options import DEFAULT_CONFIG, location_option
from scorehouse.jobs.cli.terminal import progress, show, show_table, show_warning
from scorehouse.jobs.errors import UsageError

if TYPE_CHECKING:
    from scorehouse.jobs.config.catalog import Input
    from scorehouse.jobs.config.data import CsvSettings
    from scorehouse.jobs.onboarding.proposal import Proposal
    from scorehouse.jobs.storage.location import Location

commands = typer.Typer()


@commands.command(rich_help_panel="Start")
def init(
    file: Annotated[
        str,
        typer.Argument(
            help="Past loans with their outcomes, or snapshots: the path or URL of a CSV, Excel, Parquet or SAS "
            "file, of a folder of them, or of a Delta table."
        ),
    ],
    table: Annotated[bool, typer.Option("--table", help="FILE names a table of Spark's catalog.")] = False,
    target: Annotated[str, typer.Option(help="The column that holds the outcome.")] = "",
    bad: Annotated[
        list[str] | None, typer.Option(help="A value of the target that means default. May repeat.")
    ] = None,
    key: Annotated[str | None, typer.Option("--id", help="The column that identifies an account.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A column never to use. May repeat.")] = None,
    good: Annotated[list[str] | None, typer.Option(help="A value that means repaid. May repeat.")] = None,
    undecided: Annotated[
        list[str] | None, typer.Option(help="A value that means no outcome yet. May repeat.")
    ] = None,
    date: Annotated[str | None, typer.Option(help="The column that dates each loan or snapshot.")] = None,
    ever: Annotated[
        str | None,
        typer.Option(help='For snapshots, in place of --target: what is a default, as in "dpd >= 90".'),
    ] = None,
    within: Annotated[
        str | None, typer.Option(help='The outcome period for --ever, as in "12 months".')
    ] = None,
    indeterminate: Annotated[
        str | None, typer.Option(help='With --ever: what is neither good nor bad, as in "dpd >= 60".')
    ] = None,
    csv: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A `csv` setting, such as decimal=, . May repeat."),
    ] = None,
    warehouse: Annotated[
        Any, location_option("--warehouse", "Where to keep it, if not beside the config.")
    ] = None,
    config_file: Annotated[
        Path, typer.Option("--config", "-c", help="The config to write.")
    ] = DEFAULT_CONFIG,
) -> None:
    """Write a config and a validation suite for a file of past loans, or of snapshots."""
    from scorehouse.jobs.config.operations import SparkSettings
    from scorehouse.jobs.engines.choice import open_engine
    from scorehouse.jobs.onboarding.init import InitOptions, init_portfolio

    outcomes = {"good": good or [], "undecided": undecided or [], "bad": bad or []}
    if ever or within or indeterminate:
        if not (ever and within and key and date) or target or any(outcomes.values()):
            raise UsageError(
                "Snapshots need --id, --date, --ever and --within, and no --target or its values."
            )
    elif not (target and bad):
        raise UsageError("Give --target and --bad or, for snapshots, --id, --date, --ever and --within.")
    given = {"ever": ever, "within": within and _period(within), "indeterminate": indeterminate}
    behaviour = {name: value for name, value in given.items() if value}
    options = InitOptions(
        target,
        outcomes,
        key,
        date,
        exclude or (),
        _csv_settings(csv or []),
        behaviour,
        warehouse and warehouse.absolute(),
    )
    history = _history(file, table)
    config_file.parent.mkdir(parents=True, exist_ok=True)
    with (
        _scratch(config_file, warehouse) as scratch,
        progress(),
        open_engine("auto", SparkSettings(), scratch, Path(tempfile.gettempdir())) as engine,
    ):
        proposal = init_portfolio(engine, history, config_file, options, scratch)
    _show_proposal(proposal)
    show(f"\nWrote {config_file} and suite.json beside it. Look them over, then run `scorehouse train`.")


def _history(text: str, is_table: bool) -> "Input":
    from scorehouse.jobs.config.catalog import CatalogTable, checked_name
    from scorehouse.jobs.storage.location import locate

    try:
        return CatalogTable(checked_name(text)) if is_table else locate(text)
    except ValueError as error:
        raise UsageError(f"FILE: {error}") from None


@contextmanager
def _scratch(config_file: Path, warehouse: "Location | None") -> Iterator["Location"]:
    """Beside the config, unless workers that may not see that can reach the warehouse."""
    from scorehouse.jobs.config.operations import SparkSettings
    from scorehouse.jobs.engines.choice import on_cluster
    from scorehouse.jobs.storage.files import remove_tree
    from scorehouse.jobs.storage.location import Url

    on_store = isinstance(warehouse, Url) and on_cluster("auto", SparkSettings())
    beside = warehouse if warehouse and on_store else config_file.absolute().parent
    (folder := beside / f".scorehouse-{uuid.uuid4().hex}").mkdir(0o700)
    try:
        yield folder
    finally:
        remove_tree(folder)


def _period(text: str) -> str:
    from scorehouse.jobs.config.snapshots import checked_period

    try:
        return checked_period(text)
    except ValueError as error:
        raise UsageError(f"--within: {error}") from error


def _csv_settings(pairs: list[str]) -> "CsvSettings":
    from pydantic import ValidationError

    from scorehouse.jobs.config.problems import problems_in
    from scorehouse.jobs.onboarding.init import CsvOptions

    given = {
        key: value.split(",") if key == "names" else value
        for key, _, value in (each.partition("=") for each in pairs)
    }
    try:
        return CsvOptions.model_validate(given)
    except ValidationError as error:
        raise UsageError(f"--csv: {problems_in(error)}") from error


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
    if proposal.ages:
        show(f"The applicant's age is {', '.join(map(repr, proposal.ages))}, so the age rule applies to it.")
    if proposal.behaviour:
        _show_behaviour(proposal)
    else:
        _show_outcomes(proposal)
    for note in proposal.notes:
        show_warning(note)
    if proposal.open_values:
        show_warning(
            "Before training, list each value marked ? under `target.bad` if it is a default, `target.good` "
            "if it was repaid, or `target.undecided` to leave its rows out."
        )


def _show_outcomes(proposal: "Proposal") -> None:
    import pandas as pd

    meaning = {value: name for name, values in proposal.outcomes.items() for value in values}
    outcomes = [(value, count, meaning.get(value, "?")) for value, count in proposal.target_counts.items()]
    show_table(pd.DataFrame(outcomes, columns=[proposal.target, "rows", "outcome"]), "Outcomes")
    if unknown := proposal.rows - sum(proposal.target_counts.values()):
        show(f"{unknown:,} rows have no outcome, and will be left out.")


def _show_behaviour(proposal: "Proposal") -> None:
    import pandas as pd

    computed = [
        (name, each.get("take", ""), each.get("of") or each["expression"], each.get("over", ""))
        for name, each in proposal.computed.items()
    ]
    show_table(pd.DataFrame(computed, columns=["column", "take", "of", "over"]), "Added columns")
    shares = [(outcome, f"{share:.1%}") for outcome, share in proposal.outcome_shares.items()]
    show_table(pd.DataFrame(shares, columns=["outcome", "rows"]), "Outcomes", ["rows"])
    for finding in proposal.findings:
        show(finding)
