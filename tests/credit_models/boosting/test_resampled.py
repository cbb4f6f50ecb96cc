import numpy as np
import pandas as pd
import pytest
from imblearn.combine import SMOTEENN
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from xgboost import XGBClassifier

from credit_models.boosting import smoteenn
from credit_models.boosting.layout import MAX_BINS
from credit_models.boosting.resampled import ResampledBoostedTrees
from credit_models.errors import DataError
from credit_models.training_set import TrainingSet
from tests.real_data import give_me_some_credit


def applicants(rows, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, 3)).astype(np.float32).astype(float) * [1, 128, 1 / 64]
    return values, (random.random(rows) < expit(-2.5 + values[:, 0] + values[:, 1] / 128)).astype(int)


def training_set(values, labels, weights=None):
    weights = np.ones(len(labels)) if weights is None else weights
    return TrainingSet((), values, labels, weights, np.arange(len(labels), dtype=np.uint64))


@pytest.mark.parametrize("resample", [True, False])
def test_uncalibrated_it_is_the_published_pipeline(resample):
    values, bad = applicants(800)
    scaled = StandardScaler().fit_transform(values).astype(np.float32)
    rows = SMOTEENN(random_state=43).fit_resample(scaled, bad) if resample else (scaled, bad)
    expected = XGBClassifier(max_bin=MAX_BINS, n_jobs=1).fit(*rows, sample_weight=np.ones(len(rows[1])))
    model = ResampledBoostedTrees(resample=resample, calibrate=False, seed=43).fit(values, bad)
    assert model.predict_proba(values) == pytest.approx(expected.predict_proba(scaled), abs=1e-6)
    assert model.describe()["Resampling"].rows_after.tolist() == np.bincount(rows[1]).tolist()


def test_scikit_learn_checks_fail_only_where_their_tables_are_too_small_to_resample():
    """Those checks pass without resampling; see test_model.py."""
    results = check_estimator(ResampledBoostedTrees(trees=2, depth=3), on_fail=None, on_skip=None)
    errors = [result["exception"] for result in results if result["status"] == "failed"]
    for error in errors:
        while error and not isinstance(error, DataError):
            error = error.__context__
        assert "SMOTE" in str(error)
    assert len(errors) < len(results) / 2


def test_calibration_undoes_the_rebalancing():
    (values, bad), (fresh, fresh_bad) = applicants(3000), applicants(6000, seed=1)
    raw, calibrated = (
        ResampledBoostedTrees(trees=30, calibrate=calibrate)
        .fit(values, bad)
        .predict_proba(fresh)[:, 1]
        .mean()
        for calibrate in (False, True)
    )
    assert raw > 2 * fresh_bad.mean()
    assert calibrated == pytest.approx(fresh_bad.mean(), rel=0.12)


def test_one_hot_contributions_return_to_their_feature():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"home": random.choice(list("abc"), 600), "noise": random.normal(size=600)})
    bad = random.random(600) < np.where(frame.home == "b", 0.8, 0.05)
    contributions = ResampledBoostedTrees(coding="one_hot", trees=20).fit(frame, bad).contributions(frame)
    assert ((contributions.home > 0) == (frame.home == "b")).all()
    assert contributions.home.abs().mean() > 2 * contributions.noise.abs().mean()


def test_blocks_share_out_every_row_and_class(monkeypatch):
    monkeypatch.setattr(smoteenn, "BLOCK_ROWS", 100)
    labels = (np.arange(1000) < 70).astype(int)
    blocks = smoteenn.blocks(training_set(np.zeros((1000, 1)), labels), seed=0)
    assert sorted(np.concatenate(blocks)) == list(range(1000))
    assert [np.bincount(labels[rows]).tolist() for rows in blocks] == [[93, 7]] * 10


def test_blocks_stay_bounded_when_a_class_is_very_rare(monkeypatch):
    monkeypatch.setattr(smoteenn, "BLOCK_ROWS", 100)
    labels = (np.arange(1000) < 12).astype(int)
    blocks = smoteenn.blocks(training_set(np.zeros((1000, 1)), labels), seed=0)
    assert [np.bincount(labels[rows]).tolist() for rows in blocks] == [[100, 6]] * 2


def test_real_rows_keep_their_weight_within_their_class():
    # The classes lie apart, except for the first row, which ENN removes.
    values = np.array([500, *range(1, 12), *range(100, 160, 10)], dtype=float)[:, None]
    labels = np.repeat([0, 1], [12, 6])
    weights = np.array([10, 30] * 6 + [1, 3] * 3, dtype=float)
    rows, _, kept = smoteenn.rebalance(values, training_set(values, labels, weights), seed=0)
    expected = dict(zip(values[:, 0], [0.5, 1.5] * 9, strict=True))
    assert 500 not in rows
    assert kept.tolist() == [expected.get(value, 1) for value in rows[:, 0]]
    assert len(kept) == 23


@pytest.mark.parametrize(("calibrate", "least"), [(True, 8), (False, 6)])
def test_too_few_defaults_are_refused(calibrate, least):
    with pytest.raises(DataError, match=f"at least {least} training rows of each class, but class 1 has 5"):
        ResampledBoostedTrees(calibrate=calibrate).fit(applicants(100)[0], np.arange(100) < 5)


def test_a_class_that_enn_empties_is_refused():
    with pytest.raises(DataError, match="removed every row of class 0"):
        ResampledBoostedTrees(calibrate=False).fit(np.arange(40.0)[:, None], np.arange(40) % 2)


def test_an_unknown_coding_is_named():
    with pytest.raises(ValueError, match="label or one_hot, not 'onehot'"):
        ResampledBoostedTrees(coding="onehot").fit(*applicants(300))


def test_give_me_some_credit():
    frame, bad = give_me_some_credit()
    frame, bad = frame[:50_000], bad[:50_000]
    test = frame.index % 10 < 6
    default = ResampledBoostedTrees().fit(frame[~test], bad[~test]).predict_proba(frame[test])[:, 1]
    riskiest = default >= np.quantile(default, 0.9)
    assert roc_auc_score(bad[test], default) > 0.8
    assert default.mean() == pytest.approx(bad[test].mean(), rel=0.1)
    assert default[riskiest].mean() == pytest.approx(bad[test][riskiest].mean(), rel=0.15)
