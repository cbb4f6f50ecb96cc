"""Score a frame without the gate or a publish."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from jobs.scoring.batches import apply_model
from jobs.warehouse.staging import Staging


def staged_scores(rows, version):
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "tables")
        apply_model(rows, version, Staging(folder, "run"))
        return pd.read_parquet(folder / "scores")
