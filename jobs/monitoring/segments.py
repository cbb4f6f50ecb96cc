"""A back-test within each segment."""

import logging
from collections.abc import Iterator

import pandas as pd

from credit_models.metrics import auc_with_error
from credit_models.validation.fairness import MOST_SEGMENTS, segments_of
from credit_models.validation.observations import Observations
from credit_models.validation.significance import calibration_table, miscalibration_p
from scorehouse.jobs.config.expressions import name_key, quoted
from scorehouse.jobs.config.oversight import Backtesting
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.ingest.names import KEY, LABEL
from scorehouse.jobs.monitoring.outcomes import IS_BAD, IS_OUT_OF_SCOPE
from scorehouse.jobs.storage.files import parquet_schema
from scorehouse.jobs.warehouse.interface import PublishedRun
from scorehouse.jobs.warehouse.tables import SCORED_EXPOSURE, input_column

log = logging.getLogger(__name__)


def calibration_of(matched: pd.DataFrame, by: str) -> pd.DataFrame:
    counted = matched.assign(defaults=matched["accounts"] * matched["bad"])
    sums = counted.groupby(by, observed=True)[["accounts", "defaults", "predicted"]].sum()
    return calibration_table(*sums.to_numpy(float).T).set_axis(sums.index)


def auc_of(cells: pd.DataFrame) -> tuple[float, float]:
    accounts = cells["accounts"].to_numpy(float)
    return auc_with_error(
        cells["bad"].to_numpy(bool), cells["step"].to_numpy(), accounts, Observations(accounts)
    )


def tests_by_label(cells: pd.DataFrame, column: str, marks: Backtesting) -> pd.DataFrame:
    """Rows of `backtest_segments`, from cells with a `label`."""
    table, groups = calibration_of(cells, "label"), cells.groupby("label", observed=True)
    table = table.assign(
        auc=[auc_of(own)[0] for _, own in groups], status=miscalibration_p(table).map(marks.status)
    )
    if "exposure" in cells:
        sums = groups[["exposure", "exposed_pd", "exposed_bad", "loss"]].sum(min_count=1).astype(float)
        table = table.assign(
            exposure=sums["exposure"],
            exposure_weighted_pd=sums["exposed_pd"] / sums["exposure"],
            exposure_weighted_bad_rate=sums["exposed_bad"] / sums["exposure"],
            expected_loss=sums["loss"],
        )
    return table.assign(column_name=column, label=table.index.astype(str)).reset_index(drop=True)


def segment_tests(
    scores: Dataset,
    known: Dataset,
    published: PublishedRun,
    columns: list[str],
    marks: Backtesting,
    *,
    outside: bool,
) -> Iterator[pd.DataFrame]:
    """Of the accounts that are flagged as out of scope if `outside`, and else of the others."""
    files = published.files["attributes"] if columns else []
    stored = {name_key(name): name for name in (parquet_schema(files[0]).names if files else ())}
    attributes = Dataset(scores.engine, files, scores.scratch)
    exposure = SCORED_EXPOSURE if SCORED_EXPOSURE in stored else "cast(null as double)"
    for column in columns:
        if not (name := stored.get(name_key(input_column(column)))):
            log.warning("No %s is kept for %s, so it is not tested by that.", column, published.as_of)
            continue
        if (
            attributes.query(f"select count(distinct {quoted(name)}) as n from t")[0][0].as_py()
            > MOST_SEGMENTS
        ):
            log.warning("%s has over %d values, so it is not tested by that.", column, MOST_SEGMENTS)
            continue
        sql = f"""
            select segment, -score as step, {IS_BAD} as bad, count(*) as accounts, sum(pd) as predicted,
                sum(owed) as exposure, sum(owed * pd) as exposed_pd, sum(owed * {IS_BAD}) as exposed_bad,
                sum(expected_loss) as loss
            from t join known on account_id = {KEY}
            join (select account_id as account, {quoted(name)} as segment, {exposure} as owed from attributes) as kept
                on account = account_id
            where {LABEL} is not null and {"" if outside else "not"} {IS_OUT_OF_SCOPE} group by 1, 2, 3 order by 1, 2, 3
        """
        if len(cells := scores.query(sql, known=known, attributes=attributes).to_pandas()):
            yield tests_by_label(cells.assign(label=segments_of(cells["segment"])), column, marks)
