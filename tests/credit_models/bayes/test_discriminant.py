import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale

from credit_models.bayes.discriminant import LinearDiscriminantBayes
from credit_models.bayes.kernel_discriminant import KernelDiscriminantBayes
from credit_models.errors import DataError


def clouds(classes, rows=600):
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=rows)
    values = random.normal(size=(rows, 4)) @ random.normal(size=(4, 4))
    return values + random.normal(size=(classes, 4))[labels] / 2, labels


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_is_gaussian_nb_on_fishers_projections(classes):
    values, labels = clouds(classes)
    projected = LinearDiscriminantAnalysis(solver="eigen").fit_transform(values, labels)
    prior = (np.bincount(labels) + 1) / (600 + classes)
    expected = GaussianNB(priors=prior).fit(projected, labels).predict_proba(projected)
    model = LinearDiscriminantBayes(numeric="standard", calibrate=False).fit(values, labels)
    assert model.predict_proba(values) == pytest.approx(expected, abs=1e-3)


def test_kernel_is_the_ridge_fisher_direction_of_gaussian_similarities():
    values, labels = clouds(2, rows=200)
    similarities = rbf_kernel(scale(values), gamma=1 / 4)
    good, bad = similarities[labels == 0], similarities[labels == 1]
    within = sum(len(rows) * np.cov(rows.T, ddof=0) for rows in (good, bad)) / 200
    direction = np.linalg.solve(within + within.diagonal().mean() * np.eye(200), bad.mean(0) - good.mean(0))
    model = KernelDiscriminantBayes(numeric="standard", calibrate=False).fit(values, labels)
    assert scale(model.projections(values)[:, 0]) == pytest.approx(scale(similarities @ direction))


def test_kernel_finds_a_ring_and_blames_its_features():
    values = np.random.default_rng(0).normal(size=(3000, 3))
    labels = np.hypot(values[:, 0], values[:, 1]) > 1.7
    model = KernelDiscriminantBayes(landmarks=100).fit(values[:1500], labels[:1500])
    assert roc_auc_score(labels[1500:], model.predict_proba(values[1500:])[:, 1]) > 0.95
    assert model.contributions([[2.5, 0, 0.5], [0.5, -2.5, 0]]).idxmax(axis=1).tolist() == ["x0", "x1"]


@pytest.mark.parametrize("calibrate", [True, False])
def test_kernel_gradients_match_finite_differences(calibrate):
    values, labels = clouds(3, rows=150)
    model = KernelDiscriminantBayes(calibrate=calibrate).fit(values, labels)
    matrix = model.design_.matrix(values)
    _, gradients = model._project_with_gradients(matrix)
    ahead, behind = (model._project_with_gradients(matrix * (0.5 + step))[0] for step in (1e-5, -1e-5))
    assert np.allclose((gradients * matrix).sum(axis=2).T, (ahead - behind) / 2e-5, atol=1e-6)


def test_pd_keeps_falling_where_two_gaussians_would_turn():
    random = np.random.default_rng(0)
    labels = random.random(3000) < 0.2
    values = random.normal(2 * labels, 1 + 2 * labels)[:, None]
    grid = np.linspace(-4, 6, 100)[:, None]
    plain, calibrated = (
        LinearDiscriminantBayes(numeric="standard", calibrate=calibrate)
        .fit(values, labels)
        .predict_proba(grid)
        for calibrate in (False, True)
    )
    assert np.diff(plain[:, 1])[0] < 0
    assert (np.diff(calibrated[:, 1]) > 0).all()


def test_linear_contributions_add_up():
    values, labels = clouds(2)
    values[:, 0] += 3 * np.random.default_rng(1).normal(size=600)
    model = LinearDiscriminantBayes(calibrate=False).fit(values, labels)
    log_odds = logit(model.predict_proba(values)[:, 1])
    assert model.contributions(values).sum(axis=1).to_numpy() == pytest.approx(log_odds - log_odds.mean())


def test_only_constants_are_refused():
    with pytest.raises(DataError, match="constant"):
        LinearDiscriminantBayes().fit(np.ones((40, 2)), np.arange(40) % 2)


@pytest.mark.parametrize("option", ["ridge", "landmarks"])
def test_options_out_of_range_are_named(option):
    with pytest.raises(ValueError, match=f"{option} must be"):
        KernelDiscriminantBayes(**{option: 0}).fit(*clouds(2))


@pytest.mark.parametrize("calibrate", [True, False])
def test_probabilities_are_the_same_with_reasons_even_beside_a_wild_outlier(calibrate):
    values, labels = clouds(3, rows=150)
    values[0] = 1e9
    model = KernelDiscriminantBayes(numeric="standard", calibrate=calibrate).fit(values, labels)
    probabilities, contributions = model.assess(values)
    assert np.allclose(probabilities, model.probabilities(values), rtol=1e-9, atol=0)
    assert np.isfinite(contributions).all()


@pytest.mark.parametrize("calibrate", [True, False])
def test_the_quick_kernel_sums_equal_the_plain_ones_with_categories_and_few_landmarks(calibrate):
    values, labels = clouds(3, rows=400)
    frame = pd.DataFrame(values).add_prefix("x").assign(kind=np.resize(list("abcdefg"), len(values)))
    model = KernelDiscriminantBayes(landmarks=6, calibrate=calibrate).fit(frame, labels)
    encoded = model.encode(frame.replace({"kind": {"a": "unseen"}}))
    matrix = model.design_.matrix(encoded)
    projections, gradients = model._project_with_gradients(matrix)
    assert np.allclose(projections, model.projections(encoded))
    for column, step in enumerate(1e-5 * np.eye(matrix.shape[1])):
        ahead, behind = (model._expand(matrix / 2 + each) @ model.directions_ for each in (step, -step))
        assert np.allclose(gradients[:, :, column].T, (ahead - behind) / 2e-5, atol=1e-6)
