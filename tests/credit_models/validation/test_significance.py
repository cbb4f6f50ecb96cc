import numpy as np
import pytest
from scipy import stats

from credit_models.metrics import auc_with_error
from credit_models.validation.significance import (
    auc_decline,
    auc_interval,
    calibration_by,
    calibration_table,
    miscalibration_p,
)


def test_the_jeffreys_test_matches_its_check_value():
    row = calibration_table(np.array([1000.0]), np.array([15.0]), np.array([10.0])).iloc[0]
    assert (row.mean_pd, row.bad_rate) == (0.01, 0.015)
    assert row.jeffreys_p == pytest.approx(0.063228, abs=1e-6)
    assert (row.bad_rate_low, row.bad_rate_high) == pytest.approx(stats.beta.interval(0.95, 15.5, 985.5))


def test_the_interval_reaches_the_observed_rate_when_none_or_all_default():
    table = calibration_table(np.array([20.0, 20.0]), np.array([0.0, 20.0]), np.array([1.0, 1.0]))
    assert (table.bad_rate_low[0], table.bad_rate_high[1]) == (0, 1)


def test_groups_are_weighted_and_empty_ones_left_out():
    table = calibration_by(
        np.array([0, 0, 2]), np.array([True, False, False]), np.array([0.5, 0.1, 0.2]), np.array([1.0, 3, 2])
    )
    assert table.index.tolist() == [0, 2]
    assert table[["accounts", "defaults", "mean_pd"]].to_numpy() == pytest.approx(
        np.array([[4, 1, 0.2], [2, 0, 0.2]])
    )


def test_the_decline_test_matches_values_worked_by_hand():
    # Bads at 2 and 4 beat 1/2 and all of the goods at 1, 2 and 3: variance 1/8, over 2 bads.
    # The goods lie below 1, 3/4 and 1/2 of the bads: variance 1/16, over 3 goods. The sum is 1/12.
    auc, error = auc_with_error(np.array([0, 0, 0, 1, 1], bool), np.array([1, 2, 3, 2, 4]), np.ones(5))
    assert (auc, error**2) == pytest.approx((0.75, 1 / 12))
    assert auc_decline(0.9, 0, auc, error) == pytest.approx((0.519615, 0.301666), abs=1e-6)
    # With a variance of 1/6 in training, the difference has one of 1/4.
    assert auc_decline(0.9, 6**-0.5, auc, error) == pytest.approx((0.3, 0.382089), abs=1e-6)
    assert auc_interval(auc, error) == pytest.approx((0.184207, 1), abs=1e-6)


@pytest.mark.parametrize("error", [0.0, np.nan])
def test_no_decline_is_claimed_without_an_error(error):
    assert np.isnan(auc_decline(0.9, 0.01, 0.5, error)).all()


def test_a_pd_can_be_off_either_way():
    accounts, defaults = np.array([1000.0, 6000, 10]), np.array([15.0, 552, 0])
    table = calibration_table(accounts, defaults, accounts * [0.01, 0.113, 1e-6])
    too_high = stats.beta.sf(0.113, 552.5, 5448.5)
    assert miscalibration_p(table).tolist() == pytest.approx([2 * 0.063228, 2 * too_high, 1], rel=1e-4)
