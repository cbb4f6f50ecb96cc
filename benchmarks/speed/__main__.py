"""Run the speed benchmarks, print their figures and write them as JSON."""

import argparse
import json
import os
import platform
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.speed import behaviour, commands, features, one_core, stores
from benchmarks.speed.portfolio import Bench
from benchmarks.speed.timing import Timing
from scorehouse.jobs.cli.terminal import show, show_table

RESULTS = Path(__file__).parents[2] / "build" / "speed"


def benchmarks(bench: Bench, rows: int, turns: int) -> dict[str, Iterator[Timing]]:
    """Nothing runs until it is iterated over."""
    forms = ("parquet", "csv")
    return {
        "night": chain(*(commands.night(bench, turns, rows, form) for form in forms)),
        "xgboost": chain(*(commands.night(bench, turns, rows, form, "xgboost") for form in forms)),
        "categories": commands.night(bench, turns, rows // 5, "csv.gz", width=12),
        "small": commands.night(bench, turns, 100_000, "csv"),
        "train": commands.modelling(bench, turns, 150_000, 10),
        "wide": commands.modelling(bench, turns, 3_000, 1_000),
        "spark": chain(*(commands.spark_night(bench, turns, rows, form) for form in forms)),
        "snapshots": behaviour.snapshots(bench, turns, rows // 10),
        "stores": stores.nights(bench, turns, rows),
        "drops": features.drops(bench, turns, rows // 5),
        "dates": features.dates(bench, turns),
        "analysis": features.analysis(bench, turns),
        "library": features.library(turns),
        "kernels": one_core.tree_kernels(turns),
        "kinds": one_core.every_kind(turns),
        "scaling": commands.scaling(bench, rows),
    }


def main() -> None:
    names = list(benchmarks(Bench(Path()), 0, 0))
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=names, default=names[:-1], help="default: all but scaling"
    )
    parser.add_argument("--rows", type=int, default=10_000_000, help="of a large night")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--dir", type=Path, help="keep data and models here for the next run")
    options = parser.parse_args()
    machine = {
        "cores": os.cpu_count(),
        "memory_gb": psutil.virtual_memory().total >> 30,
        "os": platform.platform(),
    }
    result, timings = RESULTS / f"{datetime.now(UTC):%Y%m%dT%H%M%S}.json", []
    RESULTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        chosen = benchmarks(Bench((options.dir or Path(scratch)).absolute()), options.rows, options.turns)
        for timing in chain(*(chosen[name] for name in options.only)):
            _show(timing)
            timings.append({"title": timing.title, "rows": timing.rows, "sides": timing.figures()})
            result.write_text(json.dumps({"machine": machine, "timings": timings}, indent=2))
    show(f"The figures are in {result}.")


def _show(timing: Timing) -> None:
    table = pd.DataFrame(
        {
            "side": side["name"],
            "median s": f"{side['median']:.3g}",
            "range s": f"{min(side['seconds']):.3g}-{max(side['seconds']):.3g}",
            "x first": f"{side['times_first']:.2f}",
            "processor s": f"{min(side['processor_seconds']):.3g}",
            "MB": side["peak_mb"] or None,
        }
        for side in timing.figures()
    )
    show_table(table.dropna(axis=1, how="all"), f"{timing.title}: {timing.rows:,} rows")


if __name__ == "__main__":
    main()
