"""What later happened to a date's accounts."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd

from credit_models.scoring.flags import SCOPE_FLAG
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.labels import with_label
from scorehouse.jobs.ingest.names import KEY, LABEL
from scorehouse.jobs.ingest.reader import Rows, read_rows
from scorehouse.jobs.warehouse.interface import PublishedRun, Run, Warehouse, run_record

log = logging.getLogger(__name__)
# PDs are ranked in steps of log-odds this fine, which bounds what comes to the driver.
STEP = "cast(floor(ln(pd / (1 - pd)) * 10000) as bigint)"
_STEPS_IN_ONE_KEPT = 100
IS_BAD = f"cast({LABEL} > 0 as int)"
IS_OUT_OF_SCOPE = f"(flags is not null and instr(concat(';', flags, ';'), ';{SCOPE_FLAG};') > 0)"


def read_outcomes(
    engine: Engine, config: Config, run: Run, path: Path, key: str | None
) -> tuple[Rows, Dataset]:
    """The file's rows, and KEY and LABEL of those that were accepted."""
    log.info("Reading %s", path.name)
    schema = schema_for(config, [config.target.column], {}).model_copy(update={"key": config.key or key})
    rows = read_rows(engine, path.absolute(), config.backtest.csv, schema, run.scratch)
    run.facts.update(rows.facts, input_path=str(path))
    for cause, count in rows.rejected_by_cause.items():
        log.warning("%s rows of %s are left out: %s.", f"{count:,}", path.name, cause)
    # A PD is for a default of any severity, so the file needs no loss rates.
    target = config.target.model_copy(update={"loss_rate": None})
    return rows, with_label(rows.accepted, rows.schema.types, target).select([KEY, LABEL])


def last_backtest(warehouse: Warehouse, published: PublishedRun) -> dict[str, Any] | None:
    """The row of `backtests` for the scores that are published now."""
    tests = warehouse.read_runs("backtests").sort_values("tested_at")
    return next(iter(tests[tests["scores_run_id"] == published.run_id].tail(1).to_dict("records")), None)


def tested_outcomes(
    engine: Engine, warehouse: Warehouse, config: Config, run: Run, test: dict[str, Any]
) -> Dataset:
    """KEY and LABEL, from a back-test's file, which must be as it was."""
    path = Path(test["outcomes_path"])
    if path.exists():
        key = warehouse.models.load(test["model_version"]).manifest.inputs.key
        rows, known = read_outcomes(engine, config, run, path, key)
        if rows.files.fingerprint == run_record(warehouse, test["run_id"]).get("input_fingerprint"):
            return known
    raise DataRefused(
        f"{path} is gone or has changed since the back-test. "
        f"Run `scorehouse backtest --date {test['as_of_date']} --outcomes FILE` again."
    )


def by_pd(cells: pd.DataFrame) -> pd.DataFrame:
    """The rows of `backtest_pds`, from `accounts` and their `predicted` defaults by `step` and `bad`."""
    cells = cells.assign(step=cells["step"] // _STEPS_IN_ONE_KEPT, defaults=cells["accounts"] * cells["bad"])
    sums = cells.groupby("step", as_index=False)[["accounts", "defaults", "predicted"]].sum()
    return sums.assign(mean_pd=sums["predicted"] / sums["accounts"])


def outcomes_by_pd(scores: Dataset, published: Dataset, known: Dataset) -> pd.DataFrame:
    """The same for another version's `scores`, on the accounts that neither they nor the `published` ones flag."""
    cells = f"""
        select {STEP} as step, {IS_BAD} as bad, count(*) as accounts, sum(pd) as predicted
        from t join known on t.account_id = {KEY}
        join (select account_id from published where not {IS_OUT_OF_SCOPE}) as judged on judged.account_id = {KEY}
        where {LABEL} is not null and not {IS_OUT_OF_SCOPE} group by 1, 2 order by 1, 2
    """
    return by_pd(scores.query(cells, known=known, published=published).to_pandas())
