import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax

from credit_models.calibration import CalibratedModel, CalibrationCurve, step_log_odds
from credit_models.errors import DataError
from credit_models.features import Feature
from credit_models.training_set import TrainingSet


class Overconfident(CalibratedModel):
    """Cubes the first column for any default and triples the second for severity. It ignores the third."""

    def __init__(self, *, calibrate=True):
        self.calibrate = calibrate

    def _fit_raw(self, data):
        self.features_ = data.features[:2]

    def _raw_log_probabilities(self, values):
        default, high = values[:, 0] ** 3 + values[:, 0], 3 * values[:, 1]
        if len(self.classes_) == 2:
            return np.column_stack([0 * default, default])
        return np.column_stack([-default, -np.logaddexp(0, high), -np.logaddexp(0, -high)])

    def _raw_contributions(self, values):
        return np.column_stack([values[:, 0] ** 3 + values[:, 0] + 7, np.full(len(values), 5.0)])

    def _raw_state(self):
        return {}

    def _restore_raw(self, state):
        pass

    def describe(self):
        return {}


class Memoriser(Overconfident):
    """Certain and right about the rows that it was fitted on, and guessing about any other."""

    def _fit_raw(self, data):
        self.features_ = data.features[:2]
        self.seen_ = pd.Series(20.0 * data.bad - 10, index=data.values[:, 0])

    def _raw_log_probabilities(self, values):
        default = self.seen_.reindex(values[:, 0]).to_numpy()
        return np.column_stack(
            [np.zeros(len(values)), np.where(np.isnan(default), 10 * values[:, 1], default)]
        )


def applicants(rows, states=2):
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, 3))
    default, high = expit(values[:, 0] - 2), expit(values[:, 1] + 0.5)
    labels = (random.random(rows) < default) * (1 + (states == 3) * (random.random(rows) < high))
    return values, labels, default, high


@pytest.mark.parametrize(("rows", "error"), [(2000, 0.02), (40_000, 0.008)])
def test_recovers_the_true_pd_from_a_bent_score(rows, error):
    values, labels, truth, _ = applicants(rows)
    default = Overconfident().fit(values, labels).predict_proba(values)[:, 1]
    assert np.abs(default - truth).mean() < error
    riskiest = truth > np.quantile(truth, 0.9)
    assert default[riskiest].mean() == pytest.approx(truth[riskiest].mean(), rel=0.1)


def test_the_low_high_split_is_calibrated_too():
    values, labels, default, high = applicants(20_000, states=3)
    probabilities = Overconfident().fit(values, labels).predict_proba(values)
    assert np.abs(1 - probabilities[:, 0] - default).mean() < 0.012
    assert np.abs(probabilities[:, 2] / probabilities[:, 1:].sum(axis=1) - high).mean() < 0.03


@pytest.mark.parametrize("rows", [1500, 10_000])
def test_calibrates_on_rows_that_the_fit_never_saw(rows):
    values, labels, *_ = applicants(rows)
    default = Memoriser().fit(values, labels).predict_proba(values + 0.001)[:, 1]
    assert np.abs(default - labels.mean()).mean() < 0.03


@pytest.mark.parametrize("shape", ["separated", "reversed", "constant", "two values"])
def test_the_curve_rises_strictly_whatever_the_scores(shape):
    outcome = np.arange(200) >= 150
    ramp = np.linspace(-3, 3, 200)
    scores = {"separated": ramp, "reversed": -ramp, "constant": 0 * ramp, "two values": np.sign(ramp)}[shape]
    curve = CalibrationCurve.fit(scores, outcome, np.ones(200))
    assert (np.diff(curve(np.linspace(-50, 50, 5001))) > 0).all()
    assert expit(curve(scores)).mean() == pytest.approx(0.25, abs=0.005)


def test_the_curve_has_no_corners():
    values, labels, *_ = applicants(5000)
    curve = CalibrationCurve.fit(values[:, 0] ** 3, labels > 0, np.ones(5000))
    knots = curve.centre + curve.scale * np.array(curve.knots)
    assert curve(knots + 1e-6) - curve(knots) == pytest.approx(curve(knots) - curve(knots - 1e-6), rel=0.01)


def test_whole_weights_give_the_curve_of_repeated_rows():
    values, labels, *_ = applicants(500)
    scores, repeats = values[:, 0], np.arange(500) % 3 + 1
    weighted = CalibrationCurve.fit(scores, labels > 0, repeats.astype(float))
    repeated = CalibrationCurve.fit(
        scores.repeat(repeats), labels.repeat(repeats) > 0, np.ones(repeats.sum())
    )
    assert weighted(scores) == pytest.approx(repeated(scores), abs=1e-3)


@pytest.mark.parametrize("calibrate", [True, False])
def test_pd_is_never_0_or_1(calibrate):
    values, labels, *_ = applicants(1000)
    model = Overconfident(calibrate=calibrate).fit(values, labels)
    probabilities = model.predict_proba(np.array([[-np.inf, 0, 0], [np.inf, 0, 0]]))
    assert ((probabilities > 0) & (probabilities < 1)).all()


def test_steps_by_hand():
    assert np.exp(step_log_odds(np.log([[0.5, 0.1, 0.4]]) + 3)) == pytest.approx(np.array([[1, 4]]))
    assert np.isfinite(step_log_odds(np.array([[0, -np.inf, -np.inf]]))).all()


def test_uncalibrated_probabilities_are_the_raw_ones():
    values, labels, *_ = applicants(300, states=3)
    model = Overconfident(calibrate=False).fit(values, labels)
    assert model.predict_proba(values) == pytest.approx(softmax(model._raw_log_probabilities(values), axis=1))


def test_contributions_are_calibrated_log_odds_against_the_average_applicant():
    values, labels, *_ = applicants(3000)
    model = Overconfident().fit(values, labels)
    contributions = model.contributions(values)
    assert contributions.x1.to_numpy() == pytest.approx(0)
    assert np.ptp(logit(model.predict_proba(values)[:, 1]) - contributions.x0) < 1e-9
    raw = values[:, 0] ** 3 + values[:, 0]
    assert ((contributions.x0 > 0) == (raw > raw.mean())).all()


def test_save_and_load_is_exact():
    values, labels, *_ = applicants(1000, states=3)
    model = Overconfident().fit(values, labels)
    loaded = Overconfident.from_dict(json.loads(json.dumps(model.to_dict())))
    for ours, theirs in zip(model.assess(values[:, :2]), loaded.assess(values[:, :2]), strict=True):
        assert (ours == theirs).all()


def test_too_few_rows_of_a_class():
    values, *_ = applicants(100)
    with pytest.raises(DataError, match="at least 5 training rows of each class, but class 1 has 4"):
        Overconfident().fit(values, np.arange(100) < 4)


def test_all_defaults_in_one_account():
    values, labels, *_ = applicants(300)
    features = tuple(map(Feature, "abc"))
    data = TrainingSet(features, values, labels, np.ones(300), np.arange(300, dtype=np.uint64))
    with pytest.raises(DataError, match="accounts for calibration"):
        Overconfident().fit_encoded(replace(data, keys=np.where(labels, 999, data.keys)))
