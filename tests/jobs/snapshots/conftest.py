import pytest

from tests.jobs.snapshots.cards import DAYS, Cards


@pytest.fixture(scope="session")
def _cards_once(tmp_path_factory):
    cards = Cards.started(tmp_path_factory.mktemp("cards"))
    cards.succeed("train")
    cards.succeed("score", "--date", DAYS[-1], "--no-monitor")
    return cards


@pytest.fixture
def cards(_cards_once, tmp_path):
    """Ten months of history and two drops, with a scorecard and the last date published."""
    return Cards(_cards_once.copy_to(tmp_path / "cards").folder)
