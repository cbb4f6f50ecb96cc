"""Drift's tables and page from counts given by hand, without Spark."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from scorehouse.jobs.monitoring.drift import drift_tables
from scorehouse.jobs.monitoring.migration import summarise_moves
from scorehouse.jobs.warehouse.names import file_name
from scorehouse.jobs.warehouse.opening import open_warehouse
from scorehouse.jobs.workflows.monitoring import refresh_monitoring
from tests.pages import Page, Reported, config_for

NAME, GRADES = "<script>$x^$", {"=1+1": 0.03, "<b>O'Brien": 1}
# Half of the history defaults: 90% of one category and 10% of the other.
FRAME = pd.DataFrame({NAME: np.repeat(["<img src=x>", "safe"], 400)})
LABELS = np.repeat([1, 0, 1, 0], [360, 40, 40, 360])


@pytest.fixture
def model(tmp_path):
    # Whole points would round the shift to the population, and with it the shares worked by hand.
    exact = {"scorecard": {"whole_points": False}}
    return Reported(tmp_path, FRAME, LABELS, grades=GRADES, population_bad_rate=0.1, models=exact)


def measured(model, safe, risky):
    """The tables for a drop with so many accounts of each category."""
    scorer = model.version.scorer
    values = scorer.model.encode(pd.DataFrame({NAME: ["safe", "<img src=x>"]}))
    outcomes, accounts = scorer.outcomes(values), np.array([safe, risky])
    by_score = pd.DataFrame(
        {
            "score": outcomes.score,
            "grade": list(GRADES),
            "decision": ["approve", "refuse"],
            "accounts": accounts,
        }
    ).assign(pd=outcomes.pd * accounts, loss=np.nan, in_default=False)
    bins = scorer.baseline[0].bins
    by_feature = {NAME: np.bincount(bins.assign(values[:, 0]), accounts, len(bins))}
    return drift_tables(model.version, by_score, by_feature, model.config.monitoring)


def publish(model, as_of, tables):
    folder, run_id = model.warehouse.layout.partition("scores", as_of), f"run{as_of:%m%d}"
    folder.mkdir(parents=True)
    (folder / file_name(run_id)).touch()
    for name, rows in tables.items():
        assert model.warehouse.attach(as_of, run_id, name, rows)


def test_a_drop_like_the_population_has_not_drifted_from_an_oversampled_history(model):
    # At a bad rate of 10%, the risky category holds 0.1 * 0.9 + 0.9 * 0.1 of the accounts.
    assert measured(model, 820, 180)["drift"]["psi"].tolist() == pytest.approx([0, 0], abs=1e-9)


def test_crowding_into_one_grade_alerts_and_users_text_stays_text(model):
    publish(model, date(2026, 1, 1), measured(model, 820, 180))
    publish(model, date(2026, 1, 2), measured(model, 990, 10))
    page = Page(refresh_monitoring(model.warehouse, model.config))
    assert "alert Accounts have crowded into fewer grades: Herfindahl index 0.980, against 0.705" in page.text
    assert f"{NAME} has drifted" in page.text
    assert {NAME, *GRADES, "<img src=x>"} <= {row[0] for row in page.rows}
    assert not page.tags & {"script", "img"}
    assert "Migration has not been measured for 2026-01-02" in page.text


def test_the_reason_for_accepting_the_latest_drop_is_shown(model):
    for day, reason in ((1, "a <b>new</b> branch"), (2, None)):
        delivery = {"deliveries": pd.DataFrame({"accepted": [reason]})}
        publish(model, date(2026, 1, day), measured(model, 820, 180) | delivery)
        text = Page(refresh_monitoring(model.warehouse, model.config)).text
        assert (
            ("--accept" in text)
            == (f"2026-01-0{day} was published with --accept: {reason}" in text)
            == (day == 1)
        )


def test_dates_that_share_no_account_have_no_migration_matrix(model):
    best, worst = GRADES
    moves = pd.DataFrame({"from_grade": [best, None], "to_grade": [None, worst], "accounts": [9, 7]})
    link = {"from_date": date(2026, 1, 1), "from_run_id": "run0101", "stale": False}
    summary = pd.DataFrame([link | summarise_moves(moves, model.warehouse, "v1", "v1")])
    publish(model, date(2026, 1, 1), tables := measured(model, 820, 180))
    publish(
        model, date(2026, 1, 2), tables | {"migration": moves.assign(**link), "migration_summary": summary}
    )
    text = Page(refresh_monitoring(model.warehouse, model.config)).text
    assert "No account is on both dates" in text and "From \\ to" not in text and "Upgraded" not in text


def test_the_training_rows_distribution_is_stored(model):
    assert set(model.query("from model_distributions")["column_name"]) == {NAME}


def test_an_empty_warehouse_has_a_page(tmp_path):
    config = config_for(tmp_path, FRAME, LABELS)
    with (warehouse := open_warehouse(config.warehouse)).run("monitor"):
        assert "Nothing is published" in Page(refresh_monitoring(warehouse, config)).text


@pytest.mark.parametrize(("boundary", "upgraded"), [(0.03, 5), (0.2, None)])
def test_moves_count_as_up_or_down_only_on_the_same_grades(model, tmp_path, boundary, upgraded):
    Reported(tmp_path, FRAME, LABELS, grades={**GRADES, "=1+1": boundary})
    best, worst = GRADES
    moves = pd.DataFrame(
        {"from_grade": [worst, best, None], "to_grade": [best, best, worst], "accounts": [5, 7, 2]}
    )
    summary = summarise_moves(moves, model.warehouse, "v1", "v2")
    assert (summary["matched"], summary["opened"], summary.get("upgraded")) == (12, 2, upgraded)
    assert "v2" in summary["note"]
