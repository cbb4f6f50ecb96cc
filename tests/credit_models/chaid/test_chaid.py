import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import chi2_contingency
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from credit_models.chaid.model import Chaid
from credit_models.chaid.network import ChaidNetwork
from credit_models.errors import DataError
from credit_models.kinds import load_model
from tests.real_data import german, give_me_some_credit


def loans(rows, seed=0):
    """Debt matters only for tenants; a missing debt and the code -9 have risks of their own."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "home": random.choice(["own", "rent"], rows),
            "debt": random.choice([1, 2, 3, 4, -9, np.nan], rows),
            "trend": random.normal(size=rows),
        }
    )
    by_debt = frame.debt.map({1: -1, 2: -1, 3: 1, 4: 1, -9: 4}).fillna(-1)
    risk = np.where(frame.home == "own", -3, by_debt) + 0.5 * frame.trend
    return frame, (random.random(rows) < expit(risk)).astype(int)


@pytest.fixture(scope="module")
def worked():
    """A tree on counts that were chosen to give known leaves."""
    cells = [("own", debt, 190, 10) for debt in (1, 2, 3, 4, -9, np.nan)]
    cells += [("rent", debt, 70, 30) for debt in (1, 2, np.nan)]
    cells += [("rent", 4, 30, 70), ("rent", -9, 5, 95)]
    frame = pd.DataFrame([cell[:2] for cell in cells] * 2, columns=["home", "debt"]).assign(trend=30.0)
    weights = [cell[2] for cell in cells] + [cell[3] for cell in cells]
    bad = np.repeat([0, 1], len(cells))
    return Chaid(calibrate=False, special_codes={"debt": [-9]}).fit(frame, bad, counts=weights)


def test_rules_and_bonferroni_on_a_worked_case(worked):
    leaves, splits = worked.describe().values()
    assert list(zip(leaves.rule, leaves.rows, leaves.bad_rate, strict=True)) == [
        ("(home in {own} or missing or unseen)", 1200, 0.05),
        ("home in {rent} and (debt <= 2 or missing)", 300, 0.3),
        ("home in {rent} and debt > 2", 100, 0.7),
        ("home in {rent} and debt = special -9", 100, 0.95),
    ]
    # Three ranges and two floating levels form three groups in 1 + 2 * 5 + 9 ways.
    p_value = chi2_contingency([[210, 90], [30, 70], [5, 95]]).pvalue
    assert splits.log10_p[1] == pytest.approx(math.log10(20 * p_value))
    assert [feature.name for feature in worked.features_] == ["home", "debt"]


def test_every_value_follows_the_printed_rules(worked):
    debts = [-np.inf, 2, np.nan, 2.001, 3, 1e9, -9]
    assert worked.apply(pd.DataFrame({"home": "rent", "debt": debts})).tolist() == [2, 2, 2, 3, 3, 3, 4]
    assert worked.apply(pd.DataFrame({"home": ["boat", None], "debt": 4})).tolist() == [1, 1]


def test_no_rule_names_a_value_that_is_scored_as_neutral():
    frame, bad = loans(3000)
    frame.loc[:5, "home"], frame.loc[6:9, "home"] = "boat", None
    rules = Chaid(max_depth=1).fit(frame[["home"]], bad).describe()["Leaves"].rule
    assert sorted(rules) == ["home in {own}", "home in {rent}"]


@pytest.mark.parametrize("kind", [Chaid, ChaidNetwork])
def test_only_features_in_the_rule_contribute_and_they_add_up(kind):
    frame, bad = loans(3000)
    frame = frame.drop(columns="trend")
    model = kind(special_codes={"debt": [-9]}).fit(frame, bad)
    contributions, default = model.contributions(frame), model.predict_proba(frame)[:, 1]
    leaves = model.describe()["Leaves"].iloc[model.apply(frame) - 1]
    assert leaves["pd"].to_numpy() == pytest.approx(default)
    untested = ~leaves.rule.str.contains("debt").to_numpy()
    assert untested.any()
    assert (contributions.debt[untested] == 0).all()
    origin = logit(default) - contributions.sum(axis=1)
    assert origin.to_numpy() == pytest.approx(origin[0])
    assert expit(origin[0]) == pytest.approx(bad.mean(), abs=0.02)


@pytest.mark.parametrize("states", [2, 3])
def test_counts_equal_repeated_rows(states):
    frame, bad = loans(1500)
    labels = bad * np.where(frame.trend > 0, states - 1, 1)
    weights = np.random.default_rng(1).integers(0, 4, len(frame))
    repeated = np.random.default_rng(2).permutation(np.repeat(frame.index, weights))
    weighted = Chaid(calibrate=False).fit(frame, labels, counts=weights)
    assert len(weighted.tree_.leaves) > 4
    assert weighted.to_dict() == Chaid(calibrate=False).fit(frame.loc[repeated], labels[repeated]).to_dict()


def test_bonferroni_stops_a_split_on_many_levels_of_noise():
    random = np.random.default_rng(0)
    frame, bad = pd.DataFrame({"branch": random.integers(0, 40, 2000).astype(str)}), random.random(2000) < 0.3
    assert len(Chaid(calibrate=False, bonferroni=False).fit(frame, bad).tree_.leaves) > 1
    for model in (Chaid().fit(frame, bad), ChaidNetwork().fit(frame, bad)):
        assert model.describe()["Leaves"].rule.tolist() == ["everyone"]
        assert model.predict_proba(frame)[:, 1] == pytest.approx(bad.mean(), abs=0.01)


@pytest.mark.parametrize("model", [Chaid(max_depth=1), ChaidNetwork(max_depth=1, original_features=True)])
def test_hundreds_of_categories(model):
    random = np.random.default_rng(0)
    town = random.integers(0, 300, 24_000)
    frame, bad = pd.DataFrame({"town": town.astype(str)}), random.random(len(town)) < 0.1 + 0.6 * (town % 2)
    model.fit(frame[:21_000], bad[:21_000])
    assert roc_auc_score(bad[21_000:], model.predict_proba(frame[21_000:])[:, 1]) > 0.75


@pytest.mark.parametrize("states", [2, 3])
def test_the_network_on_leaves_alone_equals_the_tree(states):
    frame, bad = loans(3000)
    labels = bad * np.where(frame.trend > 0, states - 1, 1)
    tree, network = (kind(calibrate=False).fit(frame, labels) for kind in (Chaid, ChaidNetwork))
    assert network.predict_proba(frame) == pytest.approx(tree.predict_proba(frame), abs=2e-3)


@pytest.mark.parametrize("states", [2, 3])
def test_original_features_add_what_the_leaves_miss(states):
    (frame, bad), (later, later_bad) = loans(3000), loans(4000, seed=1)
    labels = bad * np.where(frame.debt > 2, states - 1, 1)
    options = {"max_depth": 1, "calibrate": False, "special_codes": {"debt": [-9]}}
    plain, model = (ChaidNetwork(original_features=on, **options).fit(frame, labels) for on in (False, True))
    later.loc[0], later.loc[1] = ["boat", np.inf, -np.inf], [None, np.nan, np.nan]
    default, contributions = 1 - model.predict_proba(later)[:, 0], model.contributions(later)
    assert (
        roc_auc_score(later_bad, default) > roc_auc_score(later_bad, -plain.predict_proba(later)[:, 0]) + 0.05
    )
    assert (
        contributions.trend[later.trend > 1].mean()
        > 0.3
        > -0.3
        > contributions.trend[later.trend < -1].mean()
    )
    assert np.std(logit(default) - contributions.sum(axis=1)) < 1e-9
    loaded = load_model(json.loads(json.dumps(model.to_dict(), allow_nan=False)))
    pd.testing.assert_frame_equal(loaded.contributions(later), contributions, check_exact=True)
    assert (loaded.predict_proba(later[:1]) == model.predict_proba(later)[:1]).all()


@pytest.mark.parametrize("kind", [Chaid, ChaidNetwork])
def test_too_few_rows_of_a_class(kind):
    with pytest.raises(DataError, match="class 1 has 3"):
        kind().fit(loans(300)[0], np.arange(300) < 3)


@pytest.mark.parametrize("option", [{"alpha_merge": 0}, {"intervals": 1}, {"hidden_units": 0}, {"l2": -1}])
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        ChaidNetwork(**option).fit(*loans(300))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [Chaid(), ChaidNetwork(), ChaidNetwork(original_features=True)], ids=repr)
def test_scikit_learn_checks(model):
    # The checks fit on a few dozen rows, too few for calibration or for the default node sizes.
    results = check_estimator(model.set_params(calibrate=False, min_parent=4, min_child=2), on_fail=None)
    # One check is for array libraries other than NumPy, and the other takes weights for counts.
    unmet = {each["check_name"] for each in results if each["status"] != "passed"}
    assert unmet <= {"check_array_api_input", "check_sample_weight_equivalence_on_dense_data"}


def test_german_credit_gives_the_published_tree():
    frame, bad = german()
    model = Chaid(calibrate=False).fit(frame, bad)
    leaves, splits = model.describe().values()
    assert splits.feature.tolist() == [
        "Checking account status",
        *["Credit history", "Property", "Other installment plans"],
        # The published tree lacks the first of these.
        *["Installment rate", "Personal status", "Credit history"],
    ]
    assert splits.among.str.extract(r"status in \{(\w+)\}")[0][1:].tolist() == ["A11", "A12", "A14"] * 2
    assert (splits.branches[0], len(leaves), (model.predict(frame) == bad).mean()) == (4, 10, 0.753)
    assert splits.chi_squared[0] == pytest.approx(123.7209, abs=1e-4)


@pytest.mark.parametrize("kind", [Chaid, ChaidNetwork])
def test_give_me_some_credit_is_ranked_and_calibrated(kind):
    frame, bad = give_me_some_credit()
    test = frame.index % 10 < 3
    default = kind().fit(frame[~test], bad[~test]).predict_proba(frame[test])[:, 1]
    riskiest = default >= np.quantile(default, 0.9)
    assert roc_auc_score(bad[test], default) > 0.8
    assert default.mean() == pytest.approx(bad[test].mean(), rel=0.1)
    assert default[riskiest].mean() == pytest.approx(bad[test][riskiest].mean(), rel=0.15)
