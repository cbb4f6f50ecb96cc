"""Count moves and cohorts in one scan of whole accounts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.behaviour.rolls import REJECTED, Steps, count_accounts, count_moves
from credit_models.behaviour.states import States
from credit_models.behaviour.vintages import count_cohorts, months
from scorehouse.jobs.engines.dataset import Total
from scorehouse.jobs.ingest.arrays import one_array
from scorehouse.jobs.ingest.names import ACCOUNT, CAUSE, KEPT, KEY
from scorehouse.jobs.ingest.snapshots.accounts import days_of, panel_of
from scorehouse.jobs.ingest.snapshots.outcomes import IS_BAD
from scorehouse.jobs.ingest.typed import is_unsound

BALANCE = "__exposure"
_MOST_VALUES = 20_000


class RollCounts(NamedTuple):
    moves: pd.DataFrame
    accounts: pd.Series
    cohorts: pd.Series
    # Rows, by what is odd in them.
    anomalies: pd.Series


@dataclass(frozen=True)
class RollCounter:
    """`state_reads` and `bad_reads` are the files' columns behind the state and behind IS_BAD."""

    steps: Steps
    states: States
    dating: str
    by: str
    opened: str | None
    opened_codes: Sequence[float]
    state_reads: Sequence[str]
    bad_reads: Sequence[str]

    @property
    def total(self) -> Total[RollCounts]:
        return Total(self._count, _added)

    def _count(self, batch: pa.Table) -> RollCounts:
        rows, has_key = self._rows(batch), batch[KEY].is_valid().to_numpy()
        anomalies = {
            "keyless": (~has_key).sum(),
            "negative": (rows["balance"] < 0).sum(),
            "blank": (rows["balance"].isna() & has_key).sum(),
        }
        rows = rows[has_key]
        counts = (count(rows, self.steps) for count in (count_moves, count_accounts, count_cohorts))
        return RollCounts._make([*counts, pd.Series(anomalies)])

    def _rows(self, batch: pa.Table) -> pd.DataFrame:
        def column(name: str | None, otherwise: object) -> np.ndarray:
            return batch[name].to_numpy() if name in batch.column_names else np.full(len(batch), otherwise)

        panel = panel_of(batch, self.dating, self.steps.calendar)
        values = one_array(batch[self.by]).dictionary_encode(null_encoding="encode")
        states = self.states.of(values.dictionary.to_pandas())[values.indices.to_numpy()]
        is_bad = column(IS_BAD, False) & ~is_unsound(batch[CAUSE], self.bad_reads)
        bad_so_far = np.cumsum(is_bad)
        is_bad_later = bad_so_far[panel.accounts.searchsorted(panel.accounts, "right") - 1] > bad_so_far
        if self.opened and batch[self.opened].type == pa.date32():
            opened = np.where(batch[self.opened].is_null(), np.nan, months(days_of(batch[self.opened])))
        else:
            age = column(self.opened, np.nan)
            opened = panel.by_day(months) - np.where(np.isin(age, self.opened_codes), np.nan, np.floor(age))
        return pd.DataFrame(
            {
                "account": batch[ACCOUNT].to_numpy(),
                "place": panel.by_day(self.steps.place),
                "state": np.where(is_unsound(batch[CAUSE], self.state_reads), REJECTED, states),
                "balance": column(BALANCE, np.nan),
                "kept": column(KEPT, True),
                "is_bad": is_bad,
                "risk": 2 * is_bad + (is_bad_later & ~is_bad),
                "opened": opened,
            }
        )


def _added(first: RollCounts, second: RollCounts) -> RollCounts:
    return RollCounts._make(one.add(other, fill_value=0) for one, other in zip(first, second, strict=True))


def rows_by_value(name: str, reads: Sequence[str]) -> Total[pd.Series]:
    """Of the lowest values, which are the same however the rows are divided."""
    return Total(partial(_values, name, reads), lambda one, other: _lowest(one.add(other, fill_value=0)))


def _values(name: str, reads: Sequence[str], batch: pa.Table) -> pd.Series:
    sound = batch[name].filter(~is_unsound(batch[CAUSE], reads)).drop_null()
    values, rows = pc.value_counts(sound).flatten()
    return _lowest(pd.Series(rows.to_numpy(), values.to_pandas()))


def _lowest(rows: pd.Series) -> pd.Series:
    return rows.sort_index().head(_MOST_VALUES)
