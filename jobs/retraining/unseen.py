"""Which rows of today's history an earlier version was provably not fitted on."""

from pyspark.sql import Column
from pyspark.sql import functions as F

from jobs.config.modelling import Holdout
from jobs.config.portfolio import Config
from jobs.sources.schema import columns_in, name_key
from jobs.spark.names import DATE, HOLDOUT, KEY
from jobs.training.history import History, draw, row_hash
from jobs.warehouse.manifest import Manifest


def unseen_by(champion: Manifest, history: History, config: Config) -> dict[str, Column]:
    """Conditions, by their descriptions. A row that meets any of them is outside the champion's training part."""
    settings, found = champion.settings, {}
    if champion.training_dates and settings["history"].get("date") == config.history.date:
        last = champion.training_dates[1]
        found[f"dated after {last}"] = F.col(DATE) > F.lit(last)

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
        if holdout.expression == config.holdout.expression and (same_rows or by_key_alone):
            found[held_out] = F.col(HOLDOUT)
    elif "by hash of the key" in champion.holdout_rule and (same_key or same_rows):
        found[held_out] = draw(f"holdout {holdout.seed}") < holdout.share
    return found


def _appended_rows(champion: Manifest, history: History) -> Column | None:
    """The rows after the champion's history, if today's begins with exactly that one."""
    number, count = F.col(KEY).try_cast("long"), sum(champion.rows.values())
    # Row numbers may start at 0 or at 1.
    hashed, ends = row_hash(each.name for each in history.features), (count, count - 1)
    (hashes,) = history.rows.agg(*(F.bit_xor(F.when(number <= end, hashed)) for end in ends)).collect()
    for end, found in zip(ends, hashes, strict=True):
        if found is not None and found % (1 << 64) == int(champion.data_fingerprint, 16):
            return number > end
    return None
