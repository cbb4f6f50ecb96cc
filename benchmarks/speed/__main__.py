"""Run the speed benchmarks, print their figures and write them as JSON."""

import argparse
import json
import os
import platform
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import pandas as pd
import psutil
from pyspark.sql import SparkSession

from benchmarks.speed import commands, one_core, profiling, scoring
from benchmarks.speed.contest import Contest
from benchmarks.speed.portfolio import Portfolio
from scorehouse.jobs.cli.terminal import show, show_table
from scorehouse.jobs.config.operations import SparkSettings
from scorehouse.jobs.engines.session import spark_session

# Whole commands go first, so that no other JVM is alive beside theirs.
BENCHMARKS = [
    "help",
    "kernels",
    "kinds",
    "night",
    "csv",
    "train",
    "scaling",
    "scorecard",
    "xgboost",
    "profile",
    "wide",
]
RESULTS = Path(__file__).parents[2] / "build" / "speed"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, help="default: all but scaling")
    parser.add_argument("--rows", type=int, default=10_000_000, help="wide has a tenth of them")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--dir", type=Path, help="keep data and models here for the next run")
    options = parser.parse_args()
    chosen = options.only or set(BENCHMARKS) - {"scaling"}
    # Nothing that a peer does here needs the network.
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR="false")
    result = RESULTS / f"{datetime.now(UTC):%Y%m%dT%H%M%S}.json"
    machine = {
        "cores": os.cpu_count(),
        "memory_gb": psutil.virtual_memory().total >> 30,
        "os": platform.platform(),
    }
    contests = []
    with ExitStack() as stack:
        portfolio = Portfolio(
            (options.dir or Path(stack.enter_context(tempfile.TemporaryDirectory()))).absolute()
        )

        @cache
        def spark() -> SparkSession:
            return stack.enter_context(spark_session(SparkSettings(), portfolio.folder / "spark.log"))

        benchmarks = _benchmarks(spark, portfolio, options.rows, options.turns)
        for name in filter(chosen.__contains__, BENCHMARKS):
            for contest in benchmarks[name]():
                _show(contest)
                contests.append({"title": contest.title, "rows": contest.rows, "sides": contest.figures()})
                RESULTS.mkdir(parents=True, exist_ok=True)
                result.write_text(json.dumps({"machine": machine, "contests": contests}, indent=2))
    show(f"The figures are in {result}.")


def _benchmarks(
    spark: Callable[[], SparkSession], portfolio: Portfolio, rows: int, turns: int
) -> dict[str, Callable[[], Iterator[Contest]]]:
    return {
        "help": lambda: commands.help_text(turns),
        "kernels": lambda: one_core.tree_kernels(turns),
        "kinds": lambda: one_core.every_kind(turns),
        "night": lambda: commands.night(portfolio, rows, turns),
        "csv": lambda: commands.night_from_csv(portfolio, rows, turns),
        "train": lambda: commands.training(portfolio, rows),
        "scaling": lambda: commands.scaling(portfolio, rows),
        "scorecard": lambda: scoring.scorecard(spark(), portfolio, rows, turns),
        "xgboost": lambda: scoring.boosted_trees(spark(), portfolio, rows, turns),
        "profile": lambda: profiling.profile(spark(), portfolio, rows, turns, width=10),
        "wide": lambda: profiling.profile(spark(), portfolio, rows // 10, turns, width=100),
    }


def _show(contest: Contest) -> None:
    table = pd.DataFrame(
        {
            "side": side["side"],
            "median s": f"{side['median_seconds']:.3g}",
            "range s": f"{min(side['seconds']):.3g}-{max(side['seconds']):.3g}",
            "x first": f"{side['times_first']:.2f}",
            "x floor": side["times_floor"] and f"{side['times_floor']:.2f}",
            **{f"{part} MB": size or None for part, size in side["peak_mb"].items()},
        }
        for side in contest.figures()
    )
    show_table(
        table.dropna(axis=1, how="all"), contest.title + (f": {contest.rows:,} rows" if contest.rows else "")
    )


if __name__ == "__main__":
    main()
