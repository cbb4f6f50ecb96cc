from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.features import Feature, infer_feature
from credit_models.integrity.breakage import find_breakage
from credit_models.integrity.distribution import Distribution, Watched
from scorehouse.jobs.demo.drops import drops
from scorehouse.jobs.demo.generator import borrowers

BEFORE, NOW = borrowers(6000, seed=0)[0], borrowers(3000, seed=1)[0]
CODES = {"months_since_delinquency": (-9, -7)}
EVERY_OTHER = np.arange(3000) % 2 == 0


def feature_of(name):
    return infer_feature(name, BEFORE[name], CODES.get(name, ())).with_vocabulary(BEFORE[name])


def stored(feature, values):
    return Distribution.from_frame(Distribution.of(feature, values).to_frame())


def binned(feature, values):
    """Five bins, as a version of format 1 might hold."""
    column = feature.encode(values)
    if feature.categorical:
        bins = Bins(feature, groups=tuple((code,) for code in range(len(feature.categories))))
    else:
        cuts = np.quantile(column[feature.is_ordinary(column)], [0.2, 0.4, 0.6, 0.8], method="lower")
        bins = Bins(feature, tuple(np.unique(cuts)))
    counts = Counts.of(bins, column, np.zeros(len(column), int), np.ones(len(column)), 2)
    return Distribution.of_bins(counts, counts.totals, len(column))


@pytest.mark.parametrize("reference", [stored, binned])
@pytest.mark.parametrize(
    ("name", "fault", "cause"),
    [
        ("income", lambda x: x / 1000, "times smaller, as with thousands"),
        ("income", lambda x: x * 100, "times larger, as with cents"),
        ("income", lambda x: x / 12, "times smaller, as with months and years"),
        ("income", lambda x: x.mask(EVERY_OTHER, x / 1000), "of its values are in another unit"),
        ("income", lambda x: -x, "sign was reversed"),
        ("income", lambda x: x.fillna(0), "now written as 0"),
        ("income", lambda x: x.mask(EVERY_OTHER), "a feed or a join has failed"),
        ("income", lambda x: x.mask(EVERY_OTHER, 0), "a default value"),
        ("income", lambda x: x * 0 + 36_000, "a default value"),
        ("utilisation", lambda x: x * 100, "per cent and fractions"),
        ("late_payments", lambda x: x * 0, "a default value"),
        ("late_payments", lambda x: x * 30, "another unit"),
        ("months_since_delinquency", lambda x: x.mask(x > 0, x * 30), "another unit"),
        ("months_since_delinquency", lambda x: x.replace(-7, 999), "now written as 999"),
        ("months_since_delinquency", lambda x: x.mask(EVERY_OTHER, -9), "a default value"),
        ("purpose", lambda x: "P-" + x, "renamed or recoded, as in 'p-debt consolidation'"),
        ("purpose", lambda x: x.replace("business", "SME"), "now written as 'sme'"),
        ("housing", lambda x: x.str[:0] + "Own", "a default value"),
    ],
)
def test_a_broken_column_is_found_with_its_cause(reference, name, fault, cause):
    feature = feature_of(name)
    found = find_breakage(
        feature, reference(feature, BEFORE[name]), Distribution.of(feature, fault(NOW[name]))
    )
    assert cause in found.likely_cause


@pytest.mark.parametrize("factor", [100, 1 / 1000])
def test_one_branch_in_another_unit_is_found(factor):
    feature, income = feature_of("income"), NOW["income"]
    now = stored(feature, income.mask(np.arange(3000) % 10 == 0, income * factor))
    assert (
        "values are in another unit"
        in find_breakage(feature, stored(feature, BEFORE["income"]), now).likely_cause
    )


def test_the_figures_before_and_now_are_those_of_the_values():
    feature, amounts = Feature("x"), pd.Series([0] * 50 + [100, 200, 200, 300, 400, 400, 500] * 10)
    found = find_breakage(feature, stored(feature, amounts), stored(feature, amounts * 100))
    assert (found.before, found.now) == ("200 to 400", "20,000 to 40,000")
    found = find_breakage(feature, stored(feature, amounts), stored(feature, amounts * 0))
    assert (found.figure, found.before, found.now) == ("the share that is 0", "41.7%", "100.0%")


@pytest.mark.parametrize("reference", [stored, binned])
def test_a_downturn_a_recovery_and_a_small_drop_are_no_breakage(reference):
    stressed = borrowers(20_000, seed=2, stress=1.1)[0]
    nights = [accounts for _, accounts in drops(20_000)]
    small = [borrowers(rows, seed)[0] for rows in (1, 5, 30) for seed in range(10)]
    for name in BEFORE.columns.drop("account_id"):
        feature = feature_of(name)
        pairs = [(BEFORE, each) for each in (*nights, *small)] + [(nights[-1], BEFORE)]
        pairs += [(BEFORE, stressed), (stressed, BEFORE), *pairwise(nights)]
        for before, now in pairs:
            assert not find_breakage(feature, reference(feature, before[name]), stored(feature, now[name])), (
                name
            )


@pytest.mark.parametrize("values", [[np.nan] * 9, [0.0] * 9, [np.inf, -np.inf, -0.0, 5e-324], [7.0]])
def test_any_column_is_intact_beside_itself(values):
    column = stored(Feature("x"), pd.Series(values))
    assert column.missing + column.shares.sum() == pytest.approx(1)
    assert find_breakage(Feature("x"), column, column) is None


def statuses(seed, **shares):
    return pd.Series(np.random.default_rng(seed).choice(list(shares), 3000, p=list(shares.values())))


@pytest.mark.parametrize(
    ("now", "decides", "named", "cause"),
    [
        ({"open": 0.8, "shut": 0.18, "BK": 0.02}, True, (), "now written as 'bk'"),
        ({"open": 0.8, "shut": 0.2}, True, ["bust"], "a decision rule looks for it"),
        ({"O": 0.8, "shut": 0.18, "bust": 0.02}, False, (), "renamed or recoded, as in 'o'"),
        ({"open": 0.8, "shut": 0.18, "BK": 0.02}, False, (), None),
        ({"open": 0.5, "shut": 0.18, "BUST": 0.02, "fraud": 0.3}, True, ["bust", "fraud"], None),
    ],
)
def test_a_category_that_no_model_reads(now, decides, named, cause):
    column = Watched("status", True, decides=decides, named=frozenset(named))
    before = stored(column, statuses(0, open=0.8, shut=0.18, bust=0.02))
    found = find_breakage(column, before, stored(column, statuses(1, **now)))
    assert cause in found.likely_cause if cause else found is None


def test_a_rare_number_that_a_rule_names_may_not_vanish():
    column, codes = Watched("code", decides=True, named=frozenset(["7"])), pd.Series(np.arange(9000.0) % 200)
    found = find_breakage(column, stored(column, codes), stored(column, codes.replace(7, 8)))
    assert (found.figure, found.before, found.now) == ("the share that is 7", "0.5%", "0.0%")


@pytest.mark.parametrize("kinds", [1, 300, 600, 5000])
def test_a_month_that_moves_on_and_postcodes_are_no_breakage_and_take_little_room(kinds):
    column, random = Watched("place", True), np.random.default_rng(0)
    before, now = (
        stored(column, pd.Series(random.integers(kinds, size=3000) + night * (kinds == 1)).astype(str))
        for night in range(2)
    )
    assert find_breakage(column, before, now) is None and len(now.categories) < 400
