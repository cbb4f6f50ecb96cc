from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from credit_models.errors import DataError
from credit_models.features import Feature
from credit_models.fuzzy.model import FuzzyBayes
from credit_models.fuzzy.screening import screen
from credit_models.training_set import TrainingSet


def training_set(labels, **columns):
    values, keys = (
        np.column_stack(list(columns.values())).astype(float),
        np.arange(len(labels), dtype=np.uint64),
    )
    return TrainingSet(
        tuple(map(Feature, columns)), values, labels, np.ones(len(labels)), keys, labels.max() + 1
    )


def farms():
    random = np.random.default_rng(0)
    labels = random.choice(3, 900, p=[0.8, 0.12, 0.08])
    return training_set(
        labels,
        debt=random.normal(1.5 * (labels > 0)),
        guarantee=random.normal(1.5 * (labels == 2)),
        constant=np.ones(900),
    )


def refitted_scores(data, prior):
    folds, scores = data.folds(5, "screening"), np.empty((len(data), 3))
    for fold in range(5):
        model = FuzzyBayes(calibrate=False).fit_encoded(data.take(folds != fold))
        scores[folds == fold] = np.log(model.probabilities(data.values[folds == fold]))
        scores[folds == fold] -= model.log_prior_ * (prior == "uniform")
    return scores


def hit_rates(data, scores, rows=slice(None)):
    chosen = scores[rows].argmax(axis=1)
    return recall_score(data.labels[rows], chosen, average=None, sample_weight=data.weights[rows])


@pytest.mark.parametrize("prior", ["uniform", "empirical"])
def test_matches_refitting_without_each_index(prior):
    data = replace(farms(), weights=1.0 + np.arange(900) % 3)
    result, scores, folds = (
        screen(data, prior=prior),
        refitted_scores(data, prior),
        data.folds(5, "screening"),
    )
    assert result.with_all.hit_rates == pytest.approx(hit_rates(data, scores))
    assert result.with_all.accuracy == pytest.approx(hit_rates(data, scores).mean())
    severity = (scores[:, 2] - scores[:, 1])[data.bad].round(9)
    auc = roc_auc_score(data.labels[data.bad], severity, sample_weight=data.weights[data.bad])
    assert result.with_all.high_versus_low_auc == pytest.approx(auc)
    for row in result.indices.itertuples():
        others = [feature for feature in data.features if feature.name != row.feature]
        without = refitted_scores(data.select(others), prior)
        assert row.accuracy_without == pytest.approx(hit_rates(data, without).mean())
        by_fold = [
            hit_rates(data, scores, folds == f) - hit_rates(data, without, folds == f) for f in range(5)
        ]
        assert row.difference == pytest.approx(result.with_all.accuracy - row.accuracy_without)
        assert row.difference_spread == pytest.approx(np.mean(by_fold, axis=1).std(ddof=1))


def test_keeps_what_helps_under_its_group():
    result = screen(farms(), groups={"debt": "repayment ability", "constant": "other"})
    assert result.kept == ["debt", "guarantee"]
    assert result.kept_by_group == {"repayment ability": ["debt"], "": ["guarantee"]}
    assert not result.empty
    assert result.with_kept == result.with_all


def test_twins_empty_a_single_pass_but_not_backward_elimination():
    labels = np.arange(200) % 2
    data = training_set(labels, first=labels, second=labels)
    single, backward = screen(data), screen(data, backward=True)
    assert (single.empty, single.with_all.accuracy, single.with_kept.accuracy) == (True, 1, 0.5)
    assert (backward.kept, backward.with_kept.accuracy) == (["first"], 1)
    assert single.with_all.high_versus_low_auc is None


def test_too_few_rows_or_accounts():
    labels = (np.arange(100) < 6).astype(int)
    data = training_set(labels, debt=np.arange(100))
    with pytest.raises(DataError, match="class 1 has 6"):
        screen(data, folds=10)
    with pytest.raises(DataError, match="5 accounts"):
        screen(replace(data, keys=data.keys // 2))


@pytest.mark.parametrize("options", [{"folds": 1}, {"prior": "flat"}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        screen(farms(), **options)
