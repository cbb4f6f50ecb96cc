import numpy as np
import pytest

from benchmarks.quality import calibration, splits
from tests.real_data import data_file


def test_calibration_worked_by_hand():
    pds = np.array([0.1] * 18 + [0.5, 0.7])
    bad = np.array([1] * 4 + [0] * 14 + [0, 1])
    assert calibration(bad, pds) == pytest.approx({"PD ratio": 3 / 5, "riskiest tenth": 0.6 / 0.5})


def test_seeds_change_the_training_rows_and_never_the_test_rows():
    first, second, *_ = splits(data_file(""), "Taiwan")
    assert first.test.index.equals(second.test.index) and set(first.test.index % 10) == {0, 1, 2}
    assert not first.train.index.equals(second.train.index) and min(first.train.index % 10) == 3
    assert len(first.train) == pytest.approx(0.8 * 21_000, rel=0.02)
    assert not {"ID", "SEX", "MARRIAGE"} & set(first.train)
    assert first.special_codes["PAY_0"] == [-2, -1]
