from credit_models.scorecard.model import Scorecard
from tests.jobs.handmade import empty_portfolio, guarded_loans, publish, register


def test_a_backdated_promotion_names_the_backfill_for_just_the_dates_that_it_outdates(tmp_path):
    portfolio, (frame, bad) = empty_portfolio(tmp_path), guarded_loans(1000)
    first, second = (register(portfolio, Scorecard(), frame, bad) for _ in range(2))
    for day, version in enumerate([first, first, first, second, first, first], start=1):
        publish(portfolio, version, f"2026-01-0{day}", frame[:2].set_axis(["a", "b"]))
    assert "backfill" not in portfolio.succeed("models", "promote", "v1", "--effective", "2026-01-06")
    said = portfolio.succeed("models", "promote", "v2", "--effective", "2026-01-02")
    assert [line.strip() for line in said.splitlines() if "backfill" in line] == [
        "scorehouse backfill --from 2026-01-02 --to 2026-01-03 --force",
        "scorehouse backfill --from 2026-01-05 --to 2026-01-05 --force",
    ]
    (tmp_path / "scorehouse.yaml").rename(tmp_path / "my cards.yaml")
    said = portfolio.succeed("models", "promote", "v2", "--effective", "2026-01-05", "-c", "my cards.yaml")
    assert "--force -c 'my cards.yaml'" in said
