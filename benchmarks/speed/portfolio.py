"""The benchmark's data and models. Data is seeded, so a folder that already holds it is used again."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pandas as pd

from scorehouse.expectations.draft import draft_suite
from scorehouse.jobs.config.portfolio import CONFIG_NAME, Config, load_config
from scorehouse.jobs.demo import generator
from scorehouse.jobs.warehouse.local.registry import ModelVersion
from scorehouse.jobs.warehouse.opening import open_warehouse

KEY, TARGET = "account_id", "defaulted"
FEATURES = [
    *("age", "income", "income_verified", "years_employed", "loan_amount", "loan_to_income"),
    *("utilisation", "late_payments", "months_since_delinquency", "enquiries"),
]
TRAINING_ROWS = 100_000
TREES = {"trees": 300, "depth": 4}
SCOREHOUSE = str(Path(sys.executable).with_name("scorehouse"))
_ROWS_PER_FILE = 1_000_000


def loans(rows: int, seed: int, first_id: int = 1) -> pd.DataFrame:
    """The demo's loans, with ten numeric features."""
    frame = generator.history(rows, seed, first_id=first_id).eval("loan_to_income = loan_amount / income")
    return frame.astype({"income_verified": int})[[KEY, TARGET, *FEATURES]]


def feature_names(width: int) -> list[str]:
    return [f"{name}_{copy}" if copy else name for copy in range(width // len(FEATURES)) for name in FEATURES]


@dataclass(frozen=True)
class Portfolio:
    folder: Path

    def data(self, rows: int, width: int = len(FEATURES)) -> Path:
        """A folder of Parquet files. Features past the tenth are those of other, unrelated borrowers."""

        def write(folder: Path) -> None:
            for part, start in enumerate(range(0, rows, _ROWS_PER_FILE), start=1):
                size = min(_ROWS_PER_FILE, rows - start)
                others = (
                    loans(size, 1000 * copy + part)[FEATURES] for copy in range(1, width // len(FEATURES))
                )
                frame = pd.concat([loans(size, part, start + 1), *others], axis=1)
                frame.columns = [KEY, TARGET, *feature_names(width)]
                frame.to_parquet(folder / f"part-{part:04d}.parquet", index=False)

        return self._made_once(f"loans-{rows}x{width}", write)

    def csv(self, rows: int) -> Path:
        """The same loans in one CSV file."""

        def write(folder: Path) -> None:
            duckdb.read_parquet(f"{self.data(rows)}/*.parquet").write_csv(str(folder / "loans.csv"))

        return self._made_once(f"loans-{rows}-csv", write) / "loans.csv"

    def configured(self, name: str, history: Path, width: int = len(FEATURES)) -> Config:
        """A config and suite like those of `scorehouse init`, and an empty warehouse."""
        folder, names = self.folder / name, feature_names(width)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        settings = {
            "format_version": 1,
            "history": {"path": str(history)},
            "portfolio": {"path": "drops/{date}"},
            "key": KEY,
            "target": {"column": TARGET, "bad": [1], "good": [0]},
            # Every side of a contest then reads the same columns.
            "columns": {name: {"type": "numeric", "force": True} for name in names},
            "models": {"xgboost": TREES},
        }
        (folder / CONFIG_NAME).write_text(json.dumps(settings))
        seen = loans(TRAINING_ROWS, seed=0)
        ranges = {name: (float(seen[name].min()), float(seen[name].max())) for name in FEATURES}
        (folder / "suite.json").write_text(json.dumps(draft_suite(ranges, {})))
        return load_config(folder / CONFIG_NAME)

    def model(self, kind: str) -> ModelVersion:
        """A model trained by the real command, on loans that are never scored here."""

        def train(folder: Path) -> None:
            history = folder / "history.parquet"
            loans(TRAINING_ROWS, seed=0).to_parquet(history, index=False)
            config = self.configured("training", history)
            run(scorehouse(config, "train", "--model", kind))
            shutil.copytree(open_warehouse(config.warehouse).models.folder / "v1", folder / "v1")

        return ModelVersion(self._made_once(f"model-{kind}", train) / "v1")

    def output(self, name: str) -> Path:
        """A path with nothing at it."""
        path = self.folder / "output" / name
        shutil.rmtree(path, ignore_errors=True)
        return path

    def _made_once(self, name: str, make: Callable[[Path], None]) -> Path:
        folder, partial = self.folder / name, self.folder / f"{name}.partial"
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            make(partial)
            partial.rename(folder)
        return folder


def scorehouse(config: Config, *arguments: object) -> list[str]:
    return [SCOREHOUSE, *map(str, arguments), "-c", str(config.suite.with_name(CONFIG_NAME))]


def run(command: list[str], environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-3000:]}")
    return done.stdout + done.stderr
