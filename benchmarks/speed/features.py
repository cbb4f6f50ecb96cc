"""The rest of the product, each feature beside the plainest night or the smallest warehouse of its kind."""

import json
import shutil
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import duckdb
from sklearn.linear_model import LogisticRegression

from benchmarks.speed.commands import first_night, score
from benchmarks.speed.portfolio import NUMBERS, SCOREHOUSE, Bench, loans, run
from benchmarks.speed.rivals import KEY, TARGET
from benchmarks.speed.timing import Timing, take_turns
from credit_models.scorecard.model import Scorecard

_FIRST_DATE, _ACCOUNTS = date(2026, 1, 1), 1_000
_NUMBER = f"cast({KEY} as bigint)"
# What each untidy drop selects from the plain one, and how DuckDB writes it.
_UNTIDY = {
    "1% rejects": (f"* replace (if({_NUMBER} % 101 = 0, 'unknown', income::text) as income)", "format csv"),
    "50 repeated keys": (f"* replace (if({_NUMBER} <= 50, '000000001', {KEY}) as {KEY})", "format csv"),
    "36-character keys": (f"* replace (md5({KEY})::uuid::text as {KEY})", "format csv"),
    "quoted": ("*", "format csv, force_quote *"),
}
_OWN_EXPECTATIONS = [
    (
        "column_pair_values_a_to_be_greater_than_b",
        {"column_A": "age", "column_B": "years_employed", "mostly": 0.9},
    ),
    ("column_mean_to_be_between", {"column": "age", "min_value": 30}),
    ("column_values_to_be_unique", {"column": KEY}),
]


def drops(bench: Bench, turns: int, rows: int) -> Iterator[Timing]:
    trained, plain = bench.trained("scorecard"), bench.data(rows, "csv")
    table = f"read_parquet('{bench.data(rows)}/*.parquet')"

    def untidy(name: str, folder: Path) -> None:
        columns, options = _UNTIDY[name]
        duckdb.sql(f"copy (select {columns} from {table}) to '{folder}/loans.csv' ({options})")

    def in_small_files(folder: Path) -> None:
        frame = duckdb.sql(f"from {table}").df()
        for start in range(0, rows, step := rows // 5_000):
            frame[start : start + step].to_parquet(folder / f"{start:09d}.parquet", index=False)

    def with_expectations(folder: Path) -> None:
        shutil.copytree(trained, folder, dirs_exist_ok=True)
        suite = json.loads((folder / "suite.json").read_text())
        suite["expectations"] += [
            {"type": f"expect_{kind}", "kwargs": each} for kind, each in _OWN_EXPECTATIONS
        ]
        (folder / "suite.json").write_text(json.dumps(suite))

    sources = {
        "plain CSV": plain,
        **{name: bench.made_once(f"{name} {rows}", partial(untidy, name)) for name in _UNTIDY},
        "gzipped": bench.data(rows, "csv.gz"),
        "5,000 Parquet files": bench.made_once(f"small-files-{rows}", in_small_files),
    }
    works = {name: first_night(bench, trained, source) for name, source in sources.items()}
    works["three expectations of a user's"] = first_night(
        bench, bench.made_once("own", with_expectations), plain
    )
    again = partial(score, bench.folder / "work", bench.data(rows), as_of="2026-02-28")
    outcomes = ["--date", "2026-01-31", "--outcomes", plain]
    works |= {
        "Parquet": first_night(bench, trained, bench.data(rows, seed=2)),
        "the next night, with migration": again,
        "backtest": partial(run, [SCOREHOUSE, "backtest", *outcomes], bench.folder / "work"),
    }
    yield Timing("Untidy drops", rows, take_turns(works, turns))


def dates(bench: Bench, turns: int) -> Iterator[Timing]:
    def drop_files(folder: Path) -> None:
        for day in range(1_001):
            loans(_ACCOUNTS, seed=day).drop(columns=TARGET).to_parquet(folder / f"{_day(day)}.parquet")

    def published(days: int, folder: Path) -> None:
        shutil.copytree(bench.trained("scorecard"), folder, dirs_exist_ok=True)
        config = json.loads((folder / "scorehouse.yaml").read_text())
        config["portfolio"] = {"path": f"{bench.made_once('drops', drop_files)}/{{date}}.parquet"}
        (folder / "scorehouse.yaml").write_text(json.dumps(config))
        run([SCOREHOUSE, "backfill", "--from", _day(0), "--to", _day(days - 1)], folder)

    bench.made_once("drops", drop_files)
    backfills = {f"{days} dates": lambda days=days: published(days, bench.fresh()) for days in (9, 90)}
    yield Timing("A backfill", _ACCOUNTS, take_turns(backfills, turns))
    folders = {days: bench.made_once(f"dates-{days}", partial(published, days)) for days in (100, 1_000)}
    for command in (
        ["score", "--date", _day(99)],
        ["monitor", "--date", _day(99)],
        ["explain", "000000001", "--date", _day(99)],
        ["query", "select as_of_date, avg(pd) from scores group by 1"],
    ):
        works = {
            f"{days:,} dates": partial(run, [SCOREHOUSE, *command], each) for days, each in folders.items()
        }
        yield Timing(f"`{command[0]}` in a long warehouse", _ACCOUNTS, take_turns(works, turns))


def analysis(bench: Bench, turns: int) -> Iterator[Timing]:
    folder = bench.fresh(bench.trained("scorecard"))
    config = json.loads((folder / "scorehouse.yaml").read_text())
    (folder / "scorehouse.yaml").write_text(json.dumps(config | {"models": {}}))
    commands = (["train"], ["train", "--model", "xgboost"], ["screen"], ["compare", "--repeats", "1"])
    works = {" ".join(each): partial(run, [SCOREHOUSE, *each], folder) for each in commands}
    yield Timing("Building models", 100_000, take_turns(works, turns))


def library(turns: int) -> Iterator[Timing]:
    """A scorecard in a notebook, where imports are paid once."""
    # Only this part needs the rival in this process.
    from optbinning import BinningProcess
    from optbinning import Scorecard as RivalCard

    for rows in (5_000, 500_000):
        frame = loans(rows, seed=3)
        features, bad = frame[NUMBERS], frame[TARGET]
        scaling = {"pdo": 20, "odds": 50, "scorecard_points": 600}
        ours, theirs = (
            Scorecard(),
            RivalCard(BinningProcess(NUMBERS), LogisticRegression(), "pdo_odds", scaling),
        )
        for method, arguments in ("fit", (features, bad)), ("predict_proba", (features,)):
            sides = {"Scorehouse": ours, "optbinning": theirs}
            works = {name: partial(getattr(card, method), *arguments) for name, card in sides.items()}
            yield Timing(f"A scorecard's `{method}` in the library", rows, take_turns(works, turns))


def _day(number: int) -> date:
    return _FIRST_DATE + timedelta(number)
