"""What must hold for each of the Bayesian kinds, fuzzy Bayes included."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

from credit_models.kinds import load_model, model_class
from tests.real_data import german, give_me_some_credit

KINDS = ["naive_bayes", "tan", "tamn", "fan", "lda_nb", "kda_nb", "fuzzy_bayes"]
INAPPLICABLE = {"check_sample_weight_equivalence_on_dense_data": "Weights are not counts."}
NOT_WITH_CALIBRATION = {"check_fit2d_1feature": "One of its classes has three rows, too few to calibrate on."}
pytestmark = [pytest.mark.parametrize("kind", KINDS), pytest.mark.filterwarnings("error::RuntimeWarning")]


def applicants(rows, classes=2):
    random = np.random.default_rng(0)
    labels = random.choice(classes, rows, p=[0.7, *[0.3 / (classes - 1)] * (classes - 1)])
    frame = pd.DataFrame(
        {
            "income": random.lognormal(-labels),
            "months": random.normal(40, 9, rows).round(),
            "late": random.poisson(0.3 + labels).astype(float),
            "home": random.choice(["own", "rent", None], rows),
            "town": random.integers(150, size=rows).astype(str),
            "only_goods": np.where(labels == 0, random.normal(size=rows), np.nan),
            "constant": 1.0,
            "no_text": pd.Series([None] * rows, dtype="string"),
        }
    )
    frame.loc[random.random(rows) < 0.9, "only_goods"] = np.nan
    frame.loc[random.random(rows) < 0.05 + 0.4 * (labels > 0), "months"] = -9
    return frame, labels


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks(kind):
    # Calibration is the same code in every kind, and fits six times.
    calibrate = kind == "lda_nb"
    inapplicable = INAPPLICABLE | (NOT_WITH_CALIBRATION if calibrate else {})
    results = check_estimator(model_class(kind)(calibrate=calibrate), expected_failed_checks=inapplicable)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_special_codes_carry_their_own_risk_and_strangers_none(kind):
    frame, labels = applicants(1000)
    model = model_class(kind)(special_codes={"months": [-9]}).fit(frame, labels)
    probes = frame.loc[[0, 0, 0]].assign(months=[-9, 40, 40], home="boat", constant=[1, 1, np.nan])
    default, contributions = model.predict_proba(probes)[:, 1], model.contributions(probes)
    assert default[0] > default[1] == pytest.approx(default[2])
    assert contributions.months.iloc[0] > 0 > contributions.months.iloc[1]
    assert np.abs(contributions.home).max() < 0.1
    assert (contributions[["constant", "no_text"]] == 0).all(axis=None)


def test_a_level_seen_in_a_few_goods_or_never_is_no_sign_of_risk(kind):
    random = np.random.default_rng(0)
    bad = np.arange(3000) % 20 == 19
    frame = pd.DataFrame({"debt": random.normal(bad), "home": random.choice(["own", "rent"], 3000)})
    frame.loc[:2, "home"] = "boat"
    probes = pd.DataFrame({"debt": 0.5, "home": ["boat", "never seen", "own", "rent"]})
    default = model_class(kind)().fit(frame, bad).predict_proba(probes)[:, 1]
    assert default[:2].max() < 1.1 * default[2:].max()


def test_three_states_save_and_load(kind):
    frame, labels = applicants(400, classes=3)
    model = model_class(kind)().fit(frame, labels)
    loaded = load_model(json.loads(json.dumps(model.to_dict(), allow_nan=False)))
    assert (loaded.predict_proba(frame) == model.predict_proba(frame)).all()
    assert loaded.contributions(frame).equals(model.contributions(frame))
    assert all(table.equals(loaded.describe()[title]) for title, table in model.describe().items())
    assert loaded.probabilities(model.encode(frame)[:0]).shape == (0, 3)


def test_a_full_batch_needs_little_memory(kind):
    frame, labels = applicants(600)
    model = model_class(kind)(calibrate=False).fit(frame, labels)
    values = model.encode(frame)[np.arange(65_536) % 600]
    tracemalloc.start()
    probabilities, _ = model.assess(values)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 64 * 2**20
    assert probabilities[65_400:] == pytest.approx(probabilities[:136])


def test_give_me_some_credit(kind):
    frame, bad = give_me_some_credit()
    frame, bad = frame[:60_000], bad[:60_000]
    test = frame.index % 10 < 5
    default = model_class(kind)().fit(frame[~test], bad[~test]).predict_proba(frame[test])[:, 1]
    outcome, riskiest = bad[test].to_numpy(), np.argsort(default)[-test.sum() // 10 :]
    assert roc_auc_score(outcome, default) > 0.83
    assert default.mean() == pytest.approx(outcome.mean(), rel=0.1)
    assert default[riskiest].mean() == pytest.approx(outcome[riskiest].mean(), rel=0.15)


def test_german_credit(kind):
    frame, bad = german()
    folds = StratifiedKFold(4, shuffle=True, random_state=0)
    model = model_class(kind)(calibrate=False)
    default = cross_val_predict(model, frame, bad, cv=folds, method="predict_proba")[:, 1]
    assert roc_auc_score(bad, default) > 0.74
    least_error, least_risk = (np.where(default > cut, 1 - bad, 5 * bad).mean() for cut in (1 / 2, 1 / 6))
    assert least_risk < min(least_error, 0.7)
