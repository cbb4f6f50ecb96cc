"""Checks for a file that has been through a spreadsheet or a script, made on the gate's sample of accounts."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from math import ceil

import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.expectations.verdict import Check
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.ingest.hashing import xxhash64
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.ingest.reader import Rows
from scorehouse.jobs.scoring.checks import check
from scorehouse.jobs.scoring.delivery import Delivery, read_misdated

# A portfolio may stand still over a weekend with holidays.
_QUIET_DAYS = 4
_FEWEST_KEYS = 5


def delivered_columns(schema: Schema) -> list[str]:
    """What a sender would repeat: nothing computed, nor a snapshot's date, which the file's name may give."""
    return sorted(name for name in schema.read if not (schema.snapshots and name == schema.snapshots.date))


def hash_of_sample(sample: pa.Table, rows: Rows) -> str:
    """The same for the same values, however they were written or ordered."""
    hashed = sample.select([KEY, *delivered_columns(rows.schema)])
    return f"{rows.count}-{xxhash64(*hashed.columns).sum():016x}"


def rows_are_new(sample: pa.Table, rows: Rows, published: Sequence[Delivery], as_of: date) -> Check:
    sample_hash = hash_of_sample(sample, rows)
    others = [each for each in published if not read_misdated(each.run, rows.files, as_of)]
    same = [each.as_of for each in others if each.sample_hash == sample_hash and each.as_of != as_of]
    nearest = min(same, key=lambda day: abs(day - as_of), default=None)
    fault = nearest and (
        f"It has the accounts of {nearest}, with the same values in every column that scoring uses. "
        "Likely cause: an old file was saved again."
    )
    blocking = not nearest or abs(nearest - as_of).days > _QUIET_DAYS
    return check(
        "rows_are_new", None, fault or None, "Its rows are those of no other date.", blocking=blocking
    )


def key_notation(sample: pa.Table) -> str:
    """While it stays the same, the published keys need not be read."""
    padded, decimal = (
        ceil(100 * (pc.mean(pc.match_substring_regex(sample[KEY], pattern)).as_py() or 0))
        for pattern in ("^0.", r"\.0$")
    )
    return f"{padded}% begin with 0, {decimal}% end in .0"


def keys_are_intact(sample: pa.Table, before: Delivery, scores: Dataset) -> Check:
    """Keys that have lost their leading zeros or gained `.0` would part every account from its past."""
    pairs = _respelt(sample[KEY], scores) if key_notation(sample) != before.key_notation else []
    fault = None
    if len(pairs) >= _FEWEST_KEYS:
        fault = (
            f"The key {pairs[0][0]} of {before.as_of} is now written {pairs[0][1]}, and others likewise. "
            "Likely cause: a spreadsheet or a script read the keys of one of the two dates as numbers."
        )
    return check("keys_are_intact", None, fault, "Its keys are written as before.")


def _respelt(keys: pa.ChunkedArray, scores: Dataset) -> list[tuple[str, str]]:
    """Each key that `scores` has only in another spelling, after that spelling."""
    bare = _bare(keys)
    old = scores.select(["account_id"]).where(partial(_is_among, bare.combine_chunks())).collect()[0]
    known, spellings = set(old.to_pylist()), dict(zip(_bare(old).to_pylist(), old.to_pylist(), strict=True))
    return sorted(
        (spellings[each], key)
        for key, each in zip(keys.to_pylist(), bare.to_pylist(), strict=True)
        if key not in known and each in spellings
    )


def _is_among(bare: pa.Array, batch: pa.Table) -> pa.ChunkedArray:
    return pc.is_in(_bare(batch["account_id"]), bare)


def _bare(keys: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.ascii_ltrim(pc.replace_substring_regex(keys, r"\.0$", ""), "0")
