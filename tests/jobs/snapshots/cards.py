"""A small portfolio of monthly snapshots."""

import json
from datetime import date

import pandas as pd

from scorehouse.expectations.draft import draft_suite
from scorehouse.jobs.demo.cards import card_snapshots
from tests.portfolio import Portfolio

COLUMNS = ["account_id", "month_end", "product", "credit_limit", "balance", "payment", "dpd"]
MONTHS = [each[COLUMNS] for each in card_snapshots(1200, 12, date(2025, 12, 31))]
DAYS = [each["month_end"].iloc[0] for each in MONTHS]
CONFIG = """
history: {path: history.csv, date: month_end}
key: account_id
target: {ever: dpd >= 60, within: 2 months}
columns:
  product: category
  credit_limit: numeric
  balance: numeric
  payment: numeric
  dpd: numeric
  use: {expression: balance / credit_limit}
  mean_use: {of: use, over: 3 months, take: mean, force: true}
  times_late: {of: dpd > 0, over: 4 months, take: count, force: true}
  paid: {of: payment, over: 2 months, take: sum}
features: [product, dpd, mean_use, times_late]
"""
SCORES = """
    select * exclude (run_id, as_of_date) from scores join inputs using (account_id, as_of_date, run_id)
    where as_of_date = '{}' order by account_id
"""


class Cards(Portfolio):
    @classmethod
    def started(cls, folder):
        (folder / "drops").mkdir(parents=True)
        (folder / "scorehouse.yaml").write_text(CONFIG)
        (folder / "suite.json").write_text(json.dumps(draft_suite({}, {})))
        pd.concat(MONTHS[:10]).to_csv(folder / "history.csv", index=False)
        cards = cls(folder)
        for day, month in zip(DAYS[10:], MONTHS[10:], strict=True):
            cards.write_drop(day, month)
        return cards

    def scores(self, day=DAYS[-1]):
        return self.query(SCORES.format(day)).set_index("account_id")

    def scored(self, *options, day=DAYS[-1]):
        self.succeed("score", "--date", day, "--no-monitor", *options)
        return self.scores(day)
