import numpy as np
import pytest
from scipy.special import expit

from credit_models import bin_variable
from credit_models.binning.edges import roundest
from credit_models.binning.labels import range_labels

RANDOM = np.random.default_rng(0)
NORMAL, CHANCE = RANDOM.normal(size=6000), RANDOM.random(6000)
BAD = expit(NORMAL - 1.5) > CHANCE


def test_the_roundest_number_by_hand():
    low, high = np.array([[24_310, 26_100], [-3, 0.2], [0.1234, 0.1301], [-0.36, -0.31], [7, 7], [91, 180]]).T
    assert roundest(low, high)[0].tolist() == [25_000, 0, 0.13, -0.35, 7, 100]


@pytest.mark.parametrize(
    "method", ["optimal", "chimerge", "best_ks", "equal_frequency", "equal_width", "kmeans"]
)
@pytest.mark.parametrize(
    "values",
    [NORMAL, NORMAL / 7e6, np.exp(NORMAL + 10).round(), (NORMAL * 2).round() / 3, (NORMAL * 9).round()],
    ids=["plain", "tiny", "money", "thirds", "count"],
)
def test_edges_have_few_digits_and_are_whole_for_whole_values(method, values):
    cuts = bin_variable(values, BAD, method=method).bins
    assert len(cuts) > 2 and all(float(f"{cut:.4g}") == cut for cut in cuts)
    assert (values % 1).any() or not np.mod(cuts, 1).any()


def test_values_that_differ_only_in_late_digits_still_get_bins():
    assert bin_variable(20_260_000 + (NORMAL * 100).round(), BAD).iv > 0.7


@pytest.mark.parametrize("spread", [1, 10])
def test_no_edge_lies_a_rounding_error_under_a_value(spread):
    values = (13 + 3 * spread * NORMAL).round() / 10 / 100
    cuts = np.array(bin_variable(values, BAD, max_bins=30).bins)
    as_written = np.array([float(f"{value:.10g}") for value in values])
    assert (as_written != values).any() and len(cuts) > 5
    assert (np.searchsorted(cuts, values) == np.searchsorted(cuts, as_written)).all()


def test_a_popular_amount_makes_no_sliver():
    amounts = np.where(np.arange(6000) % 15, 1000 + np.arange(6000) % 1361 * 25, 25_000)
    cuts = bin_variable(amounts, np.where(amounts == 25_000, 0.5, 0.1) > CHANCE).bins
    assert 25_000 in cuts and np.diff(cuts).min() >= 500


def test_ranges_in_words():
    assert range_labels([0, 1, 24, 25_000], True) == [
        "up to 0",
        "1",
        "2 to 24",
        "25 to 25,000",
        "25,001 or more",
    ]
    assert range_labels([0.00005, 2.5], True) == ["up to 0.00005", "over 0.00005 to 2.5", "over 2.5"]
    assert range_labels([1999, 2005], True)[1] == "2000 to 2005"
    assert range_labels([2500, 7500.5, 25_000], False)[1:3] == [
        "over 2,500 to 7,500.5",
        "over 7,500.5 to 25,000",
    ]
