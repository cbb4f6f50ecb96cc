"""A user's own OPTIMIZE, DELETE, UPDATE and VACUUM on the Delta tables."""

from datetime import UTC, datetime, timedelta

import pytest

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.errors import ScorehouseError
from scorehouse.jobs.warehouse.delta.leases import Holder
from scorehouse.jobs.warehouse.opening import open_warehouse
from scorehouse.jobs.warehouse.published import account_rows
from scorehouse.jobs.warehouse.queries import explained_failures
from tests.jobs.warehouse.crashes import DAY, publish, publish_with_drift
from tests.jobs.warehouse.outside import delta_table, night_in, nights, stored_runs, vacuum

EVE = DAY.replace(day=30)


def clean(root, **rule):
    later = datetime.now(UTC) + timedelta(2)
    return open_warehouse(root).apply_retention(Retention(**rule), thorough=True, now=later)


def test_clean_lists_no_file_that_a_vacuum_has_deleted(s3, caplog):
    publish_with_drift(s3, "a")
    for name in ("scores", "inputs", "rejects"):
        delta_table(s3, name).optimize.compact()
        vacuum(s3, name)
    delta_table(s3, "drift").delete()
    vacuum(s3, "drift")
    clean(s3)
    assert (nights(s3), night_in(s3, "drift")) == ({"a"}, None)
    assert caplog.text.count("have been deleted, as a short VACUUM does") == 4
    with pytest.raises(ScorehouseError, match="has been deleted by another program"):
        open_warehouse(s3).account_rows(DAY, "a 0 0")
    for table in ("scores", "inputs"):
        with (
            pytest.raises(ScorehouseError, match=f"A file of {table} for {DAY} has gone"),
            explained_failures(),
        ):
            open_warehouse(s3).connect(table).execute(f"from {table}").fetchall()

    old = open_warehouse(s3).published(DAY)
    publish(s3, "b")
    assert nights(s3) == {"b"}
    seen = iter([old, open_warehouse(s3).published(DAY)])
    with pytest.raises(ScorehouseError, match="is being published again"):
        account_rows(lambda _: next(seen), DAY, "a 0 0")


def test_clean_repairs_one_date_of_scores_and_undoes_nothing_later(s3, caplog):
    _, second = (publish(s3, label) for label in "ab")
    delta_table(s3, "scores").optimize.compact()
    delta_table(s3, "scores").delete("account_id = 'b 0 0'")
    publish(s3, "later", EVE)
    assert open_warehouse(s3).published(DAY).run_id == second
    assert f"Another program has rewritten {DAY}" in caplog.text
    clean(s3)
    assert (nights(s3), nights(s3, EVE)) == ({"b"}, {"later"})
    open_warehouse(s3).roll_back(DAY)
    assert nights(s3) == {"a"}


def test_a_date_taken_out_of_scores_is_reported_and_its_inputs_still_expire(s3, caplog):
    run_id, scores = publish_with_drift(s3, "a"), delta_table(s3, "scores")
    scores.update({"run_id": "'mine'"})
    assert open_warehouse(s3).dates() == []
    scores.delete()
    assert (clean(s3), stored_runs(s3, "inputs"), open_warehouse(s3).dates()) == ({}, {run_id}, [])
    assert f"no published run for {DAY}" in caplog.text
    assert clean(s3, inputs_days=1) == {"dates of inputs": 1, "rejected rows' values": 30}
    assert (stored_runs(s3, "inputs"), night_in(s3, "inputs")) == (set(), None)
    publish(s3, "b")
    assert (nights(s3), night_in(s3, "drift")) == ({"b"}, None)


def test_a_lease_that_cannot_be_settled_stops_neither_the_command_nor_the_next_lease(s3, caplog):
    (s3 / f"_dates/{DAY}/{publish(s3)}.json").write_bytes(b"damaged")
    for name, as_of in (("date-1", DAY), ("date-2", EVE)):
        (s3 / "_work/leases" / name).write_bytes(Holder(as_of=as_of, revoked=True).model_dump_json().encode())
    assert open_warehouse(s3).models.versions() == []
    assert "could not be tidied up yet (date-1)" in caplog.text
    assert [url.name for url in (s3 / "_work/leases").listing()] == ["date-1"]
