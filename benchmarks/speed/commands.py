"""Whole commands, each in a process of its own with its default settings."""

import os
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.contest import Contest, Work, take_turns
from benchmarks.speed.portfolio import FEATURES, SCOREHOUSE, Portfolio, run, scorehouse
from scorehouse.jobs.config.operations import SparkSettings
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.launch import DEFAULT_MASTER, launch_environment
from scorehouse.jobs.warehouse.opening import open_warehouse

FIRST_DATE, NEXT_DATE = "2026-01-31", "2026-02-01"
_HEAP = {"SPARK_DRIVER_MEMORY": "2g"}


def night(portfolio: Portfolio, rows: int, turns: int) -> Iterator[Contest]:
    yield _against_the_script("A whole scorecard night", portfolio, portfolio.data(rows), rows, turns)


def night_from_csv(portfolio: Portfolio, rows: int, turns: int) -> Iterator[Contest]:
    yield _against_the_script("A whole scorecard night from CSV", portfolio, portfolio.csv(rows), rows, turns)


def _against_the_script(title: str, portfolio: Portfolio, source: Path, rows: int, turns: int) -> Contest:
    booster = portfolio.model("xgboost").folder / "booster.json"
    script = Path(__file__).with_name("hand_made.py")
    # The script finds Python and stays on loopback as we do, but has none of our tuning.
    ours = launch_environment(DEFAULT_MASTER, SparkSettings())
    environment = os.environ | _HEAP | {name: ours[name] for name in ("PYSPARK_PYTHON", "SPARK_LOCAL_IP")}

    def hand_made() -> None:
        command = [sys.executable, script, booster, source, portfolio.output("hand-made"), *FEATURES]
        run(list(map(str, command)), environment)

    works = {"scorehouse score": _first_night(portfolio, source, rows), "hand-made XGBoost script": hand_made}
    return Contest(title, rows, take_turns(works, turns, commands=True))


def scaling(portfolio: Portfolio, rows: int) -> Iterator[Contest]:
    works = {
        f"{size:,} rows": _first_night(portfolio, portfolio.data(size), size) for size in (rows, 10 * rows)
    }
    yield Contest("A night at ten times the rows, once", rows, take_turns(works, 1, commands=True))


def training(portfolio: Portfolio, rows: int) -> Iterator[Contest]:
    """The next night also follows each account's grade from the first."""
    source = portfolio.data(rows)
    config = portfolio.configured("train", source)
    works = {
        "first night": partial(_score, config, FIRST_DATE, source, rows),
        "next night": partial(_score, config, NEXT_DATE, source, rows),
    }
    works = {"train": partial(run, scorehouse(config, "train"), os.environ | _HEAP), **works}
    yield Contest("Train and score with a 2 GB heap, once", rows, take_turns(works, 1, commands=True))


def help_text(turns: int) -> Iterator[Contest]:
    works = {"scorehouse --help": partial(run, [SCOREHOUSE, "--help"])}
    yield Contest("Start-up", 0, take_turns(works, turns, commands=True))


def _first_night(portfolio: Portfolio, source: Path, rows: int) -> Work:
    model = portfolio.model("scorecard")
    config = portfolio.configured(f"night-{rows}", source)

    def work() -> None:
        shutil.rmtree(config.warehouse, ignore_errors=True)
        shutil.copytree(model.folder, open_warehouse(config.warehouse).models.folder / "v1")
        _score(config, FIRST_DATE, source, rows)

    return work


def _score(config: Config, as_of: str, source: Path, rows: int) -> None:
    output = run(scorehouse(config, "score", "--date", as_of, "--input", source), os.environ | _HEAP)
    # Drift that fails only warns, and would make the night look quicker than it is.
    if f"{rows:,} scored" not in output or "Warning" in output:
        raise RuntimeError(f"The night was not whole:\n{output}")
