"""From `init` to a version."""

import re
from datetime import date

import pandas as pd
import pytest

from scorehouse.jobs.config.loading import parse_config
from scorehouse.jobs.engines import dataset
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.ingest.names import DATE, HOLDOUT, KEY
from scorehouse.jobs.training.history import load_history
from tests.jobs.snapshots.cards import CONFIG, DAYS, MONTHS, Cards
from tests.portfolio import ENGINE, Portfolio
from tests.real_data import taiwan_snapshots

INIT = ("init", "history.csv", "--id", "account_id", "--date", "month_end", "--ever", "dpd >= 60")


def history_of(cards):
    with cards.warehouse.run("train") as run:
        history = load_history(ENGINE, cards.config, run)
        return history, history.rows.collect().to_pandas()


def test_the_holdout_shares_no_account_and_no_outcome_period(cards):
    history, rows = history_of(cards)
    held, trained = rows[rows[HOLDOUT]], rows[~rows[HOLDOUT]]
    assert set(held[KEY]).isdisjoint(trained[KEY])
    assert (sorted(set(trained[DATE])), set(held[DATE])) == (DAYS[3:6], {DAYS[7]})
    matured = pd.concat(MONTHS[:8])
    assert history.left_out["already bad"] == (matured["dpd"] >= 60).sum()
    assert history.left_out["outcome period has not run out"] == 2 * 1200
    assert len(rows) + sum(history.left_out.values()) == 10 * 1200
    assert "outcome period has not run out" in (cards.config.warehouse / "reports/model-v1.html").read_text()


def test_a_period_in_days_reaches_the_same_snapshots_in_training_and_at_night(cards):
    cards.configure(
        columns={"mean_use": {"of": "use", "over": "31 days", "take": "mean", "force": True}},
        features=["mean_use"],
    )
    cards.configure(columns={"times_late": {"of": "dpd > 0", "over": "1 month", "take": "count"}})
    cards.succeed("train", "--promote")
    rows = history_of(cards)[1]
    trained = rows[rows[DATE] == DAYS[3]].set_index(KEY)["mean_use"]
    assert cards.scored("--model-version", "v2", day=DAYS[3])["mean_use"][trained.index].equals(trained)


def test_training_and_a_night_give_an_account_the_same_figures(cards):
    rows = history_of(cards)[1]
    trained = rows[rows[DATE] == DAYS[5]].set_index(KEY)[["mean_use", "times_late"]]
    assert cards.scored(day=DAYS[5]).loc[trained.index, trained.columns].equals(trained)


@pytest.mark.parametrize(
    ("months", "longest", "holdout"), [(12, "6 months", "from 2025-10-31"), (6, "3 months", "too short")]
)
def test_init_proposes_windows_that_the_history_has_room_for(tmp_path, months, longest, holdout):
    pd.concat(MONTHS[:months]).to_csv(tmp_path / "history.csv", index=False)
    cards = Cards(tmp_path)
    assert holdout in cards.succeed(*INIT, "--within", "2 Months")
    windows = {(each.of, each.take, each.over) for each in cards.config.columns.values() if each.of}
    assert {
        ("dpd", "max", longest),
        ("dpd > 0", "count", longest),
        ("utilisation", "mean", longest),
    } <= windows
    assert "credit_limit" not in {of for of, _, _ in windows}
    assert holdout in history_of(cards)[0].holdout_rule


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (("--within", "12"), 2, "--within: give a period"),
        ((), 2, "Snapshots need --id, --date, --ever and --within"),
        (("--within", "1 year"), 3, "None has 12 months of snapshots after it"),
        (("--within", "1 month", "--ever", "dpdd > 0"), 2, "Did you mean 'dpd'?"),
        (("--within", "1 month", "--ever", "dpd > 900"), 3, "No account"),
    ],
)
def test_init_names_what_is_wrong_and_writes_nothing(tmp_path, options, status, message):
    pd.concat(MONTHS[:3]).to_csv(tmp_path / "history.csv", index=False)
    result = Cards(tmp_path).run(*INIT, *options)
    assert result.status == status and message in result.output
    assert [each.name for each in tmp_path.iterdir()] == ["history.csv"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("key: account_id", "", "snapshots need a `key` and a `history.date`"),
        (", within: 2 months", "", "both `ever` and `within`"),
        ("take: sum", "", "has `of`, `over` and `take`"),
        ("of: payment", "of: product", "product is no number"),
        ("2 months, take", "2, take", "give a period such as"),
    ],
)
def test_a_config_s_mistakes_are_named(tmp_path, old, new, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        parse_config(CONFIG.replace(old, new), tmp_path / "scorehouse.yaml")


def test_a_window_too_long_for_the_history_is_named(cards):
    cards.configure(columns={"times_late": {"of": "dpd > 0", "over": "1 year", "take": "count"}})
    assert "A date needs its longest `over` behind it" in cards.run("train").output


def test_retraining_compares_on_accounts_that_neither_was_fitted_on(cards):
    cards.configure(holdout={"share": 0.5})
    assert "held out from v1" in " ".join(cards.succeed("retrain").split())


def test_spark_gives_the_same_version_scores_and_outcomes(cards, tmp_path, spark, monkeypatch):
    monkeypatch.setattr(dataset, "_GROUP_VALUES", 20_000)
    other = Cards.started(tmp_path / "spark")
    other.configure(engine="spark")
    other.succeed("train")
    first, second = (each.warehouse.models.load("v1") for each in (cards, other))
    assert first.scorer.to_dict() == second.scorer.to_dict() and first.manifest.rows == second.manifest.rows
    pd.testing.assert_frame_equal(other.scored(day=DAYS[-3]), cards.scored(day=DAYS[-3]), check_exact=True)
    tests = [
        each.succeed("backtest", "--date", DAYS[-3]).partition("Back-test of")[2] for each in (cards, other)
    ]
    assert tests[0] == tests[1] != ""


def test_a_first_night_is_compared_with_a_whole_snapshot_and_not_with_the_training_rows(cards):
    cards.scored(day=DAYS[9])
    columns = "select * exclude (run_id, {}) from {} where column_name = 'dpd' {} order by all"
    trained = cards.query(columns.format("model_version, part", "model_distributions", "and part = 'train'"))
    assert trained.equals(
        cards.query(columns.format("as_of_date", "distributions", f"and as_of_date = '{DAYS[9]}'"))
    )


def test_a_figure_of_what_only_spark_computes_is_the_same_at_night(cards, spark):
    expected = cards.scores()
    cards.configure(
        columns={"late": {"of": "cbrt(dpd) > 0", "over": "4 months", "take": "count"}},
        portfolio={"keep": ["late"]},
    )
    assert "Only Spark computes" in cards.succeed("score", "--date", DAYS[-1], "--no-monitor")
    late = cards.query("from attributes order by account_id")["late"]
    assert late.tolist() == expected["times_late"].tolist()


@pytest.mark.parametrize("kind", ["xgboost", "tan", "lda_nb"])
def test_no_kind_blames_an_account_for_arrears_that_it_never_had(tmp_path, kind):
    history, portfolio = taiwan_snapshots().query("account <= 5000"), Portfolio(tmp_path)
    history.to_csv(tmp_path / "history.csv", index=False)
    target = ("--ever", "months_late >= 3", "--within", "2 months")
    portfolio.succeed("init", "history.csv", "--id", "account", "--date", "month", *target)
    portfolio.configure(models={"xgboost": {"trees": 150, "depth": 4}})
    portfolio.succeed("train", "--model", kind)
    portfolio.succeed("score", "--date", "2005-09-30", "--no-monitor")
    said = portfolio.query(
        "select account_id, unnest([reason_1, reason_2, reason_3, reason_4]) as reason from scores"
    )
    worst = history[history["month"] > date(2005, 6, 30)].groupby("account")["months_late"].max()
    is_clean = said["account_id"].astype(int).map(worst) <= 0
    claims = said["reason"].str.contains(r"(?i)(?:late|default).* too |reported", na=False)
    assert claims[~is_clean].any() and set(said["reason"][claims & is_clean]) == set()
