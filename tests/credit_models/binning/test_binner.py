from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from credit_models.binning.binner import bin_counts
from credit_models.binning.counts import Counts
from credit_models.binning.evidence import Evidence
from credit_models.binning.greedy import chimerge_starts
from credit_models.binning.optimal import optimal_starts
from credit_models.binning.prebins import fine_classing
from credit_models.binning.rules import BinningRule
from credit_models.binning.statistics import information_value, ordered_ks, woe_table
from credit_models.errors import DataError
from credit_models.features import infer_feature
from tests import real_data

METHODS = ["optimal", "chimerge", "best_ks", "equal_frequency", "equal_width", "kmeans"]


def binned(values, bad, special_codes=(), **settings):
    values, rule, weights = pd.Series(values), BinningRule(**settings), np.ones(len(bad))
    feature = infer_feature("x", values, special_codes).with_vocabulary(values)
    column = feature.encode(values)
    return bin_counts(
        Counts.of(fine_classing(feature, column, weights, rule), column, np.asarray(bad), weights, 2), rule
    )


def bad_rates(counts):
    return (counts.bads / np.maximum(counts.totals, 1))[counts.bins.ordinary]


def follows(trend, rates):
    steps = np.sign(np.diff(rates)) * (-1 if trend in ("descending", "valley") else 1)
    if trend in ("ascending", "descending"):
        return (steps > 0).all()
    return trend == "none" or ((steps != 0).all() and (np.diff(steps) <= 0).all())


@pytest.mark.parametrize("trend", ["ascending", "descending", "peak", "valley", "none"])
@pytest.mark.parametrize("seed", range(6))
def test_optimal_bins_equal_an_exhaustive_search(trend, seed):
    goods, bads = np.random.default_rng(seed).integers(1, 60, (2, 10)).astype(float)
    rule = BinningRule(max_bins=4, min_share=0, min_rows=70, trend=trend)

    def iv(starts):
        good, bad = np.add.reduceat([goods, bads], [0, *starts], axis=1)
        legal = (good + bad >= 70).all() and follows(trend, bad / (good + bad))
        return information_value(good, bad) if legal else -1

    best = max(iv(starts) for cuts in range(4) for starts in combinations(range(1, 10), cuts))
    cells = Evidence(goods, bads, goods + bads, goods.sum(), bads.sum())
    assert iv(optimal_starts(cells, rule)) == pytest.approx(best)


@pytest.mark.parametrize(
    ("trend", "shape"),
    [("ascending", lambda x: x), ("descending", lambda x: -x), ("valley", abs), ("peak", lambda x: -abs(x))],
)
def test_the_trend_is_chosen_per_feature(trend, shape):
    random = np.random.default_rng(0)
    values = random.normal(size=20_000)
    rates = bad_rates(binned(values, random.random(20_000) < 1 / (1 + np.exp(2 - shape(values)))))
    assert follows(trend, rates)
    assert (len(set(np.sign(np.diff(rates)))) == 2) == (trend in ("peak", "valley"))


def test_rare_but_telling_values_survive_the_size_limit():
    late = np.repeat([0, 1, 2], [49_500, 300, 200])
    bad = np.concatenate([np.arange(49_500) < 2000, np.arange(300) < 90, np.arange(200) < 130])
    assert binned(late, bad).bins.cuts == (0, 1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("trend", ["auto", "descending", "peak"])
def test_every_method_keeps_its_limits(method, trend):
    random = np.random.default_rng(1)
    values = random.gamma(3, size=4000)
    counts = binned(values, random.random(4000) < 0.4 / (1 + values), method=method, max_bins=5, trend=trend)
    assert 1 <= len(counts.bins.cuts) <= 4
    assert counts.totals[counts.bins.ordinary].min() >= 30
    assert trend == "auto" or follows(trend, bad_rates(counts))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "values", [[np.nan] * 90, [-9.0] * 90, [5.0] * 90, ["same"] * 90, [1.0] + [2.0] * 89]
)
def test_a_degenerate_column_gives_a_valid_one_bin_feature(method, values):
    counts = binned(values, np.arange(90) % 3 == 0, special_codes=[-9], method=method)
    assert np.count_nonzero(counts.totals) == 1
    assert (woe_table(counts).woe == 0).all()


def test_unsupervised_methods_by_hand():
    values, bad = np.repeat([0.0, 1, 2, 3, 10, 11], 50), np.arange(300) % 4 == 0
    assert binned(values, bad, method="equal_frequency", max_bins=3).bins.cuts == (1, 3)
    assert binned(values, bad, method="equal_width", max_bins=2).bins.cuts == (5,)
    assert binned(values, bad, method="kmeans", max_bins=2).bins.cuts == (3,)


BY_VALUE = ["equal_frequency", "equal_width", "kmeans"]


@pytest.mark.parametrize("method", BY_VALUE)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_commonest_value_at_either_end_is_cut_from_the_rest(method, sign):
    random = np.random.default_rng(0)
    bad = random.random(3000) < 0.15
    late = random.random(3000) < np.where(bad, 0.25, 0.04)
    counts = binned(sign * np.where(late, random.integers(50, 100, 3000), 100), bad, method=method)
    exact = information_value(np.bincount(late[~bad]), np.bincount(late[bad]))
    assert information_value(counts.goods, counts.bads) > 0.75 * exact > 0.3


@pytest.mark.parametrize("method", BY_VALUE)
@pytest.mark.parametrize("outliers", [[np.inf] * 3, [-np.inf, np.inf], [1e9], [-1e7, 5e4], [999_999] * 150])
def test_infinities_and_far_outliers_do_not_erase_a_feature(method, outliers):
    random = np.random.default_rng(0)
    bad = random.random(3000) < 0.15
    values = random.normal(size=3000) - bad
    values[: len(outliers)] = outliers
    counts = binned(values, bad, method=method)
    # Two unit normals one apart have an IV of 1.
    assert information_value(counts.goods, counts.bads) > 0.75


def test_equal_widths_span_the_finite_values():
    values = np.append(np.linspace(0, 10, 1000), [np.inf, -np.inf])
    assert binned(values, np.arange(1002) % 4 == 0, method="equal_width", max_bins=4).bins.cuts == (
        2.5,
        5,
        7.5,
    )


def test_a_common_value_fills_one_equal_bin_and_the_rest_share_the_others():
    values = np.append(np.arange(200.0), [500] * 2000)
    counts = binned(values, np.arange(2200) % 4 == 0, method="equal_frequency", max_bins=3)
    assert counts.totals[counts.bins.ordinary].tolist() == [100, 100, 2000]


@pytest.mark.parametrize("method", METHODS)
def test_no_learned_range_is_thin(method):
    random = np.random.default_rng(2)
    values = random.normal(size=3000)
    counts = binned(
        values, random.random(3000) < 0.02 * np.exp(values), method=method, min_rows=0, min_share=0
    )
    assert counts.bins.cuts
    assert not counts.thin.any()


def test_a_rare_category_does_not_join_the_group_that_its_few_loans_resemble():
    homes = np.repeat(["own", "rent", "boat"], [500, 500, 4])
    counts = binned(homes, np.concatenate([np.arange(500) < 25, np.arange(500) < 150, [False] * 4]))
    assert counts.bins.labels[1:-1] == ["own", "rent", "boat"]
    assert counts.thin.tolist() == [False, False, False, True, False]


def test_manual_bins_are_kept_even_when_empty():
    counts = binned(np.arange(1000.0) / 7, np.arange(1000) % 5 == 0, bins=[10.05, 500])
    assert counts.totals[counts.bins.ordinary].tolist() == [71, 929, 0]
    homes = binned(["own", "rent", "free", "boat"] * 10, np.arange(40) % 3 == 0, bins=[["OWN", "free"]])
    assert homes.bins.labels == ["missing", "free, own", "boat, rent", "unseen"]
    with pytest.raises(DataError, match="castle"):
        binned(["own", "rent"], [0, 1], bins=[["castle"]])


def test_many_categories_of_pure_noise_earn_no_iv_but_real_differences_do():
    random = np.random.default_rng(0)
    branch = random.integers(0, 200, 20_000)
    noise = binned(branch.astype(str), random.random(20_000) < 0.1)
    real = binned(branch.astype(str), random.random(20_000) < np.where(branch % 2, 0.2, 0.03))
    assert information_value(noise.goods, noise.bads) == 0
    assert information_value(real.goods, real.bads) > 0.5


def test_german_check_values():
    features, bad = real_data.german()
    account = binned(features["Checking account status"], bad)
    woe = woe_table(account).set_index("bin").woe
    assert woe[["A11", "A12", "A13", "A14"]].tolist() == pytest.approx(
        [-0.8181, -0.4014, 0.4055, 1.1763], abs=1e-4
    )
    assert information_value(account.goods, account.bads) == pytest.approx(0.66601, abs=1e-5)

    split = binned(features["Duration"], bad, method="best_ks", max_bins=2)
    oracle = ks_2samp(features["Duration"][bad == 1], features["Duration"][bad == 0]).statistic
    assert split.bins.cuts == (15,)
    assert ordered_ks(split.goods, split.bads) == pytest.approx(oracle) == pytest.approx(0.191905, abs=1e-6)

    merged = binned(features["Duration"], bad, method="chimerge", max_bins=5, min_share=0, min_rows=0)
    assert merged.lowest[merged.bins.ordinary].tolist()[1:] == [8, 16, 45]
    # toad merges by count alone, and keeps one cut that is not significant.
    table = pd.crosstab(features["Duration"], bad)
    assert table.index[chimerge_starts(table.to_numpy(float), 5, significance=1)].tolist() == [8, 12, 16, 45]


def test_the_same_counts_are_binned_afresh_by_another_rule():
    column, weights = np.arange(400.0) // 100, np.ones(400)
    bad = np.arange(400) % 100 < 20 * (column + 1)
    cells = fine_classing(infer_feature("x", pd.Series(column)), column, weights, BinningRule())
    fine = Counts.of(cells, column, bad, weights, 2)
    cuts = [bin_counts(fine, BinningRule(max_bins=most)).bins.cuts for most in (4, 2, 4)]
    assert cuts == [(0, 1, 2), (1,), (0, 1, 2)]
