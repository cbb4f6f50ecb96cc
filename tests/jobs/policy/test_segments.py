"""Segments, and the tables that hold them, held to pandas."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from scorehouse.jobs.config.operations import Retention
from scorehouse.jobs.warehouse.local.retention import apply_retention
from tests.jobs.policy.night import DAY, SCORE, drop, in_scope, joined


def test_figures_by_segment_and_protected_group(night):
    def by_branch(rows):
        return rows.groupby(rows.branch.str.title().fillna("(missing)"))

    def weighted(rows, column):
        return np.average(rows[column], weights=rows.loan_amount)

    rows = joined(night)
    kept = night.query("from attributes order by account_id")
    assert (
        kept.branch.tolist() == rows.branch.tolist()
        and kept.loan_amount.tolist() == rows.loan_amount.tolist()
    )
    np.testing.assert_allclose(
        night.query(
            "select accounts, approval_rate, exposure_weighted_pd, expected_loss from segment_summary order by label"
        ),
        [
            [len(own), own.decision.eq("approve").mean(), weighted(own, "pd"), own.pd @ own.loan_amount / 2]
            for _, own in by_branch(rows)
        ],
    )
    np.testing.assert_allclose(
        night.query(
            "select mean_pd, auc, exposure_weighted_bad_rate from backtest_segments "
            "where column_name = 'branch' order by label"
        ),
        [
            [own.pd.mean(), roc_auc_score(own.defaulted, -own.score), weighted(own, "defaulted")]
            for _, own in by_branch(in_scope(night))
        ],
    )
    rates = rows.decision.eq("approve").groupby(rows.sex).mean()
    assert night.query("from group_approvals").approval_ratio.tolist() == pytest.approx(rates / rates.max())
    pages = "".join(path.read_text() for path in night.config.warehouse.glob("reports/[mb][oa][nc]*.html"))
    assert pages.count("<h2>By branch") == 2 and "<h2>In shadow" in pages and "<h2>Out of scope" in pages


def test_the_new_tables_are_replaced_rolled_back_and_retained_with_the_others(own):
    before = own.published()
    own.configure(shadow=[], segments=[], portfolio={"keep": []})
    own.write_drop(DAY, drop().drop(columns="sex"))
    own.succeed(*SCORE)
    for table in ("shadow_scores", "shadow_summary", "attributes", "segment_summary", "group_approvals"):
        assert own.query(f"from {table}").empty
    own.succeed("rollback", "--date", DAY)
    assert own.published() == before
    apply_retention(own.warehouse.layout, Retention(inputs_days=1), datetime.now(UTC) + timedelta(2))
    assert own.query("from attributes").empty and len(own.query("from shadow_scores"))
