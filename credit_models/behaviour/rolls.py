"""Moves between states from one snapshot to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from credit_models.behaviour.calendar import Calendar, Days
from credit_models.behaviour.states import CLOSED, MOVES, OPENED, States

# In place of a state: the account has not come or has gone; its row was rejected; it is away, and comes back.
_OFF_BOOK, REJECTED, _AWAY = -1, -2, -3
RARE = "(others)"


@dataclass(frozen=True)
class Steps:
    """Snapshots by their last days, and the place of the one that is a step after each, or -1 if that is missing."""

    calendar: Calendar
    days: Sequence[date]
    following: np.ndarray

    @classmethod
    def of(cls, calendar: Calendar, days: Sequence[date]) -> Self:
        slots, step = calendar.slot(list(days)), calendar.every.count
        gaps = slots[None, :] - slots[:, None]
        off = np.where(gaps > 0, np.abs(gaps - step), np.inf)
        nearest, places = off.argmin(axis=1), np.arange(len(slots))
        # A holiday can move a snapshot. Then each of the two is the other's nearest.
        paired = (off.argmin(axis=0)[nearest] == places) & (off.min(axis=1) <= calendar.longest_step - step)
        return cls(calendar, days, np.where(paired, nearest, -1))

    def place(self, days: Days) -> np.ndarray:
        return self.calendar.slot(list(self.days)).searchsorted(self.calendar.slot(days))

    @property
    def preceding(self) -> np.ndarray:
        places = np.full(len(self.days), -1)
        places[self.following[self.following >= 0]] = np.flatnonzero(self.following >= 0)
        return places


def count_moves(rows: pd.DataFrame, steps: Steps) -> pd.DataFrame:
    """The `accounts`, `balance`, those `priced` and their `risk`, by `place`, state `before` and state `after`.

    `rows` are whole accounts in order of date, with `account`, `place`, `state`, `balance`, `risk` and `kept`.
    An account's last row in a snapshot stands for it.
    """
    width = len(steps.days)
    keys = (rows["account"] * width + rows["place"]).to_numpy()
    is_last = np.diff(keys, append=-1) != 0
    rows, keys = rows[is_last], keys[is_last]
    accounts, places, states = (rows[name].to_numpy() for name in ("account", "place", "state"))
    following, preceding, kept = steps.following[places], steps.preceding[places], rows["kept"].to_numpy()

    wanted = accounts * width + following
    at = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    comes_back = (accounts[at] == accounts) & (keys[at] > wanted)
    after = np.select([keys[at] == wanted, comes_back], [states[at], _AWAY], _OFF_BOOK)
    is_first = np.diff(accounts, prepend=-1) != 0
    rows = rows.assign(accounts=1, priced=rows["balance"].notna(), balance=rows["balance"].clip(lower=0))
    moves = pd.concat(
        [
            rows.assign(before=states, after=after)[(following >= 0) & kept],
            rows.assign(place=preceding, before=_OFF_BOOK, after=states)[is_first & (preceding >= 0) & kept],
        ]
    )
    return moves.groupby(["place", "before", "after"])[["accounts", "balance", "priced", "risk"]].sum()


def count_accounts(rows: pd.DataFrame, steps: Steps) -> pd.Series:
    """How many different accounts start a move in each state."""
    starting = rows[(steps.following[rows["place"]] >= 0) & rows["kept"]]
    return starting[["account", "state"]].drop_duplicates()["state"].value_counts()


def risk_of(counts: pd.DataFrame, states: States) -> np.ndarray:
    """Each state's mean, and the highest for one that no move starts from: accounts end there."""
    sums = counts.groupby("before")[["risk", "accounts"]].sum().reindex(range(len(states)))
    return (sums["risk"] / sums["accounts"]).fillna(np.inf).to_numpy()


def left_out(counts: pd.DataFrame) -> tuple[int, int]:
    """The moves that have a rejected row at one end, and those of accounts that skip a snapshot."""
    moves = counts.reset_index()
    rejected = (moves[["before", "after"]] == REJECTED).any(axis=1)
    away = ~rejected & (moves["after"] == _AWAY)
    return int(moves["accounts"][rejected].sum()), int(moves["accounts"][away].sum())


def roll_table(counts: pd.DataFrame, steps: Steps, states: States) -> pd.DataFrame:
    """A row per pair of dates and of states, in order. Shares are of all that left the state on that date."""
    moves = counts.reset_index().astype({"accounts": np.int64})
    moves = moves[(moves[["before", "after"]] >= _OFF_BOOK).all(axis=1)]
    positions = np.append(states.order.argsort(), len(states))
    moves = moves.iloc[np.lexsort([positions[moves["after"]], positions[moves["before"]], moves["place"]])]
    before, after, places = (moves[name].to_numpy() for name in ("before", "after", "place"))
    priced = moves.groupby(["place", before == _OFF_BOOK])["priced"].transform("sum") > 0
    moves = moves.assign(balance=moves["balance"].where(priced))
    whole = moves.groupby(["place", "before"])[["accounts", "balance"]].transform("sum")
    days = np.array(steps.days)
    return pd.DataFrame(
        {
            "from_date": days[places],
            "to_date": days[steps.following[places]],
            "from_state": np.array([*states.labels, OPENED])[before],
            "to_state": np.array([*states.labels, CLOSED])[after],
            "move": [
                "opened" if old == _OFF_BOOK else "closed" if new == _OFF_BOOK else states.move(old, new)
                for old, new in zip(before, after, strict=True)
            ],
            "accounts": moves["accounts"],
            "share": moves["accounts"] / whole["accounts"],
            "balance": moves["balance"],
            "balance_share": moves["balance"] / whole["balance"],
        }
    ).reset_index(drop=True)


def state_table(accounts: pd.Series, rolls: pd.DataFrame, states: States) -> pd.DataFrame:
    """The states that occur, in order, each with the different accounts that start a move in it."""
    table = pd.DataFrame({"state": states.labels, "level": states.levels})
    table = table.assign(accounts=accounts.reindex(table.index).fillna(0).astype(np.int64)).iloc[states.order]
    table = table[table["state"].isin({*rolls["from_state"], *rolls["to_state"]})]
    return table.assign(position=range(len(table))).reset_index(drop=True)


def pooled(
    rolls: pd.DataFrame, states: Sequence[str], named: Sequence[str], by: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Over all dates, the shares of `by` that go from each of these states to each that is `named`, and by MOVES.

    Moves to any other state come under RARE.
    """
    rolls = rolls[rolls["from_state"].isin(states)]
    rolls = rolls.assign(to_state=rolls["to_state"].where(rolls["to_state"].isin([*named, CLOSED]), RARE))
    whole = rolls.groupby("from_state")[by].sum().reindex(states)

    def shares(column: str, names: Sequence[str], always: Sequence[str]) -> pd.DataFrame:
        shown = [name for name in names if name in {*always, *rolls[column]}]
        sums = rolls.groupby(["from_state", column])[by].sum().unstack().reindex(index=states, columns=shown)
        return sums.astype(float).fillna(0).div(whole.where(whole > 0), axis=0)

    by_state = shares("to_state", [*named, RARE, CLOSED], states)
    return by_state, shares("move", MOVES, ("forward", "stay", "cure"))


def forward_rates(rolls: pd.DataFrame, smallest: int) -> pd.DataFrame:
    """The share of accounts that roll forward, by the later date and the state, where they are at least so many."""
    rolls = rolls.assign(forward=rolls["accounts"].where(rolls["move"] == "forward", 0))
    sums = rolls.groupby(["to_date", "from_state"])[["forward", "accounts"]].sum()
    return (sums["forward"] / sums["accounts"]).where(sums["accounts"] >= smallest).unstack()
