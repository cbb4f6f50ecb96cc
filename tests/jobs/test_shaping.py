"""A column's keys for shaping its bins reach the card."""

import pytest

from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.training.estimators import build_estimator
from tests.jobs.handmade import empty_portfolio, guarded_loans


def configured(folder, income, **settings):
    portfolio = empty_portfolio(folder)
    portfolio.configure(columns={"age": "numeric", "income": income}, **settings)
    return build_estimator(portfolio.config, "scorecard")


def test_places_labels_and_the_scale_reach_the_card(tmp_path):
    income = {"bins": [0.5], "place": {"missing": 0}, "labels": ["low", "high"]}
    card = configured(tmp_path, income, scaling={"pdo": 50}).fit(*guarded_loans())
    table = card.points_table().query("feature == 'income'").set_index("bin")
    assert table.points["missing"] == table.points["low"] < table.points["high"] - 50
    assert table.note["missing"] == "scored with low"


@pytest.mark.parametrize(
    ("income", "settings", "message"),
    [
        ({"place": {"missing": 0}, "missing": "worst"}, {}, "both say what a missing value gets"),
        ({"place": {"missing": 0}}, {"preparation": {"impute": "median"}}, "fills them first"),
        ({"labels": ["low", "high"]}, {}, "needs `bins`"),
    ],
)
def test_settings_at_odds_are_refused_before_any_data_is_read(tmp_path, income, settings, message):
    with pytest.raises(UsageError, match=message):
        configured(tmp_path, income, **settings)
