"""Snapshots give the same scores wherever they are kept."""

import pandas as pd
from deltalake import write_deltalake

from scorehouse.jobs.ingest.formats.stored_table import Since
from scorehouse.jobs.ingest.inputs import files_at
from tests.jobs.snapshots.cards import DAYS, MONTHS


def test_snapshots_come_from_one_delta_table_whose_older_files_are_not_read(cards):
    expected, root = cards.scores(), cards.folder / "lake"
    write_deltalake(root, MONTHS[0].reset_index(drop=True))
    (oldest,) = root.glob("*.parquet")
    for month in MONTHS[1:]:
        write_deltalake(root, month.reset_index(drop=True), mode="append")
    oldest.unlink()
    cards.configure(history={"path": "lake"}, portfolio={"path": "lake"})
    pd.testing.assert_frame_equal(cards.scored(), expected)
    assert cards.query("select version from run_inputs")["version"].tolist() == [len(MONTHS) - 1]
    assert [len(files_at(root, since=Since("month_end", day)).stamps) for day in (DAYS[-4], DAYS[-1])] == [
        3,
        1,
    ]


def test_snapshots_and_their_past_come_from_urls(cards, s3):
    expected = cards.scores()
    for name in ("history.csv", *(f"drops/{day}.csv" for day in DAYS[-2:])):
        (s3 / name).write_bytes((cards.folder / name).read_bytes())
        (cards.folder / name).unlink()
    cards.configure(history={"path": f"{s3}/history.csv"}, portfolio={"path": f"{s3}/drops/{{date}}.csv"})
    pd.testing.assert_frame_equal(cards.scored(), expected)
    assert len(cards.query("select * from run_inputs")) == 3


def test_snapshots_and_their_past_come_from_a_catalog(spark, cards):
    expected = cards.scores()
    spark.createDataFrame(pd.concat(MONTHS)).createOrReplaceTempView("cards")
    cards.configure(
        history={"path": None, "table": "cards"}, portfolio={"table": "cards", "date": "month_end"}
    )
    pd.testing.assert_frame_equal(cards.scored(), expected)
