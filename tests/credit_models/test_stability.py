from math import log

import numpy as np
import pytest

from credit_models.stability import herfindahl, stability_index, stability_noise, stability_terms


def test_the_index_matches_a_value_worked_by_hand():
    # 0.1 ln(0.5/0.4) + 0 + 0.1 ln(0.3/0.2)
    terms = stability_terms(np.array([500, 300, 200]), np.array([40, 30, 30]))
    assert terms == pytest.approx([0.0223144, 0, 0.0405465], abs=1e-7)
    assert stability_index(np.array([500, 300, 200]), np.array([40, 30, 30])) == pytest.approx(0.0628609)


def test_a_bin_empty_on_one_side_counts_half_a_row_and_one_empty_on_both_counts_nothing():
    terms = stability_terms(np.array([99.5, 0, 0]), np.array([50, 0, 50]))
    assert terms == pytest.approx([0.495 * log(0.995 / 0.5), 0, 0.495 * log(0.5 / 0.005)])


@pytest.mark.parametrize("rows", [100, 1000])
def test_samples_of_one_population_pass_the_noise_about_as_often_as_stated(rows):
    random, shares = np.random.default_rng(0), np.array([0.1, 0.2, 0.3, 0.25, 0.15])
    pairs = [(random.multinomial(2000, shares), random.multinomial(rows, shares)) for _ in range(2000)]
    passed = [stability_index(*pair) > stability_noise(*pair, 0.05) for pair in pairs]
    assert np.mean(passed) == pytest.approx(0.05, abs=0.02)


def test_concentration():
    assert herfindahl(np.array([50, 30, 20, 0])) == pytest.approx(0.25 + 0.09 + 0.04)
