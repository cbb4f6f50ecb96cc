import numpy as np
import pytest

from credit_models.binning.bins import Bins
from credit_models.binning.counts import Counts
from credit_models.features import Feature
from credit_models.validation.observations import Observations
from credit_models.validation.vintages import counts_by_vintage, vintage_sizes, vintage_table, vintages_of


@pytest.mark.parametrize(
    ("months", "first", "last"),
    [
        (12, "2000-01", "2000-12"),
        (13, "2000 Q1", "2001 Q1"),
        (48, "2000", "2003"),
        (240, "2000-2001", "2018-2019"),
    ],
)
def test_periods_are_the_shortest_that_are_few_enough(months, first, last):
    dates = (np.datetime64("2000-01") + np.arange(months)).astype("datetime64[D]")[::-1]
    vintage, names = vintages_of(dates)
    assert (names[vintage[-1]], names[vintage[0]]) == (first, last) == (names[0], names[-1])


def test_figures_match_values_worked_by_hand():
    column, bad = np.array([0.0, 0, 1, 1] * 2), np.array([0, 1, 0, 1] * 2, bool)
    weights, vintage = np.array([60.0, 10, 20, 10, 20, 10, 60, 10]), np.repeat([0, 1], 4)
    training = Counts.of(Bins(Feature("x"), (0.5,)), column, bad.astype(int), weights, 2, weights)
    sizes = vintage_sizes(Observations(weights), bad, weights, vintage, 2)
    table = vintage_table(
        training, counts_by_vintage(training, column, bad, weights, vintage, 2), sizes, ["a", "b"], 0.001
    )
    # From halves to 0.7 and 0.3; goods split 3 to 1, and bads evenly.
    assert table.psi.tolist() == pytest.approx([0.2 * np.log(0.7 / 0.3)] * 2)
    assert table.iv.tolist() == pytest.approx([0.25 * np.log(3)] * 2)
    assert table.bad_rate.tolist() == [0.2, 0.2]
