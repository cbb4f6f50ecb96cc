"""Score rows without the gate or a publish."""

import pandas as pd

from scorehouse.jobs.scoring.batches import stage_scores


def staged_scores(warehouse, rows, version):
    with warehouse.run("score") as run:
        stage_scores(rows, version, run)
        return pd.read_parquet(warehouse.layout.staged(run.id) / "scores")
