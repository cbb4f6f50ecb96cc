"""Score rows without the gate or a publish."""

import pandas as pd

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.scoring.extras import Extras
from scorehouse.jobs.scoring.scan import stage_scores

PLAIN = Config(history={"path": "none"}, target={"column": "y", "bad": [1]}, columns={"x": "numeric"})


def staged_scores(warehouse, rows, version):
    with warehouse.run("score") as run:
        stage_scores(rows, version, run, PLAIN, Extras())
        return pd.read_parquet(warehouse.layout.staged(run.id) / "scores")
