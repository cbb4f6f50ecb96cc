import pandas as pd
import pytest

from credit_models.validation.out_of_time import out_of_time_cut


@pytest.mark.parametrize(
    ("by_date", "by_first_date", "cut"),
    [
        ([10, 10, 10, 10, 10], [10, 10, 10, 10, 10], (4, True)),
        ([99, 1], [99, 1], (1, True)),
        ([10, 10, 10, 10, 10], [12, 11, 10, 9, 8], (4, True)),
        ([10, 20, 30, 40, 50], [50, 40, 30, 20, 10], (3, False)),
        ([10, 10, 10, 10, 10], [50], None),
        ([10, 10, 10, 10, 11], [50, 0, 0, 0, 1], None),
        ([10], [10], None),
    ],
    ids=["a row each", "two dates", "some return", "all stay", "same accounts", "one newcomer", "one date"],
)
def test_the_cut_is_as_far_out_of_time_as_the_accounts_allow(by_date, by_first_date, cut):
    assert out_of_time_cut(pd.Series(by_date), pd.Series(by_first_date), 0.2) == cut
