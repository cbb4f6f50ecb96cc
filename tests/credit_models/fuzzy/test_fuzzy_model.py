from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import CategoricalNB

from credit_models.binning.prebins import fine_counts
from credit_models.binning.rules import BinningRule
from credit_models.features import Feature
from credit_models.fuzzy.model import FuzzyBayes
from credit_models.fuzzy.terms import strongest_term, triangles
from credit_models.training_set import TrainingSet


def one_index(rows=600):
    random = np.random.default_rng(0)
    labels = random.choice(3, rows, p=[0.6, 0.25, 0.15])
    return random.normal(labels)[:, None], labels


def test_triangles_and_their_incentres():
    assert triangles(3) == [(0, 0, 0.5), (0, 0.5, 1), (0.5, 1, 1)]
    assert [term.incentre for term in triangles(3)] == pytest.approx([0.190983, 0.5, 0.809017], abs=1e-6)
    memberships = [term.membership(np.array([0, 0.1, 0.5, 1])) for term in triangles(3)]
    assert np.allclose(memberships, [[1, 0.8, 0, 0], [0, 0.2, 1, 0], [0, 0, 0, 1]])
    assert strongest_term(np.array([0, 0.25, 0.26, 0.75, 0.76, 1]), 3).tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(("scaling", "cuts"), [("rank", (2, 6)), ("min_max", (7,))])
def test_cuts_by_hand(scaling, cuts):
    values = np.array([[1.0], [2], [3], [4], [5], [6], [7], [100]])
    model = FuzzyBayes(scaling=scaling, calibrate=False).fit(values, np.arange(8) % 2)
    assert model.fuzzy_features_[0].bins.cuts == cuts


def test_weight_and_likelihood_match_scikit_learn():
    values, labels = one_index()
    model = FuzzyBayes(calibrate=False).fit(values, labels)
    (index,) = model.fuzzy_features_
    levels = np.searchsorted(index.bins.cuts, values)
    counts = np.histogram2d(levels[:, 0], labels, bins=3)[0]
    shares = (counts + 1) / (counts.sum(axis=1, keepdims=True) + 3)
    assert index.weight == pytest.approx(roc_auc_score(labels, shares[levels[:, 0]], multi_class="ovr"))
    likelihood = np.exp(CategoricalNB(alpha=1 / index.weight).fit(levels, labels).feature_log_prob_[0]).T
    joint = (np.bincount(labels) + 1) * likelihood[levels[:, 0]] ** index.weight
    assert model.predict_proba(values) == pytest.approx(joint / joint.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(("weighting", "weight"), [("auc", 0.75), ("gini", 0.5), ("raw_auc", 0.5)])
def test_weightings_by_hand(weighting, weight):
    values, labels = np.repeat([[0.0], [1]], 4, axis=0), [0, 0, 0, 1, 0, 1, 1, 1]
    assert (
        FuzzyBayes(weighting=weighting, calibrate=False).fit(values, labels).fuzzy_features_[0].weight
        == weight
    )


def test_the_profiles_counts_reach_the_weights_through_calibration():
    values, labels = one_index(3000)
    whole = TrainingSet((Feature("x"),), values, labels, np.ones(3000), np.arange(3000, dtype=np.uint64), 3)
    sample = whole.take(np.arange(200))
    profiled = replace(sample, counts={"x": fine_counts(whole, 0, BinningRule())})
    from_whole, from_sample, from_profile = (
        FuzzyBayes().fit_encoded(data) for data in (whole, sample, profiled)
    )
    assert from_profile.fuzzy_features_ == from_whole.fuzzy_features_ != from_sample.fuzzy_features_


def test_a_level_without_training_rows_leaves_the_prior():
    values, labels = one_index()
    model = FuzzyBayes(calibrate=False).fit(values, labels)
    assert model.predict_proba([[np.nan]])[0] == pytest.approx((np.bincount(labels) + 1) / 603)


@pytest.mark.parametrize("options", [{"terms": 1}, {"scaling": "minmax"}, {"weighting": "iv"}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        FuzzyBayes(**options).fit(*one_index())
