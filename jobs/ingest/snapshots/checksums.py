"""Checksums of snapshots, which tell by content whether one has changed."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from credit_models.behaviour.calendar import Calendar
from credit_models.behaviour.panel import run_starts
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Total
from scorehouse.jobs.ingest.hashing import xxhash64
from scorehouse.jobs.ingest.names import CAUSE
from scorehouse.jobs.ingest.snapshots.accounts import days_of, key_hashes
from scorehouse.jobs.ingest.snapshots.finder import Snapshot, SnapshotFinder
from scorehouse.jobs.ingest.snapshots.windows import past_schema
from scorehouse.jobs.ingest.typed import is_unsound

# By slot, a sum of hashes for each column that is read.
Checksums = dict[int, np.ndarray]


def checksums_of(schema: Schema) -> Total[Checksums]:
    assert schema.snapshots
    calendar = Calendar.of(schema.snapshots.every)
    return Total(partial(_hashes, list(schema.read), schema.snapshots.date, calendar), _added)


def _hashes(names: Sequence[str], dating: str, calendar: Calendar, batch: pa.Table) -> Checksums:
    """They do not depend on the order of the rows, or on the file's format."""
    starts = run_starts(dates := days_of(batch[dating]).view(np.int64))
    days, distinct = pd.factorize(dates[starts])
    slots, places = np.unique(calendar.slot(distinct.view("datetime64[D]")), return_inverse=True)
    # An odd factor loses nothing, so no change to one value can go unseen.
    accounts, sums = key_hashes(batch) | np.uint64(1), np.zeros((len(names), len(slots)), np.uint64)
    for own, name in zip(sums, names, strict=True):
        column = batch[name]
        bits = (
            column.fill_null(np.nan).to_numpy().view(np.uint64)
            if column.type == pa.float64()
            else xxhash64(column)
        )
        if column.null_count:
            # An unreadable value rejects its account, and a blank does not.
            bits = bits + (is_unsound(batch[CAUSE], [name]) & column.is_null().to_numpy())
        np.add.at(own, places[days], np.add.reduceat(accounts * (bits ^ bits >> np.uint64(32)), starts))
    return dict(zip(slots.tolist(), sums.T, strict=True))


def _added(first: Checksums, second: Checksums) -> Checksums:
    return first | second | {slot: first[slot] + second[slot] for slot in first.keys() & second}


def snapshot_table(snapshots: Sequence[Snapshot], schema: Schema, hashes: Total[Checksums]) -> pd.DataFrame:
    """Their rows of `snapshots`, once a scan has passed the hashes."""
    assert schema.snapshots
    slot = Calendar.of(schema.snapshots.every).slot
    # Versions may read one column in different ways.
    names = [
        f"{name} {hashlib.sha256(repr(schema.defines(name)).encode()).hexdigest()[:6]}"
        for name in schema.read
    ]
    rows = [
        (
            each.day,
            str(each.file.path),
            each.rows,
            json.dumps(dict(zip(names, map("{:016x}".format, own), strict=True))),
        )
        for each in snapshots
        for own in [hashes.value[int(slot(each.day))]]
    ]
    return pd.DataFrame(rows, columns=["snapshot_date", "source_file", "rows", "hashes"])


def current_checksums(finder: SnapshotFinder, own: Snapshot, schema: Schema) -> tuple[pd.DataFrame, str]:
    """The same for a snapshot and its past, by a scan of their own; and the fingerprint that a night would record."""
    past, last = finder.past_of(own, schema), _hashed(finder, [own], schema)
    table = pd.concat([_hashed(finder, past, past_schema(schema)), last]) if past else last
    return table, own.file.source.files.fingerprint if own.is_alone else fingerprint_of(last)


def hashed_columns(row: Mapping[str, str]) -> set[str]:
    return {name.rpartition(" ")[0] for name in json.loads(row["hashes"])}


def _hashed(finder: SnapshotFinder, snapshots: Sequence[Snapshot], schema: Schema) -> pd.DataFrame:
    finder.rows(snapshots, schema)[0].total(hashes := checksums_of(schema))
    return snapshot_table(snapshots, schema, hashes)


def fingerprint_of(table: pd.DataFrame) -> str:
    return hashlib.sha256("".join(table["hashes"]).encode()).hexdigest()
