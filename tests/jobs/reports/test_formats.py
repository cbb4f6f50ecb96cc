import numpy as np
import pytest

from scorehouse.jobs.reports.formats import with_short_cuts, written


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (0.1234, "percent", "12.3%"),
        (0.0012, "percent", "0.12%"),
        (1e-6, "percent", "< 0.01%"),
        (-1e-9, "figure", "0.000"),
        (1e-9, "p", "< 0.001"),
        (np.True_, "text", "yes"),
        (np.nan, "count", "\N{EN DASH}"),
    ],
)
def test_figures(value, style, text):
    assert written(value, style) == text


def test_a_long_cut_is_never_rounded_up_past_a_value():
    assert with_short_cuts(["(0.5, 0.9999999]", "0.9999999 < x <= 2"]) == [
        "(0.5, 0.9999…]",
        "0.9999… < x <= 2",
    ]


def test_close_cuts_stay_distinct():
    labels = ["(0.01000001, 0.01000002]"]
    assert with_short_cuts(labels) == labels
