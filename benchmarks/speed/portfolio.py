"""The benchmark's data and portfolios. Data is seeded, so a folder that already holds it is used again."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pandas as pd

from benchmarks.speed import rivals
from benchmarks.speed.rivals import KEY, TARGET
from scorehouse.expectations.draft import draft_suite
from scorehouse.jobs.demo import generator

NUMBERS = [
    *("age", "income", "income_verified", "years_employed", "loan_amount", "loan_to_income"),
    *("utilisation", "late_payments", "months_since_delinquency", "enquiries"),
]
CATEGORIES = ["housing", "purpose"]
TREES = {"trees": 300, "depth": 4}
SCOREHOUSE = str(Path(sys.executable).with_name("scorehouse"))
_TRAINING_ROWS, _ROWS_PER_FILE = 100_000, 1_000_000


def loans(rows: int, seed: int, first_id: int = 1, width: int = 10) -> pd.DataFrame:
    """The demo's loans with ten numeric features. Twelve adds its categories; more are other borrowers' numbers."""
    frame = generator.history(rows, seed, first_id=first_id).eval("loan_to_income = loan_amount / income")
    frame = frame.astype({"income_verified": int})[[KEY, TARGET, *NUMBERS, *CATEGORIES * (width == 12)]]
    others = (
        loans(rows, 1000 * copy + seed)[NUMBERS].add_suffix(f"_{copy}") for copy in range(1, width // 10)
    )
    return pd.concat([frame, *others], axis=1)


@dataclass(frozen=True)
class Bench:
    folder: Path

    def data(self, rows: int, form: str = "parquet", width: int = 10, seed: int = 1) -> Path:
        """A folder of Parquet files, or one file of the form `csv` or `csv.gz`."""

        def write(folder: Path) -> None:
            if form != "parquet":
                parquet = duckdb.read_parquet(f"{self.data(rows, width=width, seed=seed)}/*.parquet")
                parquet.write_csv(str(folder / f"loans.{form}"))
                return
            for part, start in enumerate(range(0, rows, _ROWS_PER_FILE)):
                frame = loans(min(_ROWS_PER_FILE, rows - start), seed + part, start + 1, width)
                frame.to_parquet(folder / f"part-{part:04d}.parquet", index=False)

        folder = self.made_once(f"loans-{rows}x{width}-{seed}-{form}", write)
        return folder if form == "parquet" else folder / f"loans.{form}"

    def trained(self, kind: str, width: int = 10) -> Path:
        """A portfolio with one version, whose loans are never scored. It reads every column, as the rivals do."""

        def train(folder: Path) -> None:
            seen = loans(_TRAINING_ROWS, seed=0, width=width)
            names = seen.columns.drop([KEY, TARGET])
            config = {
                "history": {"path": str(self.data(_TRAINING_ROWS, width=width, seed=0))},
                "key": KEY,
                "target": {"column": TARGET, "bad": [1], "good": [0]},
                "columns": {
                    name: {"type": "category" if name in CATEGORIES else "numeric", "force": True}
                    for name in names
                },
                "models": {"xgboost": TREES},
            }
            ranges = {name: (float(seen[name].min()), float(seen[name].max())) for name in NUMBERS}
            categories = {name: sorted(set(seen[name])) for name in CATEGORIES if name in names}
            (folder / "scorehouse.yaml").write_text(json.dumps(config))
            (folder / "suite.json").write_text(json.dumps(draft_suite(ranges, categories)))
            run([SCOREHOUSE, "train", "--model", kind], folder)

        return self.made_once(f"trained-{kind}-{width}", train)

    def rival_model(self, kind: str, width: int = 10) -> Path:
        """Our very trees, or optbinning's card from the same loans."""
        if kind == "xgboost":
            return self.trained(kind, width) / "warehouse/models/v1/booster.json"
        history = self.data(_TRAINING_ROWS, width=width, seed=0)
        return (
            self.made_once(
                f"optbinning-{width}", lambda made: rival("fit_optbinning", history, made / "card")
            )
            / "card"
        )

    def fresh(self, template: Path | None = None) -> Path:
        """A folder to work in, empty or a copy."""
        shutil.rmtree(folder := self.folder / "work", ignore_errors=True)
        shutil.copytree(template, folder) if template else folder.mkdir(parents=True)
        return folder

    def made_once(self, name: str, make: Callable[[Path], object]) -> Path:
        folder, partial = self.folder / name, self.folder / f"{name}.partial"
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            make(partial)
            partial.rename(folder)
        return folder


def rival(script: str, *arguments: object, environment: dict[str, str] | None = None) -> str:
    return run([sys.executable, rivals.__file__, script, *arguments], None, environment)


def run(command: list[object], folder: Path | None = None, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, cwd=folder, env=environment
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-3000:]}")
    return done.stdout + done.stderr
