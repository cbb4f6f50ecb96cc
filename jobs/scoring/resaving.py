"""Checks for a file that has been through a spreadsheet or a script, made on the gate's sample of accounts."""

from collections.abc import Sequence
from datetime import date

import pyarrow as pa

from scorehouse.expectations.verdict import Check
from scorehouse.jobs.ingest.hashing import xxhash64
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.scoring.checks import check
from scorehouse.jobs.scoring.delivery import Delivery
from scorehouse.jobs.storage.files import open_parquet
from scorehouse.jobs.warehouse.interface import PublishedRun

# A portfolio may stand still over a weekend with holidays.
_QUIET_DAYS = 4
_KEYS_READ, _FEWEST_KEYS = 20_000, 5


def hash_of_sample(sample: pa.Table, rows_in_file: int) -> str:
    """The same for the same values, however they were written or ordered."""
    return f"{rows_in_file}-{xxhash64(*sample.columns).sum():016x}"


def rows_are_new(sample_hash: str, published: Sequence[Delivery], as_of: date) -> Check:
    same = [each.as_of for each in published if each.sample_hash == sample_hash and each.as_of != as_of]
    nearest = min(same, key=lambda day: abs(day - as_of), default=None)
    fault = nearest and (
        f"It has the accounts of {nearest}, with the same values in the model's columns. "
        "Likely cause: an old file was saved again."
    )
    blocking = not nearest or abs(nearest - as_of).days > _QUIET_DAYS
    return check(
        "rows_are_new", None, fault or None, "Its rows are those of no other date.", blocking=blocking
    )


def keys_are_intact(sample: pa.Table, before: PublishedRun) -> Check:
    """Keys that have lost their leading zeros or gained `.0` would part every account from its past."""
    with open_parquet(before.files["scores"][0]) as file:
        first = next(file.iter_batches(_KEYS_READ, columns=["account_id"]), None)
    old, new = first[0].to_pylist() if first else [], sample[KEY].to_pylist()
    pairs = []
    if _notation(old) != _notation(new):
        known = {_bare(key): key for key in old}
        pairs = sorted((known[_bare(key)], key) for key in new if known.get(_bare(key), key) != key)
    fault = None
    if len(pairs) >= _FEWEST_KEYS:
        fault = (
            f"The key {pairs[0][0]} of {before.as_of} is now written {pairs[0][1]}, and others likewise. "
            "Likely cause: a spreadsheet or a script read the keys as numbers."
        )
    return check("keys_are_intact", None, fault, "Its keys are written as before.")


def _notation(keys: Sequence[str]) -> tuple[bool, bool]:
    padded = any(key[0] == "0" and _bare(key) for key in keys)
    return padded, any(key.endswith(".0") for key in keys)


def _bare(key: str) -> str:
    return key.removesuffix(".0").lstrip("0")
