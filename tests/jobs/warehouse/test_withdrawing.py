"""A date that should not have been published."""

from datetime import date

import pandas as pd
import pytest

from tests.portfolio import accounts

DAY, SLIP = date(2026, 1, 31), date(2101, 2, 28)


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_a_withdrawn_date_is_unpublished_until_it_is_rolled_back(scored, place, request, tmp_path):
    misnamed = scored.write_drop(SLIP, accounts(seed=2))
    assert f"scorehouse withdraw --date {SLIP}" in scored.succeed("score", "--date", SLIP)
    before = scored.query("from scores order by all")
    assert "500 scores by v1" in scored.succeed("withdraw", "--date", SLIP)
    assert pd.read_parquet(scored.folder / "warehouse/scores")["as_of_date"].astype(str).unique() == [
        str(DAY)
    ]
    assert str(SLIP) not in (scored.folder / "warehouse/reports/monitoring.html").read_text()

    scored.succeed(
        "copy", "--to", copy := request.getfixturevalue("s3") if place == "s3" else tmp_path / "copy"
    )
    scored.configure(warehouse=str(copy))
    assert "500 scores by v1" in scored.succeed("rollback", "--date", SLIP)
    pd.testing.assert_frame_equal(scored.query("from scores order by all"), before)

    scored.succeed("withdraw", "--date", SLIP)
    scored.succeed("clean")
    assert scored.warehouse.dates() == [DAY]
    for table in ("scores", "inputs", "drift"):
        assert scored.query(f"from {table} where as_of_date = '{SLIP}'").empty
    for command in (["withdraw"], ["monitor"], ["explain", "000100001"]):
        assert f"{SLIP} was withdrawn" in scored.run(*command, "--date", SLIP).output
    misnamed.rename(misnamed.with_name("2026-02-28.csv"))
    scored.succeed("score", "--date", "2026-02-28")
    assert scored.query("from migration_summary").from_date.dt.date.tolist() == [DAY]
