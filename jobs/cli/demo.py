"""The command that shows everything working."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scorehouse.jobs.cli.rolls import show_matrix
from scorehouse.jobs.cli.summaries import show_training, shown_path
from scorehouse.jobs.cli.terminal import show, show_table
from scorehouse.jobs.storage.location import Location

if TYPE_CHECKING:
    from datetime import date

    from scorehouse.jobs.monitoring.backtest import BacktestRun
    from scorehouse.jobs.warehouse.interface import Warehouse

commands = typer.Typer()
_CARDS, _CARD_NIGHTS = 1500, 3
_NIGHTS = """
    select as_of_date as date, accounts, mean_pd, approval_rate as approved,
        max(psi) filter (feature = 'score') as score_psi,
        string_agg(feature, ', ' order by psi desc) filter (status = 'alert') as alerts
    from date_summary join drift using (as_of_date) group by all order by date
"""
_ONE_OF_EACH_GRADE = """
    select account_id, pd, score, grade, decision, reason_1 from scores where as_of_date = ?
    qualify row_number() over (partition by grade order by account_id) = 1 order by grade
"""


@commands.command(rich_help_panel="Start")
def demo(
    folder: Annotated[Path, typer.Option("--dir", help="Where to put it.")] = Path("demo"),
    rows: Annotated[
        int, typer.Option(min=1000, help="Loans in the history, and accounts in a drop.")
    ] = 20_000,
    store: Annotated[
        str | None,
        typer.Option(
            "--warehouse", metavar="URL", help="Keep its tables under this empty prefix of an object store."
        ),
    ] = None,
) -> None:
    """Make synthetic loans and credit cards, then train, score some nights, monitor and back-test each."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.demo.drops import NIGHTS
    from scorehouse.jobs.demo.folder import (
        CARDS_NAME,
        OUTCOMES_NAME,
        empty_prefix,
        set_aside_earlier_demo,
        write_demo,
    )
    from scorehouse.jobs.reports.model import model_report
    from scorehouse.jobs.scoring.admission import Drop
    from scorehouse.jobs.training.train import train_model
    from scorehouse.jobs.workflows.monitoring import backtest_and_draw
    from scorehouse.jobs.workflows.scoring import score_and_monitor

    program, prefix = _program(), empty_prefix(store) if store else None
    if aside := set_aside_earlier_demo(folder):
        show(f"The earlier demo is now in {aside}.")
    config_file = write_demo(folder, rows, prefix)
    with working_on(config_file) as (engine, warehouse, config):
        training = train_model(engine, warehouse, config)
        report = model_report(warehouse, config, training)
        for night in NIGHTS:
            score_and_monitor(engine, warehouse, config, Drop(night))
        backtest, last_page = backtest_and_draw(engine, warehouse, config, NIGHTS[0], folder / OUTCOMES_NAME)
    show_training(warehouse, config, training, report)
    _show_backtest(backtest)
    riskiest = _show_published(warehouse, NIGHTS[-1])
    cards_page, backfill = _run_cards(folder / CARDS_NAME, prefix)
    show("\nDownload, and open in a browser:" if prefix else "\nOpen in a browser:", "bold")
    pages: list[Location] = sorted(
        last_page.parent.glob("*.html") if last_page else (), key=str, reverse=True
    )
    for page in filter(None, [*pages, cards_page]):
        show(f"  {shown_path(page)}")
    show("\nTry next:", "bold")
    for arguments in (
        ["explain", riskiest, "--date", str(NIGHTS[-1])],
        ["query", "select grade, count(*), avg(pd) from scores group by 1 order by 1"],
        ["models", "show", "v1"],
        ["bins", "utilisation", "--cuts", "0.3,0.6,0.9"],
        ["models", "recalibrate", "v1", "--date", str(NIGHTS[0])],
        ["models", "compare", "v1", "v2", "--date", str(NIGHTS[0])],
        ["train", "--model", "xgboost"],
    ):
        show("  " + shlex.join([program, *arguments, "-c", str(config_file)]))
    show("  " + shlex.join([program, *backfill]))


def _run_cards(folder: Path, prefix: Location | None) -> tuple[Location | None, list[str]]:
    """Gives the monitoring page, and the arguments that score the remaining drops."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.demo.folder import write_cards
    from scorehouse.jobs.monitoring.backtest import backtest_date
    from scorehouse.jobs.monitoring.roll_columns import RollOptions
    from scorehouse.jobs.scoring.admission import Drop
    from scorehouse.jobs.training.train import train_model
    from scorehouse.jobs.workflows.rolls import measure_rolls_and_draw
    from scorehouse.jobs.workflows.scoring import score_and_monitor

    config_file, nights = write_cards(folder, _CARDS, prefix)
    with working_on(config_file) as (engine, warehouse, config):
        train_model(engine, warehouse, config)
        for night in nights[:_CARD_NIGHTS]:
            score_and_monitor(engine, warehouse, config, Drop(night), draw=False)
        backtest = backtest_date(engine, warehouse, config, nights[0], None)
        rolls, _, page = measure_rolls_and_draw(engine, warehouse, config, RollOptions("dpd"))
    show(f"\nCredit cards, from monthly snapshots, in {shown_path(folder)}", "bold")
    show(
        f"Trained on `{config.target.name}`, and scored {_CARD_NIGHTS} month-ends from {nights[0]}. "
        "Outcomes come from the later snapshots."
    )
    _show_backtest(backtest)
    show_matrix(rolls, "accounts")
    remaining = ["--from", str(nights[_CARD_NIGHTS]), "--to", str(nights[-1])]
    return page, ["backfill", *remaining, "-c", str(config_file)]


def _show_backtest(backtest: "BacktestRun") -> None:
    test = backtest.summary
    show(
        f"Back-test of {test['as_of_date']}: AUC {test['auc']:.3f}; bad rate {test['bad_rate']:.1%} against a "
        f"mean PD of {test['mean_pd']:.1%} ({test['calibration_status']})."
    )


def _show_published(warehouse: "Warehouse", latest: "date") -> str:
    """Gives an account of the worst grade."""
    tables = warehouse.connect()
    show_table(
        tables.execute(_NIGHTS).df(date_as_object=True), "Five nights, with a downturn in the last two"
    )
    accounts = tables.execute(_ONE_OF_EACH_GRADE, [latest]).df()
    show_table(accounts, f"An account from each grade on {latest}")
    return accounts["account_id"].iloc[-1]


def _program() -> str:
    """What starts this Scorehouse from the user's shell, where its environment may not be active."""
    script, on_path = Path(sys.executable).with_name("scorehouse"), shutil.which("scorehouse")
    if not script.exists() or (on_path and script.samefile(on_path)):
        return "scorehouse"
    short = shown_path(script)
    return str(short if short.parent != Path() else script)
