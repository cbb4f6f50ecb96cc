import numpy as np
import pytest
from scipy.stats import linregress, norm
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import mutual_info_score

from credit_models.bayes.factors import GaussianByLevel, Inversion, Regression, Table


def test_table_by_hand():
    parent, child = np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 1, 1])
    link, gain = Table.fit(parent, child, np.ones(6), (2, 2))
    # The child's own shares are 3/8 and 5/8, and count as five rows.
    assert np.exp(link.log_shares[:, 0]) == pytest.approx([(2 + 15 / 8) / 8, (0 + 15 / 8) / 8])
    assert gain == pytest.approx(6 * mutual_info_score(parent, child))


def test_gaussian_by_level_by_hand():
    parent, child = np.array([0, 0, 0, 1, 1, 1]), np.array([-1.0, -1, -1, 1, 1, 1])
    link, gain = GaussianByLevel.fit(parent, child, np.ones(6), (2, 1))
    variance = (3 * (5 / 8) ** 2 + 5 * (1 + (3 / 8) ** 2)) / 8
    assert link.means == pytest.approx([-3 / 8, 3 / 8])
    assert link.variances == pytest.approx([variance, variance])
    assert gain == pytest.approx(6 * (norm.logpdf(1, 3 / 8, variance**0.5) - norm.logpdf(1)))


def test_regression_is_least_squares():
    parent, noise = np.random.default_rng(0).normal(size=(2, 200))
    child = 1 + 0.7 * parent + noise
    link, gain = Regression.fit(parent, child, np.ones(200), (1, 1))
    line = linregress(parent, child)
    spread = child.std() * np.sqrt(1 - line.rvalue**2)
    expected = norm.logpdf(child, line.intercept + line.slope * parent, spread)
    assert link.log_density(parent, child) == pytest.approx(expected)
    assert gain == pytest.approx(-100 * np.log(1 - line.rvalue**2))


def test_inversion_is_quadratic_discriminant_analysis_once_smoothing_fades():
    random = np.random.default_rng(0)
    child = random.choice(3, 6000, p=[0.5, 0.3, 0.2])
    parent = random.normal(child, 1 + child / 2)
    link, _ = Inversion.fit(parent, child, np.full(6000, 1e6), (1, 3))
    expected = QuadraticDiscriminantAnalysis().fit(parent[:, None], child).predict_proba(parent[:, None])
    assert np.exp(link.log_density(parent, child)) == pytest.approx(
        expected[np.arange(6000), child], abs=1e-3
    )
