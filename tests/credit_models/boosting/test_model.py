import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from credit_models.boosting import training
from credit_models.boosting.model import BoostedTrees
from credit_models.boosting.resampled import ResampledBoostedTrees
from credit_models.errors import DataError
from credit_models.kinds import load_model

FIXED = {"trees": 40, "depth": 3, "learning_rate": 0.2}
CODES = {"late": [98]}


def applicants(rows, seed=0):
    """Risk rises with `late`, but its code 98 marks the safest applicants."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "late": np.where(random.random(rows) < 0.15, 98, random.uniform(0, 4, rows)),
            "income": random.normal(size=rows),
            "home": random.choice(["own", "rent", "other"], rows),
            "noise": random.normal(size=rows),
        }
    )
    risk = -2.5 + frame.late.replace(98, -2) - 0.6 * frame.income + 0.7 * (frame.home == "rent")
    return frame, (random.random(rows) < expit(risk)).astype(int)


def chosen(model):
    return model.describe()["Settings"].iloc[0]


@pytest.mark.parametrize(
    ("model", "inapplicable"),
    [
        (
            BoostedTrees(**FIXED),
            {"check_sample_weight_equivalence_on_dense_data": "Each tree samples rows, not units of weight."},
        ),
        (
            # The checks fit on a handful of rows per class, which SMOTE and calibration refuse.
            ResampledBoostedTrees(trees=10, resample=False, calibrate=False),
            {"check_sample_weight_equivalence_on_dense_data": "Weights are scaled to a mean of 1."},
        ),
    ],
)
def test_scikit_learn_checks(model, inapplicable):
    check_estimator(model, expected_failed_checks=inapplicable, on_skip=None)


@pytest.mark.parametrize("states", [2, 3])
def test_results_are_those_of_the_saved_booster(states):
    frame, bad = applicants(1500)
    labels = bad * (1 + (frame.noise > 0) * (states - 2))
    model = BoostedTrees(**FIXED, special_codes=CODES).fit(frame, labels)
    booster = xgboost.Booster(
        model_file=bytearray(json.dumps(model.to_dict()["state"]["booster.json"]), "ascii")
    )
    matrix = xgboost.DMatrix(model.columns_.matrix(model.encode(frame)))
    default = 1 - model.predict_proba(frame)[:, 0]
    assert default == pytest.approx(booster.predict(matrix), abs=1e-6)

    terms = booster.predict(matrix, pred_contribs=True)
    expected = terms[:, :4] + np.outer(terms[:, 4], [1, 0, 0, 0])
    contributions = model.contributions(frame).to_numpy()
    assert contributions == pytest.approx(expected - expected.mean(axis=0), abs=1e-4)
    assert contributions.sum(axis=1) == pytest.approx(logit(default) - logit(default).mean(), abs=1e-4)


@pytest.mark.parametrize("states", [2, 3])
def test_constraints_bind_ordinary_values_and_spare_special_codes(states):
    frame, bad = applicants(3000)
    labels = bad * (1 + (frame.late < 2) * (states - 2))

    def steps(model, name):
        sweep = [frame[:50].assign(**{name: value}) for value in np.linspace(-3, 120, 400)]
        return np.diff(1 - model.predict_proba(pd.concat(sweep))[:, 0].reshape(400, 50), axis=0)

    monotonic = {"late": "ascending", "income": "descending"}
    model = BoostedTrees(**FIXED, monotonic=monotonic, special_codes=CODES).fit(frame, labels)
    assert steps(model, "late").min() >= 0 >= steps(model, "income").max()
    coded = frame.late == 98
    assert 1 - model.predict_proba(frame[coded])[:, 0].mean() == pytest.approx(bad[coded].mean(), abs=0.01)
    assert steps(BoostedTrees(**FIXED, special_codes=CODES).fit(frame, labels), "late").min() < 0


def test_weights_restore_an_undersampled_class_whatever_their_scale():
    frame, bad = applicants(4000)
    kept = (bad == 1) | (frame.index % 4 == 0)
    weights = np.where(bad[kept], 1, 4)
    light, heavy = (BoostedTrees(**FIXED).fit(frame[kept], bad[kept], weights * scale) for scale in (1, 1024))
    assert light.predict_proba(frame)[:, 1].mean() == pytest.approx(bad.mean(), abs=0.02)
    assert (light.predict_proba(frame) == heavy.predict_proba(frame)).all()


def test_the_search_goes_deep_only_for_interactions_and_stops_early_on_noise():
    random = np.random.default_rng(0)
    values = random.integers(2, size=(1500, 4)).astype(float)
    parity = random.random(1500) < np.where(values[:, :3].sum(axis=1) % 2, 0.8, 0.1)
    assert chosen(BoostedTrees(learning_rate=0.1).fit(values, parity)).depth >= 3
    assert chosen(BoostedTrees().fit(random.normal(size=(600, 4)), random.random(600) < 0.3)).trees < 100


def test_given_settings_are_kept():
    frame, bad = applicants(500)
    assert chosen(BoostedTrees(trees=7).fit(frame, bad)).trees == 7
    model = BoostedTrees(depth=1).fit(frame, bad)
    assert (chosen(model).depth, chosen(model).scored_by) == (1, "kernels")
    importance = model.describe()["Importance"]
    assert importance.feature[0] == "late"
    assert importance.gain_share.sum() == pytest.approx(1)


def test_a_large_table_is_searched_on_a_sample_and_fitted_whole(monkeypatch):
    monkeypatch.setattr(training, "SEARCH_ROWS", 400)
    monkeypatch.setattr(training, "_ENOUGH_HELD_OUT", 40)
    frame, bad = applicants(4000)
    model = BoostedTrees(special_codes=CODES).fit(frame, bad)
    first_tree = model.chain_.forests[0].booster["learner"]["gradient_booster"]["model"]["trees"][0]
    assert first_tree["sum_hessian"][0] == pytest.approx(0.8 * len(bad) * bad.var(), rel=0.05)
    frame, bad = applicants(4000, seed=1)
    assert roc_auc_score(bad, model.predict_proba(frame)[:, 1]) > 0.82


def test_the_model_follows_its_seed_and_not_the_threads(monkeypatch):
    frame, bad = applicants(300)

    def state(threads, seed):
        monkeypatch.setattr(training, "cpu_count", lambda: threads)
        with xgboost.config_context(nthread=threads):
            return BoostedTrees(learning_rate=0.3, seed=seed).fit(frame, bad).to_dict()["state"]

    assert state(1, seed=0) == state(4, seed=0) != state(4, seed=1)


@pytest.mark.parametrize("kind", [BoostedTrees, ResampledBoostedTrees])
def test_extreme_columns_stay_within_the_kernels_and_plain_json(kind):
    frame, bad = applicants(3000)
    frame["branch"] = np.random.default_rng(0).integers(900, size=len(frame)).astype(str)
    frame["blank"] = pd.Series(None, index=frame.index, dtype="category")
    frame.loc[:300, "income"] = np.where(bad[:301], np.inf, -np.inf)
    frame.loc[301:400, "income"] = np.nan
    model = kind(trees=60, depth=6).fit(frame, bad)
    loaded = load_model(json.loads(json.dumps(model.to_dict(), allow_nan=False)))
    assert chosen(loaded).scored_by == "kernels"
    assert (loaded.predict(frame[:301]) == bad[:301]).mean() > 0.95


def test_a_model_too_deep_for_the_kernels_still_gives_reasons():
    frame, bad = applicants(1500)
    model = BoostedTrees(trees=10, depth=10, learning_rate=0.3).fit(frame, bad)
    log_odds = logit(model.predict_proba(frame)[:, 1])
    assert chosen(model).scored_by == "XGBoost"
    assert model.contributions(frame).sum(axis=1).to_numpy() == pytest.approx(
        log_odds - log_odds.mean(), abs=1e-4
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotonic": {"home": "ascending"}}, "'home', which is not a numeric feature"),
        ({"monotonic": {"late": "up"}}, "ascending or descending, not 'up'"),
        ({"trees": 0}, "trees must be a whole number"),
        ({"learning_rate": 0}, "learning_rate must be above 0"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        BoostedTrees(**options).fit(*applicants(100))


def test_too_few_defaults_are_refused():
    with pytest.raises(DataError, match="at least 5 training rows of each class, but class 1 has 4"):
        BoostedTrees().fit(applicants(100)[0], np.arange(100) < 4)
