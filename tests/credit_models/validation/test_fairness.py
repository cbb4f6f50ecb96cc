import numpy as np
import pandas as pd
import pytest

from credit_models.validation.fairness import group_table, protected_groups


def sizes(values, smallest=10):
    return protected_groups(pd.Series(values), smallest).value_counts().to_dict()


def test_spellings_merge_and_small_groups_pool():
    values = ["F"] * 10 + ["f"] * 5 + [None] * 12 + ["X"] * 6 + ["Y"] * 6
    assert sizes(values) == {"F": 15, "(missing)": 12, "(others)": 12}


def test_a_pool_that_is_itself_small_is_left_out():
    assert sizes(["F"] * 10 + ["X"]) == {"F": 10}


def test_few_numbers_stay_and_many_are_banded():
    assert sizes([1.0] * 10 + [2.0] * 11) == {"1": 10, "2": 11}
    banded = sizes(np.arange(1.0, 101))
    assert banded == dict.fromkeys(
        ["up to 20", "over 20 to 40", "over 40 to 60", "over 60 to 80", "over 80"], 20
    )


def test_the_ratio_is_against_the_named_group_approved_most():
    groups = protected_groups(pd.Series(["a"] * 4 + ["b"] * 4 + [None] * 4), 2)
    approved = np.array([1, 1, 1, 0, 1, 0, 0, 0, 1, 1, 1, 1], bool)
    table = group_table(groups, ~approved, np.where(approved, 0.1, 0.5), approved, np.ones(12)).set_index(
        "label"
    )
    assert table.approval_ratio.to_dict() == pytest.approx({"a": 1, "b": 1 / 3, "(missing)": 4 / 3})
    assert table.loc["b", ["mean_pd", "bad_rate", "auc"]].tolist() == pytest.approx([0.4, 0.75, 1])
