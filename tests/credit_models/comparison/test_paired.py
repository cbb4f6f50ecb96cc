import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from credit_models.comparison.paired import auc_gain
from credit_models.validation.observations import Observations


def test_the_gain_and_its_error_agree_with_every_pair_counted_over_repeated_rows():
    random = np.random.default_rng(0)
    bad, weights = random.random(200) < 0.3, random.integers(1, 4, 200)
    risk, rival = (np.round(strength * bad + random.normal(size=200), 1) for strength in (1.0, 0.4))
    gain, error = auc_gain(bad, risk, rival, weights * 1.0, Observations(weights * 1.0))

    bad, risk, rival = (np.repeat(each, weights) for each in (bad, risk, rival))
    wins = [(1 + np.sign(each[bad][:, None] - each[~bad])) / 2 for each in (risk, rival)]
    gaps = wins[0] - wins[1]
    variance = gaps.mean(axis=1).var(ddof=1) / bad.sum() + gaps.mean(axis=0).var(ddof=1) / (~bad).sum()
    assert gain == pytest.approx(roc_auc_score(bad, risk) - roc_auc_score(bad, rival))
    assert error == pytest.approx(np.sqrt(variance))
