import numpy as np
import pytest

from credit_models.integrity.row_floor import fewest_rows


def blocked(counts, accepted=()):
    """The places of the counts that fall under the floor. Those not accepted are not published."""
    published, marks, found = [counts[0]], [False], []
    for place, count in enumerate(counts[1:], start=1):
        short = count < fewest_rows(published, marks)
        found += [place] * int(short)
        if not short or place in accepted:
            published.append(count)
            marks.append(short)
    return found


def test_the_first_floor_is_nine_tenths_and_does_not_slide():
    assert fewest_rows([3000], [False]) == pytest.approx(2700)
    assert blocked([3000, 2710, 2450]) == [2]


def test_a_steady_portfolio_is_held_to_its_own_change():
    steady = [3000, 3004, 2998, 3001, 3000]
    assert blocked([*steady, 2710, 2990]) == [5]
    assert blocked([*steady, 2950, 2900, 2850]) == [6, 7]


def test_an_accepted_fall_is_the_new_level():
    assert blocked([3000] * 5 + [2000, 1995, 1700], accepted=[5]) == [5, 7]


def test_run_off_growth_and_noise_pass():
    random = np.random.default_rng(0)
    for pace, noise in ((-0.02, 0.002), (0.05, 0.01), (0, 0.003)):
        assert not blocked((50_000 * np.exp(np.cumsum(random.normal(pace, noise, 60)))).round())


def test_a_young_portfolio_is_not_blocked_for_its_ordinary_noise():
    sizes = 50_000 * np.exp(np.random.default_rng(0).normal(0, 0.03, (300, 8)).cumsum(axis=1))
    assert sum(bool(blocked(each.round())) for each in sizes) < 0.15 * len(sizes)
    assert not blocked([1232, 1224, 1335, 1380, 1298])


def test_a_quiet_weekend_is_learned_from_two():
    assert blocked(([1000] * 5 + [300] * 2) * 8, accepted=range(14)) == [5]
