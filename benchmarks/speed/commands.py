"""Whole commands against hand-made scripts, each in a new process with its default settings."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.portfolio import SCOREHOUSE, Bench, rival, run
from benchmarks.speed.rivals import TARGET
from benchmarks.speed.timing import Timing, Work, take_turns

_FORMS = {"parquet": "Parquet", "csv": "CSV", "csv.gz": "gzipped CSV"}
_SCRIPTS = {"scorecard": "score_optbinning", "xgboost": "score_xgboost"}
_ON_SPARK = {
    "PYSPARK_SUBMIT_ARGS": "--master local[*] pyspark-shell",
    "SPARK_DRIVER_MEMORY": "2g",
    "SPARK_LOCAL_IP": "127.0.0.1",
}


def night(
    bench: Bench, turns: int, rows: int, form: str, kind: str = "scorecard", width: int = 10
) -> Iterator[Timing]:
    source, output = bench.data(rows, form, width), bench.folder / "rival.parquet"
    works = {
        "scorehouse score": first_night(bench, bench.trained(kind, width), source),
        _SCRIPTS[kind]: partial(rival, _SCRIPTS[kind], source, output, bench.rival_model(kind, width)),
        "copy_polars": partial(rival, "copy_polars", source, output),
    }
    yield Timing(f"A night, {kind}, {width} features, {_FORMS[form]}", rows, take_turns(works, turns))


def spark_night(bench: Bench, turns: int, rows: int, form: str) -> Iterator[Timing]:
    source, environment = bench.data(rows, form), os.environ | _ON_SPARK
    works = {
        "scorehouse score": first_night(bench, bench.trained("scorecard"), source, environment),
        "copy_spark": partial(
            rival, "copy_spark", source, bench.folder / "rival-spark", environment=environment
        ),
    }
    yield Timing(f"A night on Spark, {_FORMS[form]}", rows, take_turns(works, turns))


def scaling(bench: Bench, rows: int) -> Iterator[Timing]:
    sizes = (rows, 10 * rows)
    works = {
        f"{size:,} rows": first_night(bench, bench.trained("scorecard"), bench.data(size)) for size in sizes
    }
    yield Timing("A night at ten times the rows", rows, take_turns(works, 1))


def modelling(bench: Bench, turns: int, rows: int, width: int) -> Iterator[Timing]:
    source, folder = bench.data(rows, "csv", width), bench.folder / "work"
    works = {
        "fit_optbinning": partial(rival, "fit_optbinning", source, bench.folder / "card"),
        "scorehouse init": lambda: run(
            [SCOREHOUSE, "init", source, "--target", TARGET, "--bad", 1], bench.fresh()
        ),
        "scorehouse train": partial(run, [SCOREHOUSE, "train"], folder),
        "scorehouse score": partial(score, folder, source),
    }
    yield Timing(f"From a CSV file of {width} features", rows, take_turns(works, turns))


def first_night(bench: Bench, trained: Path, source: Path, environment: dict[str, str] | None = None) -> Work:
    return lambda: score(bench.fresh(trained), source, environment)


def score(
    folder: Path, source: Path, environment: dict[str, str] | None = None, as_of: str = "2026-01-31"
) -> None:
    output = run([SCOREHOUSE, "score", "--date", as_of, "--input", source], folder, environment)
    # Drift or a page that fails only warns, and would make the night look quicker than it is.
    if "Published" not in output or not (folder / "warehouse/reports/monitoring.html").exists():
        raise RuntimeError(f"The night was not whole:\n{output}")
    if not any(folder.glob(f"warehouse/drift/*{as_of}/*")):
        raise RuntimeError(f"Drift was not measured:\n{output}")
