"""Errors against the spread, and false alerts against the mark, over seeded repetitions."""

import numpy as np
import pytest
from scipy.special import expit

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.comparison.paired import auc_gain
from credit_models.features import Feature
from credit_models.metrics import auc_with_error
from credit_models.stability import stability_index, stability_noise
from credit_models.validation.observations import Observations
from credit_models.validation.significance import auc_decline, calibration_by, miscalibration_p
from credit_models.validation.vintages import training_rows

DESIGNS = ("plain", "goods sampled", "uneven", "accounts repeat")
REPETITIONS = 400


def sample(random, design, loans=4000):
    """Outcomes, true PDs, weights and observations of loans drawn from one population."""
    risk = expit(random.normal(-2.5, 1, loans * (5 if design == "goods sampled" else 1)))
    bad, weights, rows = random.random(len(risk)) < risk, np.ones(len(risk)), np.arange(len(risk))
    if design == "goods sampled":
        rows, weights = rows[bad | (random.random(len(rows)) < 1 / 20)], np.where(bad, 1.0, 20.0)
    elif design == "uneven":
        weights = random.choice([10.0, 50.0, 200.0], len(rows))
    elif design == "accounts repeat":
        rows = np.repeat(rows[: loans // 2], 4)
    return bad[rows], risk[rows], weights[rows], Observations.of(np.ones(len(rows)), rows)


@pytest.mark.parametrize("design", DESIGNS)
def test_errors_match_the_spread_and_false_alerts_the_mark(design):
    random, aucs, gains, p_values = np.random.default_rng(0), [], [], []
    for _ in range(REPETITIONS):
        bad, risk, weights, observations = sample(random, design, 2000)
        aucs.append(auc_with_error(bad, risk, weights, observations))
        gains.append(auc_gain(bad, risk, risk > 0.1, weights, observations))
        grades = np.searchsorted([0.07, 0.15], risk)
        p_values += miscalibration_p(calibration_by(grades, bad, risk, weights, observations)).tolist()
    for figures, errors in (np.transpose(aucs), np.transpose(gains)):
        assert errors.mean() == pytest.approx(figures.std(), rel=0.12)
    assert np.mean(np.array(p_values) < 0.05) == pytest.approx(0.05, abs=0.02)
    declines = [auc_decline(*then, *now)[1] for then in aucs[:200] for now in aucs[200::4]]
    assert np.mean(np.array(declines) < 0.05) == pytest.approx(0.05, abs=0.03)


def figures(bad, risk, weights, observations=None):
    table = calibration_by((risk > 0.1).astype(int), bad, risk, weights, observations)
    tested = table[["bad_rate", "bad_rate_low", "bad_rate_high", "jeffreys_p", "loans"]]
    return [*auc_with_error(bad, risk, weights, observations), *tested.to_numpy().ravel()]


@pytest.mark.parametrize("scale", [1e-6, 1e4])
def test_rescaling_all_weights_changes_nothing(scale):
    bad, risk, weights, _ = sample(np.random.default_rng(0), "uneven")
    assert figures(bad, risk, scale * weights) == pytest.approx(figures(bad, risk, weights))


def test_weights_that_are_counts_give_what_the_repeated_rows_give():
    random = np.random.default_rng(0)
    bad, risk, _, _ = sample(random, "plain", 300)
    counts = random.integers(1, 6, 300)
    expected = figures(np.repeat(bad, counts), np.repeat(risk, counts), np.ones(counts.sum()))
    assert figures(bad, risk, counts * 1.0, Observations(counts * 1.0)) == pytest.approx(expected)


def test_drift_from_a_weighted_history_passes_the_noise_about_as_often_as_stated():
    random, bins, passed = np.random.default_rng(0), Bins(Feature("x"), (0.2, 0.4, 0.6, 0.8)), []
    for _ in range(1000):
        labels = (random.random(400) < 0.3).astype(int)
        expected = training_rows(Counts.of(bins, random.random(400), labels, np.where(labels, 1.0, 20.0), 2))
        actual = np.bincount(bins.assign(random.random(3000)), minlength=len(bins))
        passed.append(stability_index(expected, actual) > stability_noise(expected, actual, 0.05))
    assert np.mean(passed) == pytest.approx(0.05, abs=0.02)
