"""Figures from monthly snapshots, against window SQL in DuckDB. Run as a module, it builds our side's."""

import json
import shutil
import sys
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.speed.portfolio import SCOREHOUSE, Bench, rival, run
from benchmarks.speed.timing import Timing, take_turns
from scorehouse.expectations.draft import draft_suite
from scorehouse.jobs.config.loading import load_config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.demo.cards import card_snapshots
from scorehouse.jobs.engines.embedded import EmbeddedEngine
from scorehouse.jobs.ingest.snapshots.history import read_snapshots

_MONTHS, _LAST, _TRAINING_ACCOUNTS = 24, date(2025, 12, 31), 20_000
# Each as `of`, months and `take`. rivals.py has the same in SQL.
_WINDOWS = {
    "worst_3": ("dpd", 3, "max"),
    "worst_12": ("dpd", 12, "max"),
    "late_12": ("dpd > 0", 12, "count"),
    "since_late": ("dpd > 0", 12, "months_since"),
    "use_3": ("use", 3, "mean"),
    "use_12": ("use", 12, "mean"),
    "paid_6": ("payment", 6, "sum"),
    "least_paid_3": ("payment", 3, "min"),
    "growth_6": ("balance", 6, "change"),
}


def snapshots(bench: Bench, turns: int, accounts: int) -> Iterator[Timing]:
    source, output = _months(bench, accounts), bench.folder / "rival.parquet"
    build = [sys.executable, "-m", __name__]
    works = {
        "windows_duckdb": partial(rival, "windows_duckdb", source, output),
        "our figures": lambda: run([*build, _configured(bench.fresh(), source)]),
    }
    sides = take_turns(works, turns)
    _require_alike(output, bench.folder / "work/figures")
    yield Timing(f"Nine figures over {_MONTHS} months", accounts * _MONTHS, sides)

    trained = bench.made_once("trained-cards", partial(_train, _months(bench, _TRAINING_ACCOUNTS)))

    def night(history: Path) -> None:
        folder = _configured(bench.fresh(trained), history).parent
        run([SCOREHOUSE, "score", "--date", _LAST], folder)

    def last_year(folder: Path) -> None:
        for month in sorted(source.iterdir())[-12:]:
            shutil.copy(month, folder)

    needed = bench.made_once(f"cards-{accounts}-needed", last_year)
    works = {
        "tonight_duckdb": partial(rival, "windows_duckdb", needed, output, _LAST),
        f"scorehouse score, of {_MONTHS} months": partial(night, source),
        "scorehouse score, of the 12 needed": partial(night, needed),
    }
    yield Timing("A night from snapshots", accounts, take_turns(works, turns))


def _months(bench: Bench, accounts: int) -> Path:
    def write(folder: Path) -> None:
        for month in card_snapshots(accounts, _MONTHS, _LAST, seed=accounts):
            month.to_parquet(folder / f"{month['month_end'].iloc[0]}.parquet", index=False)

    return bench.made_once(f"cards-{accounts}", write)


def _configured(folder: Path, history: Path) -> Path:
    columns = dict.fromkeys(("credit_limit", "balance", "payment", "dpd"), "numeric")
    windows = {
        name: {"of": of, "over": f"{months} months", "take": take, "force": True}
        for name, (of, months, take) in _WINDOWS.items()
    }
    config = {
        "history": {"path": str(history), "date": "month_end"},
        "key": "account_id",
        "target": {"ever": "dpd >= 90", "within": "6 months"},
        "columns": {**columns, "use": {"expression": "balance / credit_limit"}, **windows},
    }
    (path := folder / "scorehouse.yaml").write_text(json.dumps(config))
    return path


def _train(history: Path, folder: Path) -> None:
    _configured(folder, history)
    (folder / "suite.json").write_text(json.dumps(draft_suite({}, {})))
    run([SCOREHOUSE, "train"], folder)


def _require_alike(theirs: Path, ours: Path) -> None:
    means = ", ".join(f"avg({name})" for name in _WINDOWS)
    first, second = (
        duckdb.read_parquet(str(each)).aggregate(means).fetchall()[0] for each in (theirs, ours / "*.parquet")
    )
    if any(abs(one / other - 1) > 1e-9 for one, other in zip(first, second, strict=True)):
        raise RuntimeError(f"The two sides' figures differ: {first} and {second}")


def _build(config_file: Path) -> None:
    """As `train` reads its history, without the labels."""
    config, folder = load_config(config_file), config_file.parent
    schema, history = schema_for(config, [*config.columns, "month_end"], {}), config.history
    rows, _ = read_snapshots(EmbeddedEngine(), history.path, history.csv, schema, folder)
    (folder / "figures").mkdir()
    for file in rows.stored().all.files():
        file.rename(folder / "figures" / file.name)


if __name__ == "__main__":
    _build(Path(sys.argv[1]))
