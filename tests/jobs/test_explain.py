import math
import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest

from credit_models.kinds import KINDS, model_class
from credit_models.preparation.model import Prepared
from credit_models.scorecard.model import Scorecard
from credit_models.scoring.policy import Policy, Scaling
from scorehouse.jobs.scoring.explain import explain_account
from tests.jobs.handmade import empty_portfolio, guarded_loans, publish, register

FIRST, SECOND, THIRD = "2026-01-31", "2026-02-28", "2026-03-31"
ID = "O'Brien"


def history():
    """Renting and being late each double the odds of default, which are 1 to 8 with neither."""
    cells = {("own", 0): (800, 100), ("rent", 0): (400, 100), ("own", 1): (800, 200), ("rent", 1): (400, 200)}
    rows = [(*cell, bad) for cell, counts in cells.items() for bad in (0, 1) for _ in range(counts[bad])]
    frame = pd.DataFrame(rows, columns=["home", "run_id", "bad"])
    return frame[["home", "run_id"]], frame["bad"]


def account(home, late, name=ID):
    return pd.DataFrame({"home": [home], "run_id": [float(late)]}, index=[name]).astype({"home": "string"})


@pytest.fixture
def portfolio(tmp_path):
    return empty_portfolio(tmp_path)


@pytest.fixture
def card(portfolio):
    return register(
        portfolio,
        Scorecard(l2=0, whole_points=False),
        *history(),
        reasons={"home": "Housing", "run_id": "Late payments"},
    )


def explained(portfolio, as_of):
    return explain_account(portfolio.warehouse, ID, date.fromisoformat(as_of))


def shown(portfolio, as_of):
    return portfolio.succeed("explain", ID, "--date", as_of)


def test_figures_match_those_worked_by_hand(portfolio, card):
    publish(portfolio, card, FIRST, account("RENT", 0))
    now = explained(portfolio, FIRST).now
    assert now.features[["value", "bin"]].to_numpy().tolist() == [["RENT", "rent"], ["0", "up to 0"]]
    # Of the 3,000 applicants, 1,100 rent and 1,600 were late.
    expected = [math.log(2) * (1 - 11 / 30), -math.log(2) * 16 / 30]
    assert list(now.features["contribution"]) == pytest.approx(expected, abs=0.005)
    assert now.base_points + now.features["points"].sum() == pytest.approx(
        600 + 20 * math.log2(4 / 50), abs=0.1
    )
    output = shown(portfolio, FIRST)
    assert "Score 527" in output and "1. Housing" in output and "Late payments" not in output
    assert "No earlier date" in output


def test_the_change_is_from_the_nearest_earlier_date_whatever_the_order_of_publishing(portfolio, card):
    for as_of, home, late in [(THIRD, "rent", 1), (FIRST, "own", 0), (SECOND, "rent", 0)]:
        publish(portfolio, card, as_of, account(home, late))
    change = explained(portfolio, THIRD).change
    assert str(change.before.as_of) == SECOND
    assert change.features[["value_before", "value_now"]].to_numpy().tolist() == [["0", "1"]]
    assert change.features.loc["run_id", "points"] == pytest.approx(-20, abs=0.2)
    assert "Score 527 -> 507 (-20)" in shown(portfolio, THIRD)


def test_a_move_is_split_between_a_new_model_and_new_inputs(portfolio, card):
    publish(portfolio, card, FIRST, account("own", 0))
    frame, bad = history()
    kinder = register(
        portfolio, Scorecard(l2=0, whole_points=False), frame, bad, policy=Policy(Scaling(base_score=650))
    )
    publish(portfolio, kinder, SECOND, account("rent", 0))
    assert "+50 came from the model and -20 from the inputs" in shown(portfolio, SECOND)
    assert "Scored by v1" in shown(portfolio, FIRST)


def test_models_with_no_feature_in_common(portfolio):
    frame, bad = history()
    for as_of, name in [(FIRST, "home"), (SECOND, "run_id")]:
        publish(
            portfolio,
            register(portfolio, Scorecard(l2=0, whole_points=False), frame[[name]], bad),
            as_of,
            account("own", 1),
        )
    output = shown(portfolio, SECOND)
    assert "not enough to split" in output and output.count("(not in the model)") == 2


def test_a_filled_value_shows_its_fill_and_that_bin(portfolio):
    version = register(portfolio, Prepared(Scorecard(l2=0, whole_points=False), impute="mode"), *history())
    scores = publish(portfolio, version, FIRST, account(None, 1))
    now = explained(portfolio, FIRST).now
    assert list(now.features.loc["home", ["value", "bin"]]) == ["(missing; filled with own)", "own"]
    assert round(now.base_points + now.features["points"].sum()) == scores.loc[ID, "score"]


def test_a_filled_value_is_worded_as_missing(portfolio):
    frame, bad = history()
    version = register(portfolio, Prepared(Scorecard(l2=0, whole_points=False), impute="mode"), frame, bad)
    publish(portfolio, version, FIRST, account("own", np.nan))
    assert explained(portfolio, FIRST).now.reasons == ["No information on run id"]


def test_reasons_that_the_release_misworded_are_put_right_and_still_shown(released):
    row = released.query(
        f"from scores join inputs using (account_id, as_of_date) where as_of_date = '{FIRST}' "
        "and months_since_delinquency = -9 and reason_1 = 'months_since_delinquency' order by account_id"
    ).iloc[0]
    right, published = released.succeed("explain", row["account_id"], "--date", FIRST).split("published as: ")
    assert "1. No figure on record for months since delinquency" in right
    assert published.startswith(row["reason_1"])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_ranks_its_features_as_its_published_reasons(portfolio, kind, caplog):
    reasons = {"income": "Affordability", "debt": "Affordability"}
    version = register(portfolio, model_class(kind)(), *guarded_loans(1500), reasons=reasons)
    thin = pd.DataFrame({"age": 80.0, "income": np.nan, "debt": 0.9, "home": "boat"}, index=[ID])
    for as_of, accounts in ((FIRST, thin), (SECOND, thin.assign(income=0.01, home="rent"))):
        published = list(publish(portfolio, version, as_of, accounts).filter(like="reason").loc[ID].dropna())
        now = explained(portfolio, as_of).now
        adverse = now.features.loc[now.features["contribution"] > 1e-9, "reason"]
        assert list(adverse.unique()) == published == now.reasons
        assert "Affordability" in published and "age" not in published
        assert ("points" in now.features) == (kind == "scorecard")
        if kind == "scorecard":
            assert round(now.base_points + now.features["points"].sum()) == now.published["score"]
    assert "thin: training had too few" in shown(portfolio, FIRST)
    assert "(missing)" in shown(portfolio, SECOND)
    assert not [each for each in caplog.records if each.levelname != "INFO"]


def test_a_rejected_account_shows_its_cause_and_row(portfolio, card):
    reject = {"account_id": ID, "source_file": "a.csv", "cause": "age is not a number", "raw": '{"age":"x"}'}
    publish(portfolio, card, FIRST, account("own", 0, "other"), rejects=[reject])
    publish(portfolio, card, SECOND, account("own", 0))
    assert all(each in shown(portfolio, FIRST) for each in ["was rejected", *reject.values()])
    assert "was rejected (age is not a number)" in shown(portfolio, SECOND)


def test_an_unknown_account_or_date(portfolio, card):
    publish(portfolio, card, FIRST, account("own", 0, "007"))
    publish(portfolio, card, SECOND, account("own", 0))
    for name, as_of, cause in [("7", FIRST, "no account '7'"), (ID, THIRD, "Nothing is published")]:
        result = portfolio.run("explain", name, "--date", as_of)
        assert result.status == 2 and cause in result.output
    assert "was not in the portfolio" in shown(portfolio, SECOND)


def test_expired_inputs_leave_the_score_and_reasons(portfolio, card):
    publish(portfolio, card, FIRST, account("rent", 0))
    publish(portfolio, card, SECOND, account("own", 0))
    shutil.rmtree(portfolio.warehouse.layout.partition("inputs", FIRST))
    assert all(each in shown(portfolio, FIRST) for each in ["Score 527", "1. Housing", "have expired"])
    assert all(each in shown(portfolio, SECOND) for each in ["527 -> 547", f"inputs of {FIRST} have expired"])


@pytest.mark.parametrize(("key_kind", "why"), [("unnamed", "unnamed first column"), ("position", "position")])
@pytest.mark.parametrize("on", [FIRST, SECOND])
def test_dates_are_not_compared_without_a_named_key(portfolio, card, key_kind, why, on):
    for as_of in (FIRST, SECOND):
        publish(portfolio, card, as_of, account("own", 0), key_kind=key_kind if as_of == on else "named")
    explanation = explained(portfolio, SECOND)
    assert explanation.change is None
    assert why in explanation.note and f"on {on}" in explanation.note


def test_dates_with_different_keys_are_not_compared(portfolio, card):
    publish(portfolio, card, FIRST, account("own", 0))
    publish(
        portfolio,
        register(portfolio, Scorecard(l2=0, whole_points=False), *history(), key="customer"),
        SECOND,
        account("own", 0),
    )
    assert "its key was id and this date's is customer" in explained(portfolio, SECOND).note


def test_a_date_that_was_published_keeps_its_frozen_wording(scored):
    row = scored.query("select * from scores order by pd desc limit 1").iloc[0]
    config = scored.folder / "scorehouse.yaml"
    config.write_text(config.read_text().replace(row["reason_1"], "Reworded"))
    now = explain_account(scored.warehouse, row["account_id"], date(2026, 1, 31)).now
    assert list(now.features["reason"].unique()[:4]) == list(row.filter(like="reason"))
    assert round(now.base_points + now.features["points"].sum()) == row["score"]
    assert f"1. {row['reason_1']}" in scored.succeed("explain", row["account_id"], "--date", FIRST)


def test_a_pair_has_a_row_and_the_points_add_up_to_the_score(portfolio):
    cells = {("own", 0): 50, ("rent", 0): 60, ("own", 1): 70, ("rent", 1): 400}
    rows = [(*cell, int(row < bads)) for cell, bads in cells.items() for row in range(800)]
    frame = pd.DataFrame(rows, columns=["home", "run_id", "bad"])
    version = register(portfolio, Scorecard(pairs=1), frame[["home", "run_id"]], frame["bad"])
    before, now = (
        publish(portfolio, version, as_of, account("rent", late))["score"].item()
        for as_of, late in ((FIRST, 0), (SECOND, 1))
    )
    explanation = explained(portfolio, SECOND)
    features = explanation.now.features
    assert sorted(features["value"].iloc[-1].split(" & ")) == ["1", "rent"]
    assert explanation.now.base_points + features["points"].sum() == now
    assert explanation.change.features["points"].sum() == now - before
    assert f"the points add up to {now}." in shown(portfolio, SECOND)
