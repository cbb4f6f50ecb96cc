"""The command that shows everything working."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.nightly import show_scoring
from jobs.cli.running import read_config, spark_for
from jobs.cli.summaries import show_training
from jobs.cli.terminal import show, show_table

commands = typer.Typer()


@commands.command(rich_help_panel="Start")
def demo(
    folder: Annotated[Path, typer.Option("--dir", help="Where to put it.")] = Path("demo"),
    rows: Annotated[
        int, typer.Option(min=1000, help="Loans in the history, and accounts in a drop.")
    ] = 20_000,
) -> None:
    """Make a synthetic portfolio, train on it and score it."""
    from jobs.demo.folder import NIGHTS, write_demo
    from jobs.monitor import monitor_date
    from jobs.score import score_portfolio
    from jobs.train import train_model
    from jobs.warehouse.sql import connect
    from jobs.warehouse.store import Warehouse

    config = read_config(write_demo(folder, rows))
    with spark_for(config) as spark:
        training = train_model(spark, config)
        nights = [
            (score_portfolio(spark, config, night), monitor_date(spark, config, night)) for night in NIGHTS
        ]
    show_training(training, config)
    for scoring, drift in nights:
        show_scoring(scoring, drift)
    some = connect(Warehouse(config.warehouse).layout).execute(
        "select arg_min(account_id, account_id) as account_id, arg_min(pd, account_id) as pd,"
        " arg_min(score, account_id) as score, grade, arg_min(decision, account_id) as decision,"
        " arg_min(reason_1, account_id) as reason_1 from scores where as_of_date = ? group by grade order by grade",
        [NIGHTS[-1]],
    )
    show_table(some.df(), "An account from each grade")
    show("\nTry next:", "bold")
    show(f"  cd {shlex.quote(str(folder))}")
    show('  scorehouse query "select grade, count(*), avg(pd) from scores group by 1 order by 1"')
    show("  scorehouse models show v1")
    show("  scorehouse train --model xgboost")
