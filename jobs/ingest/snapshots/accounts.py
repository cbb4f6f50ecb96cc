"""Bring each account's snapshots together, in order of date."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.behaviour.calendar import Calendar
from credit_models.behaviour.panel import Panel, sort_keys
from scorehouse.jobs.engines.dataset import Dataset, assigned
from scorehouse.jobs.ingest.arrays import one_array
from scorehouse.jobs.ingest.hashing import xxhash64
from scorehouse.jobs.ingest.names import ACCOUNT, CAUSE, KEY
from scorehouse.jobs.ingest.typed import REPEATED_KEY, with_cause

NO_DATE = "no date"
_KEY_HASH = "__hash"
_BATCH_ROWS = 131_072
# Where rows with no date stand, before any period.
_NEVER = np.datetime64("-9999-01-01")


def by_account(datasets: Sequence[Dataset], date: str) -> Dataset:
    """Each batch has whole accounts, numbered in ACCOUNT, and a CAUSE for rows that repeat a date or have none."""
    files = [file for each in datasets for file in each.files()]
    return Dataset(datasets[0].engine, files, datasets[0].scratch).grouped(KEY, partial(_sorted, date))


def key_hashes(batch: pa.Table) -> np.ndarray:
    return (
        batch[_KEY_HASH].to_numpy().view(np.uint64)
        if _KEY_HASH in batch.column_names
        else xxhash64(batch[KEY])
    )


def with_key_hashes(batch: pa.Table) -> pa.Table:
    """For a scan that needs them more than once. They are kept signed, as Spark has no unsigned type."""
    return assigned(batch, {_KEY_HASH: key_hashes(batch).view(np.int64)})


def panel_of(batch: pa.Table, date: str, calendar: Calendar) -> Panel:
    return Panel(batch[ACCOUNT].to_numpy(), days_of(batch[date]), calendar)


def days_of(dates: pa.ChunkedArray) -> np.ndarray:
    return (
        dates.cast(pa.int32()).fill_null(_NEVER.astype(int)).to_numpy().astype(np.int64).view("datetime64[D]")
    )


def _sorted(date: str, group: pa.Table) -> Iterator[pa.Table]:
    accounts = one_array(group[KEY]).dictionary_encode().indices.fill_null(0).to_numpy().astype(np.int64)
    # A row with no key is nobody's past.
    keyless = np.flatnonzero(group[KEY].is_null())
    accounts[keyless] = len(group) + np.arange(len(keyless))
    keys = sort_keys(accounts, days_of(group[date]))
    # Snapshots mostly list their accounts in one order, and then a merge is ten times as fast.
    order = keys.argsort(kind="stable" if (keys[1:] < keys[:-1]).sum() < len(keys) / 100 else None)
    accounts, keys = accounts[order], keys[order]
    cuts = np.unique(accounts.searchsorted(accounts[::_BATCH_ROWS]))
    for start, end in pairwise([0, *cuts[1:], len(group)]):
        batch, own = group.take(order[start:end]), keys[start:end]
        causes = batch[CAUSE]
        if len(repeats := own[1:][own[1:] == own[:-1]]):
            causes = with_cause(
                causes, REPEATED_KEY, np.isin(own, repeats) & batch[date].is_valid().to_numpy()
            )
        if batch[date].null_count:
            causes = with_cause(causes, NO_DATE, pc.and_(batch[date].is_null(), causes.is_null()).to_numpy())
        yield assigned(batch, {ACCOUNT: accounts[start:end], CAUSE: causes})
