from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from credit_models.binning.binner import bin_counts
from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.binning.prebins import fine_classing
from credit_models.binning.rules import BinningRule
from credit_models.binning.statistics import information_value, one_versus_rest_aucs, woe_table
from credit_models.features import Feature
from credit_models.profiling import FeatureProfile

SEEDS = range(8)
AMOUNT = Feature("amount", special_codes=(-9.0, 0.0))


def random_rows(seed, rows=2000):
    random = np.random.default_rng(seed)
    values = random.normal(0, 3, rows).round(random.integers(0, 4))
    labels = (random.random(rows) < 1 / (1 + np.exp(2 - values / 3))).astype(int)
    values[random.random(rows) < 0.1] = np.nan
    values[random.random(rows) < 0.05] = -9
    return values, labels, random.integers(1, 4, rows).astype(float)


def count(values, labels, weights, feature=AMOUNT):
    return Counts.of(fine_classing(feature, values, weights, BinningRule()), values, labels, weights, 2)


def test_woe_and_iv_by_hand():
    counts = count(np.array([1.0, 1, 1, 2, 2, 2]), np.array([0, 0, 1, 0, 1, 1]), np.ones(6))
    table = woe_table(counts).set_index("bin")
    assert table.woe[["up to 1", "2"]].tolist() == pytest.approx([np.log(2), -np.log(2)])
    assert information_value(counts.goods, counts.bads) == pytest.approx(2 / 3 * np.log(2))


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_sum_to_the_input(seed):
    values, labels, weights = random_rows(seed)
    fine = count(values, labels, weights)
    for counts in (fine, bin_counts(fine, BinningRule())):
        assert counts.weights.sum(axis=0).tolist() == np.bincount(labels, weights).tolist()


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_do_not_depend_on_partitioning_even_with_an_all_null_partition(seed):
    values, labels, weights = random_rows(seed)
    weights = weights / 3
    whole = count(values, labels, weights)
    partitions = [
        np.flatnonzero(np.isnan(values)),
        *np.array_split(np.flatnonzero(~np.isnan(values))[::-1], 7),
    ]
    merged = reduce(
        add, (Counts.of(whole.bins, values[rows], labels[rows], weights[rows], 2) for rows in partitions)
    )
    assert merged.to_dict() == whole.to_dict()


@pytest.mark.parametrize("seed", SEEDS)
def test_weights_that_are_counts_equal_repeated_rows(seed):
    values, labels, weights = random_rows(seed)
    repeats = weights.astype(int)
    repeated = count(values.repeat(repeats), labels.repeat(repeats), np.ones(repeats.sum()))
    cells = fine_classing(AMOUNT, values, weights, BinningRule())
    assert Counts.of(cells, values, labels, weights, 2, loans=weights).to_dict() == repeated.to_dict()


@pytest.mark.parametrize("seed", SEEDS)
def test_every_value_lands_in_exactly_one_named_bin(seed):
    fine = count(*random_rows(seed))
    for bins in (fine.bins, bin_counts(fine, BinningRule()).bins):
        cuts = np.array(bins.cuts)
        values = np.concatenate([cuts, np.nextafter(cuts, np.inf), [np.nan, -9, 0, -1e38, 1e38]])
        assert len(set(bins.labels)) == len(bins)
        for value, label in zip(values, np.array(bins.definitions)[bins.assign(values)], strict=True):
            if np.isnan(value) or value in AMOUNT.special_codes:
                assert label == ("missing" if np.isnan(value) else f"special {value:.0f}")
            else:
                low, high = map(float, label[1:-1].split(","))
                assert low < value <= high


@pytest.mark.parametrize("seed", SEEDS)
def test_regrouped_counts_equal_counting_in_the_coarse_bins(seed):
    values, labels, weights = random_rows(seed)
    binned = bin_counts(count(values, labels, weights), BinningRule())
    assert Counts.of(binned.bins, values, labels, weights, 2).to_dict() == binned.to_dict()


@pytest.mark.parametrize("seed", SEEDS)
def test_auc_agrees_with_scikit_learn_within_its_bound(seed):
    values, labels, weights = random_rows(seed)
    train = count(values[:1500], labels[:1500], weights[:1500])
    holdout = Counts.of(train.bins, values[1500:], labels[1500:], weights[1500:], 2)
    figures = FeatureProfile(train, holdout, BinningRule()).tables(["good", "bad"])[0].set_index("part")
    for part, rows in (("train", slice(1500)), ("holdout", slice(1500, None)), ("all", slice(None))):
        known = AMOUNT.is_ordinary(values[rows])
        exact = roc_auc_score(labels[rows][known], values[rows][known], sample_weight=weights[rows][known])
        assert abs(figures.auc[part] - exact) <= figures.auc_bound[part] + 1e-12
        assert figures.auc_bound[part] < 0.005
    if len(np.unique(values)) < 250:
        assert figures.auc_bound["train"] == 0


def test_multi_class_auc_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    levels = random.integers(0, 5, 600)
    labels = (levels + random.integers(0, 4, 600)) // 3
    table = pd.crosstab(levels, labels).to_numpy(float)
    shares = (table + 1) / (table.sum(axis=1, keepdims=True) + 3)
    assert one_versus_rest_aucs(table).mean() == pytest.approx(
        roc_auc_score(labels, shares[levels], multi_class="ovr")
    )


def test_close_edges_get_labels_that_differ():
    labels = Bins(Feature("rate"), cuts=(0.01, 0.010000001)).labels
    assert labels[1:-1] == ["up to 0.01", "over 0.01 to 0.010000001", "over 0.010000001"]


def test_a_few_goods_without_a_bad_are_not_evidence_of_risk():
    values = np.array([np.nan] * 2 + [1.0] * 1000)
    table = woe_table(count(values, np.array([0] * 952 + [1] * 50), np.ones(1002))).set_index("bin")
    assert table.woe["missing"] == 0


@pytest.mark.parametrize("count", [0, 32, 33, 63, 64, 255, 256, 700])
def test_bins_agree_with_numpys_search_on_and_between_the_cuts(count):
    cuts = np.sort(np.random.default_rng(count).normal(size=count))
    values = np.concatenate([cuts, np.nextafter(cuts, 9), np.nextafter(cuts, -9), [-np.inf, np.inf]])
    assigned = Bins(Feature("amount"), tuple(cuts)).assign(np.append(values, np.nan))
    assert assigned.tolist() == [*(1 + np.searchsorted(cuts, values)), 0]
