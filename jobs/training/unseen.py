"""Which rows of today's history an earlier version was provably not fitted on."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.jobs.config.expressions import columns_in, name_key
from scorehouse.jobs.config.modelling import Holdout
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.ingest.names import DATE, FIRST_DATE, HOLDOUT, KEY
from scorehouse.jobs.ingest.values import Reading
from scorehouse.jobs.training.history import History, fingerprint_of
from scorehouse.jobs.training.holdout import BY_HASH, drawn_for, new_accounts_start
from scorehouse.jobs.warehouse.manifest import Manifest

Condition = Callable[[pa.Table], Any]


def unseen_by(champion: Manifest, history: History, config: Config) -> dict[str, Condition]:
    """Conditions, by their descriptions. The champion was fitted on no row of an account that meets any."""
    settings = champion.settings
    found: dict[str, Condition] = {}
    if champion.training_dates and settings["history"].get("date") == config.history.date:
        found |= _later_accounts(champion, champion.training_dates[1], history, config)

    # A position or a row number names the same loan as before only if the rows up to it are as they were.
    same_key = history.key_kind == "named" and settings.get("key") == config.key
    same_rows = history.fingerprint == champion.data_fingerprint
    if history.key_kind != "named" and not same_rows:
        added = _appended_rows(champion, history)
        if added is not None:
            found[f"added since {champion.version}"], same_rows = added, True

    holdout, held_out = Holdout.model_validate(settings.get("holdout")), f"held out from {champion.version}"
    if holdout.expression:
        # Any other column that the expression reads may have been rewritten since.
        read = set(map(name_key, columns_in(holdout.expression, "holdout.expression")))
        by_key_alone = same_key and read <= {"account_id", name_key(str(config.key))}
        # The rule also says what became of accounts with rows on both sides of the expression.
        if champion.holdout_rule == history.holdout_rule and (same_rows or by_key_alone):
            found[held_out] = lambda batch: batch[HOLDOUT]
    elif BY_HASH in champion.holdout_rule and (same_key or same_rows):
        found[held_out] = lambda batch: pa.array(drawn_for(holdout, batch))
    return found


def _later_accounts(champion: Manifest, last: date, history: History, config: Config) -> dict[str, Condition]:
    if not history.accounts_repeat:
        return {f"dated after {last}": lambda batch: pc.greater(batch[DATE], last)}
    start = new_accounts_start(champion.holdout_rule) if champion.settings.get("key") == config.key else None
    last = start - timedelta(1) if start else last
    # In a history that no longer reaches back so far, an old account would pass for a new one.
    if not history.training_dates or history.training_dates[0] > last:
        return {}
    return {f"of accounts first seen after {last}": lambda batch: pc.greater(batch[FIRST_DATE], last)}


def _appended_rows(champion: Manifest, history: History) -> Condition | None:
    """The rows after the champion's history, if today's begins with exactly that one."""
    count, features = sum(champion.rows.values()), [each.name for each in history.features]
    # Row numbers may start at 0 or at 1.
    for end in (count, count - 1):
        if (
            fingerprint_of(history.rows.where(partial(_numbered, pc.less_equal, end)), features)
            == champion.data_fingerprint
        ):
            return partial(_numbered, pc.greater, end)
    return None


def _numbered(compare: Callable[[pa.Array, int], pa.Array], end: int, batch: pa.Table) -> pa.Array:
    return compare(Reading("numeric")(batch[KEY].combine_chunks())[0], end)
