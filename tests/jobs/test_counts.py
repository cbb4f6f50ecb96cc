import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from scorehouse.jobs.counts import DateCounts
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.warehouse.tables import DATED_TABLES
from tests.portfolio import ENGINE


def scores(ids, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "account_id": [f"é{number}" for number in ids],
            "pd": random.random(len(ids)),
            "score": random.integers(500, 503, len(ids)),
            "grade": random.choice(list("ABC"), len(ids)),
            "decision": "approve",
            "model_version": "v1",
        }
    )


def saved(frame, folder):
    """In three files, of which one is empty."""
    folder.mkdir()
    schema = DATED_TABLES["scores"]
    table = pa.Table.from_pandas(frame.assign(**dict.fromkeys(set(schema.names) - set(frame))), schema)
    for number, part in enumerate((table[:0], table[:3], table[3:])):
        pq.write_table(part, folder / f"{number}.parquet")
    return sorted(folder.iterdir())


def test_scores_are_summed_across_files(tmp_path):
    frame = scores(range(500), seed=0)
    counted = (
        DateCounts.of_tables(
            Dataset(ENGINE, saved(frame, tmp_path / "scores"), tmp_path), Dataset(ENGINE, [], tmp_path), []
        )
        .by_score.set_index(["score", "grade"])
        .sort_index()
    )
    expected = frame.groupby(["score", "grade"]).pd
    assert counted.accounts.to_dict() == expected.size().to_dict()
    assert np.allclose(counted.pd, expected.sum())
    assert counted.loss.isna().all()
