"""Set the holdout aside, so that it holds no account that is fitted on."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from credit_models.validation.out_of_time import out_of_time_cut
from jobs.config.modelling import Holdout
from jobs.config.portfolio import Config
from jobs.ingest.names import DATE, HOLDOUT, KEY, spark_path
from jobs.training.selection import with_condition

# The date of the account's first row in use; and why a row is not in use, or null.
FIRST_DATE, LEFT_OUT = "__first_date", "__left_out"
BY_HASH = "by hash of the key"
_NEW_ACCOUNTS = "accounts first seen {} or later"
_SHARED = "__shared"


@dataclass(frozen=True)
class Split:
    """`rows` has HOLDOUT and FIRST_DATE. `repeats` says whether some account has several rows in use."""

    rows: DataFrame
    rule: str
    repeats: bool = False


def draw(salt: str) -> Column:
    """A number in [0, 1) that depends only on the key and the salt, however the rows are partitioned."""
    return F.shiftrightunsigned(F.xxhash64(F.lit(salt), KEY), 11) / float(1 << 53)


def drawn_for(holdout: Holdout) -> Column:
    return draw(f"holdout {holdout.seed}") < holdout.share


def new_accounts_start(rule: str) -> date | None:
    """The date from which a holdout by this rule took the accounts that were new."""
    found = re.match(_NEW_ACCOUNTS.format(r"(\d{4}-\d\d-\d\d)"), rule)
    return date.fromisoformat(found[1]) if found else None


def split_history(rows: DataFrame, config: Config, scratch: Path) -> Split:
    holdout, used = config.holdout, F.col(LEFT_OUT).isNull()
    by_date = by_first = pd.Series()
    if config.history.date:
        by_date = by_first = _by_date(rows.where(used).groupBy(DATE).count())
    if config.history.date and config.key:
        accounts = rows.where(used).groupBy(KEY).agg(F.min(DATE).alias(DATE), F.count("*").alias("rows"))
        by_first = _by_date(accounts.groupBy(DATE).agg(F.sum("rows")))
    repeats = not by_first.equals(by_date)
    if holdout.expression:
        rows = with_condition(rows, HOLDOUT, holdout.expression, "holdout.expression")
    rows = _with_accounts(rows, scratch) if repeats else rows.withColumn(FIRST_DATE, F.col(DATE))

    if holdout.expression:
        rule = f"where {holdout.expression}"
        return _unshared(rows, holdout, rule) if repeats else Split(rows, rule)
    cut = out_of_time_cut(by_date, by_first, holdout.share)
    if cut is None:
        rule = f"{holdout.share:.0%} {BY_HASH}, seed {holdout.seed}"
        note = "; not out of time, as the same accounts run through the dates" * repeats
        return Split(rows.withColumn(HOLDOUT, drawn_for(holdout)), rule + note, repeats)
    rows = rows.withColumn(HOLDOUT, F.coalesce(F.col(FIRST_DATE) >= F.lit(cut.start), F.lit(False)))
    if not repeats:
        return Split(rows, f"dated {cut.start} or later")
    rule = _NEW_ACCOUNTS.format(cut.start)
    if not cut.strict:
        return Split(rows, f"{rule}; earlier accounts train on all their dates", repeats)
    late = ~F.col(HOLDOUT) & (F.col(DATE) >= F.lit(cut.start))
    return Split(_leave_out(rows, late, "later rows of training accounts"), rule, repeats)


def _by_date(counts: DataFrame) -> pd.Series:
    return pd.Series(dict(sorted(counts.collect())), dtype="int64")


def _with_accounts(rows: DataFrame, scratch: Path) -> DataFrame:
    """With what each row's account has in all. Stored, so that later scans need not work it out again."""
    used, account = F.col(LEFT_OUT).isNull(), Window.partitionBy(KEY)
    rows = rows.withColumn(FIRST_DATE, F.min(F.when(used, F.col(DATE))).over(account))
    if HOLDOUT in rows.columns:
        side = F.when(used, F.col(HOLDOUT))
        rows = rows.withColumn(_SHARED, F.min(side).over(account) != F.max(side).over(account))
    path = Path(mkdtemp(prefix="accounts-", dir=scratch)) / "rows"
    rows.write.parquet(f"file:{path}")
    return rows.sparkSession.read.schema(rows.schema).parquet(spark_path(path))


def _unshared(rows: DataFrame, holdout: Holdout, rule: str) -> Split:
    """An account that the expression puts on both sides keeps its rows on one.

    That is training, unless the holdout would lose over half of its rows; then such accounts are divided.
    """
    shared, held = F.col(_SHARED), F.col(HOLDOUT)
    chosen = rows.where(F.col(LEFT_OUT).isNull() & held)
    lost, everyone = chosen.agg(F.count_if(shared), F.count("*")).collect()[0]
    stays_held = F.lit(False)
    if 2 * lost > everyone:
        stays_held = drawn_for(holdout)
        rule += f", for {holdout.share:.0%} of the accounts on both sides, seed {holdout.seed}"
    elif lost:
        rule += ", less the accounts that are trained on"
    rows = _leave_out(rows, shared & (held != stays_held), "account on the other side of the holdout")
    return Split(rows.drop(_SHARED), rule, repeats=True)


def _leave_out(rows: DataFrame, condition: Column, reason: str) -> DataFrame:
    return rows.withColumn(LEFT_OUT, F.coalesce(LEFT_OUT, F.when(condition, reason)))
