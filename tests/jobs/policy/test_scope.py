"""Accounts out of scope, held to pandas."""

import pytest

from scorehouse.jobs.scoring.history_scope import scope_sides
from tests.jobs.policy.night import DAY, SCORE, drop, joined


def test_a_broken_scope_column_blocks_and_another_letter_case_does_not(own):
    frame, command = drop(), ("score", "--date", "2026-02-01", "--no-monitor")
    own.write_drop("2026-02-01", frame.assign(status=frame.status.where(frame.index % 2 == 0)))
    result = own.run(*command)
    assert result.status == 3 and "accounts are in scope" in result.output
    own.write_drop("2026-02-01", frame.assign(status=frame.status.str.upper()))
    own.succeed(*command)
    assert (
        own.query("from scores").groupby("as_of_date").size().tolist() == [(frame.status == "open").sum()] * 2
    )


def test_a_filter_on_a_date_that_is_made_from_text_is_no_scope(night):
    manifest = night.warehouse.models.load("v1").manifest
    made = {"month": {"type": "text"}, "opened": {"type": "date", "expression": "month"}}
    settings = manifest.settings | {
        "columns": manifest.settings["columns"] | made,
        "history": {"filter": "opened < '2020-01-01' and late_payments < 3"},
    }
    sides = scope_sides(night.config, manifest.model_copy(update={"settings": settings}), manifest)
    assert [list(side.schema.types) for side in sides] == [["late_payments"]]


def test_accounts_out_of_scope_are_rejected_outside_the_gates_limit(night, own):
    rejects, frame = night.query("from rejects"), drop()
    assert set(rejects.cause) == {"out of scope"}
    assert set(rejects.account_id) == set(frame.account_id[frame.status == "closed"])
    # Eleven bad rows are under 1% of the file, but not of the accounts in scope.
    frame.loc[frame.index[frame.status == "open"][:11], "enquiries"] = "n/k"
    own.write_drop(DAY, frame)
    assert "At most 1% of rows are rejected" in own.run(*SCORE).output
    own.write_drop(DAY, frame.assign(status=None))
    assert "is out of scope. Check `portfolio.filter`" in own.run(*SCORE).output


def test_accounts_that_fail_the_history_filter_are_flagged_and_tested_apart(night):
    rows = joined(night)
    outside = ~(rows.late_payments < 3)
    assert outside.any() and rows["flags"].str.contains("out_of_scope", na=False).equals(outside)
    assert joined(night, "shadow_scores")["flags"].str.contains("out_of_scope", na=False).equals(outside)
    for table, chosen in (
        ("backtests", ~outside),
        ("backtest_segments where column_name = '(scope)'", outside),
    ):
        found = night.query(f"select accounts, mean_pd, bad_rate from {table}").iloc[0].tolist()
        assert found == pytest.approx([chosen.sum(), rows.pd[chosen].mean(), rows.defaulted[chosen].mean()])
