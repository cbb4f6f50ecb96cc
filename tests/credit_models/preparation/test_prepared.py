import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.utils.estimator_checks import check_estimator

from credit_models.binning.prebins import fine_counts
from credit_models.binning.rules import BinningRule
from credit_models.chaid.model import Chaid
from credit_models.errors import DataError
from credit_models.features import Feature
from credit_models.kinds import load_model
from credit_models.preparation.forest import Forest
from credit_models.preparation.model import Prepared
from credit_models.scorecard.model import Scorecard
from credit_models.training_set import TrainingSet
from tests.real_data import give_me_some_credit

SMALL = pd.DataFrame(
    {
        "age": [20, 20, 20, 30, 40, 50, 500, np.nan, -9, -9],
        "late": [0, 0, 0, 0, 0, 0, 0, 0, 0, 7],
        "home": ["rent", "rent", "rent", "own", None, "own", "rent", "rent", "own", "rent"],
    }
)
SMALL_BAD = np.array([0, 0, 1, 0, 1, 0, 1, 0, 1, 1])


def small(weights=None, **options):
    tree = Chaid(calibrate=False, special_codes={"age": [-9]})
    return Prepared(tree, **options).fit(SMALL, SMALL_BAD, weights)


def applicants(rows=2000):
    """Income drives default. Grade tells the income, and the sector tells the home."""
    random = np.random.default_rng(0)
    grade, sector = random.integers(0, 4, rows), random.choice(["farm", "shop", "mill"], rows)
    home = pd.Series(sector).map({"farm": "own", "shop": "rent", "mill": "other"})
    frame = pd.DataFrame({"grade": 1.0 * grade, "sector": sector, "income": 1000.0 * grade, "home": home})
    bad = random.random(rows) < expit(-grade + 1.5 * (home == "rent"))
    holed = frame.copy()
    holed.loc[random.random(rows) < 0.2, "income"] = np.nan
    holed.loc[random.random(rows) < 0.2, "home"] = None
    return holed, bad.to_numpy(), frame


@pytest.mark.parametrize(
    ("options", "dropped"),
    [
        ({}, []),
        ({"keep_ranges": {"age": [30, 50]}}, [0, 1, 2, 6]),
        ({"drop_missing": ["age", "home"]}, [4, 7]),
        ({"drop_duplicates": True}, [1]),
        # The quartiles of age are 20 and 50. Those of `late` are equal, so it has no fences.
        ({"outlier_iqr": 3}, [6]),
        ({"outlier_iqr": 3, "keep_ranges": {"age": [21, None]}}, [0, 1, 2]),
    ],
)
def test_rules_drop_rows_from_training_only(options, dropped):
    model = small(**options)
    assert np.flatnonzero(~model.passes_cleaning(SMALL, SMALL_BAD)).tolist() == dropped
    assert model.model_.tree_.counts[0].tolist() == np.bincount(np.delete(SMALL_BAD, dropped)).tolist()
    assert np.isfinite(model.predict_proba(SMALL)).sum() == SMALL_BAD.size * 2


def test_the_rule_that_empties_a_class_is_named():
    with pytest.raises(DataError, match=r"no training rows of class 0.*late is outside \[1, inf\]"):
        small(keep_ranges={"age": [None, 100], "late": [1, None]})


def test_fences_come_from_the_training_rows():
    assert small(outlier_iqr=3).passes_cleaning(SMALL[:2].assign(age=[140, 141])).tolist() == [True, False]


@pytest.mark.parametrize(
    ("impute", "weights", "age", "home"),
    [("median", None, 30, 1), ("mode", None, 20, 1), ("median", [1, 1, 1, 1, 1, 9, 1, 1, 1, 1], 50, 0)],
)
def test_constant_fills_leave_special_codes_alone(impute, weights, age, home):
    model = small(weights, impute=impute)
    rows = pd.DataFrame({"age": [np.nan, -9], "late": [np.nan, 3], "home": [None, "boat"]})
    assert model.model_inputs(model.encode(rows)).tolist() == [[age, 0, home], [-9, 3, -1]]


def test_describe_says_what_was_dropped_and_filled():
    tables = small(impute="median", impute_columns=["home"], keep_ranges={"age": [None, 100]}).describe()
    assert "Leaves" in tables
    assert tables["Dropped from training"].to_numpy().tolist() == [
        ["age is outside [-inf, 100]", 1, 1, 0.1],
        ["any rule", 1, 1, 0.1],
    ]
    assert tables["Filled"].to_numpy().tolist() == [["home", "mode", "rent", 1]]


def test_saved_forest_predicts_as_scikit_learn_does():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(600, 4)).round(1)
    inputs[:, 0] = 1
    inputs[random.random(600) < 0.3, 1] = np.nan
    target = np.column_stack([np.isnan(inputs[:, 1]) + inputs[:, 2], inputs[:, 3]])
    fitted = RandomForestRegressor(10, max_depth=5, random_state=0).fit(inputs, target)
    forest = Forest.from_dict(json.loads(json.dumps(Forest.of(fitted, "abcd").to_dict(), allow_nan=False)))
    inputs[::2, 2] += 0.05
    inputs[::7, 3] = np.nan
    assert forest.predictors == ["b", "c", "d"]
    predicted = forest.predict(dict(zip("abcd", inputs.T, strict=True)), np.arange(600))
    assert predicted == pytest.approx(fitted.predict(inputs), abs=1e-12)


def test_forests_recover_numbers_and_categories_without_the_target():
    holed, bad, whole = applicants()
    flat = Chaid(calibrate=False, min_parent=10**6)
    model = Prepared(flat, impute="random_forest").fit(holed, bad)
    filled, truth = model.model_inputs(model.encode(holed)), model.encode(whole)
    assert np.abs(filled[:, 2] - truth[:, 2]).max() < 250
    assert (filled[:, 3] == truth[:, 3]).all()
    other = Prepared(flat, impute="random_forest").fit(holed, np.roll(bad, 1))
    assert (other.model_inputs(other.encode(holed)) == filled).all()


def test_scoring_reads_the_predictors_and_survives_saving():
    holed, bad, _ = applicants()
    card = Scorecard(force=["income"], min_iv=100)
    model = Prepared(card, impute="random_forest", outlier_iqr=3).fit(holed, bad)
    assert not hasattr(card, "features_")
    assert [feature.name for feature in model.model_.features_] == ["income"]
    assert "grade" in [feature.name for feature in model.features_]
    holed.loc[0], holed.loc[1] = [np.inf, "ship", np.nan, "boat"], [np.nan, None, np.nan, None]
    contributions = model.contributions(holed)
    assert (contributions.drop(columns="income") == 0).all(axis=None)
    assert contributions.income[holed.income.isna() & (holed.grade == 0)].min() > 0
    loaded = load_model(json.loads(json.dumps(model.to_dict(), allow_nan=False)))
    assert (loaded.predict_proba(holed) == model.predict_proba(holed)).all()
    assert (loaded.predict_proba(holed[:1]) == model.predict_proba(holed)[:1]).all()
    assert (loaded.passes_cleaning(holed) == model.passes_cleaning(holed)).all()
    assert loaded.describe()["Filled"].equals(model.describe()["Filled"])
    assert json.dumps(loaded.to_dict()) == json.dumps(model.to_dict())


@pytest.mark.parametrize(
    ("options", "rows"), [({}, 2000), ({"impute": "median"}, 1000), ({"drop_missing": ["income"]}, 1000)]
)
def test_counts_of_unprepared_rows_are_not_used(options, rows):
    _, bad, whole = applicants()
    data = TrainingSet(
        (Feature("income"),), whole[["income"]].to_numpy(), bad * 1, np.ones(2000), np.arange(2000)
    )
    sample = replace(data.take(np.arange(1000)), counts={"income": fine_counts(data, 0, BinningRule())})
    assert Prepared(Scorecard(), **options).fit_encoded(sample).model_.counts_[0].totals.sum() == rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"impute": "mean"}, "'mean' is not one of"),
        ({"impute_columns": ["age"]}, "set impute"),
        ({"impute": "mode", "impute_columns": ["agee"]}, "impute_columns.*agee"),
        ({"drop_missing": "age"}, "must be a list"),
        ({"keep_ranges": {"agee": [0, 1]}}, "keep_ranges.*agee"),
        ({"keep_ranges": {"home": [0, 1]}}, "'home' is categorical"),
        ({"keep_ranges": {"age": [9, 1]}}, r"must be \[low, high\]"),
        ({"keep_ranges": {"age": [9, np.inf]}}, "null for an open end"),
        ({"outlier_iqr": 0}, "above 0"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        small(**options)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks():
    model = Prepared(Chaid(calibrate=False, min_parent=4, min_child=2), impute="median")
    unmet = {
        each["check_name"] for each in check_estimator(model, on_fail=None) if each["status"] != "passed"
    }
    # One check is for array libraries other than NumPy, and the other takes weights for counts.
    assert unmet <= {"check_array_api_input", "check_sample_weight_equivalence_on_dense_data"}


def test_the_give_me_some_credit_recipe():
    frame, bad = give_me_some_credit()
    late = [name for name in frame if "Late" in name or "PastDue" in name]
    ranges = {"age": [1, 100], "RevolvingUtilizationOfUnsecuredLines": [None, 1], "DebtRatio": [None, 1]}
    model = Prepared(
        Scorecard(min_iv=0.2),
        impute="random_forest",
        impute_columns=["MonthlyIncome"],
        forest_trees=10,
        forest_depth=3,
        keep_ranges=ranges | {name: [None, 95] for name in late},
        drop_missing=["NumberOfDependents"],
        drop_duplicates=True,
    ).fit(frame, bad)
    by_hand = frame.assign(bad=bad).dropna(subset="NumberOfDependents").drop_duplicates()
    by_hand = by_hand.query("0 < age <= 100 and RevolvingUtilizationOfUnsecuredLines <= 1 and DebtRatio <= 1")
    by_hand = by_hand[~by_hand[late].isin([96, 98]).any(axis=1)]
    assert frame.index[model.passes_cleaning(frame, bad)].equals(by_hand.index)
    assert {feature.name for feature in model.features_} - {"age"} == {*late, frame.columns[0]}
