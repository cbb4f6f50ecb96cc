"""What later happened to a date's accounts."""

import logging
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from credit_models.scoring.flags import SCOPE_FLAG
from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import Target
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.arrival import is_there
from scorehouse.jobs.ingest.inputs import record_inputs
from scorehouse.jobs.ingest.labels import with_label
from scorehouse.jobs.ingest.names import KEY, LABEL, LEFT_OUT
from scorehouse.jobs.ingest.reader import read_rows
from scorehouse.jobs.ingest.snapshots.backtest_outcomes import outcomes_after
from scorehouse.jobs.ingest.snapshots.checksums import fingerprint_of
from scorehouse.jobs.ingest.snapshots.finder import SnapshotFinder
from scorehouse.jobs.monitoring.staleness import current_backtests
from scorehouse.jobs.storage.location import Location, locate
from scorehouse.jobs.warehouse.interface import PublishedRun, Run, Warehouse, run_record
from scorehouse.jobs.warehouse.manifest import Manifest

log = logging.getLogger(__name__)
# PDs are ranked in steps of log-odds this fine, which bounds what comes to the driver.
STEP = "cast(floor(ln(pd / (1 - pd)) * 10000) as bigint)"
_STEPS_IN_ONE_KEPT = 100
IS_BAD = f"cast({LABEL} > 0 as int)"
IS_OUT_OF_SCOPE = f"(flags is not null and instr(concat(';', flags, ';'), ';{SCOPE_FLAG};') > 0)"


@dataclass(frozen=True)
class Outcomes:
    """`known` has KEY and LABEL. Of outcomes from snapshots, `left_out` counts the accounts with no label, by why."""

    known: Dataset
    path: Input
    fingerprint: str
    rows: int
    rejected: int = 0
    left_out: dict[str, int] | None = None
    snapshots: pd.DataFrame | None = None


def target_of(manifest: Manifest) -> Target:
    return Target.model_validate(manifest.settings["target"])


def outcomes_of(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    run: Run,
    manifest: Manifest,
    as_of: date,
    path: Location | None,
) -> Outcomes:
    """From the later snapshots if the version learned from such, and else from the file."""
    if not target_of(manifest).ever:
        if path is None:
            raise UsageError(
                f"Name a file with --outcomes: {manifest.version} learned from a column of outcomes."
            )
        return _from_file(engine, config, run, path, manifest)
    if path:
        raise UsageError(
            f"Leave out --outcomes: those of {manifest.version} follow from the later snapshots."
        )
    assert manifest.inputs.snapshots
    trained = manifest.as_trained(config)
    schema = schema_for(trained, [], trained.target.conditions).dated_by(manifest.inputs.snapshots)
    log.info("Reading the snapshots after %s", as_of)
    finder = SnapshotFinder(engine, warehouse, config, schema, run.scratch, as_of)
    found = outcomes_after(warehouse, finder, as_of, schema, trained.target)
    counts = dict(zip(*found.rows.totals([LEFT_OUT]).to_pydict().values(), strict=True))
    rows, fingerprint = sum(counts.values()), fingerprint_of(found.read)
    run.facts.update(input_path=str(found.path), input_fingerprint=fingerprint, rows_in=rows)
    record_inputs(run, finder.records)
    left_out = dict(sorted((why, count) for why, count in counts.items() if why))
    return Outcomes(found.rows, found.path, fingerprint, rows, left_out=left_out, snapshots=found.read)


def _from_file(engine: Engine, config: Config, run: Run, path: Location, manifest: Manifest) -> Outcomes:
    log.info("Reading %s", path.name)
    run.facts.update(input_path=str(path))
    config = config if config.target.column else manifest.as_trained(config)
    schema = schema_for(config, [config.target.column], {})
    schema = schema.model_copy(update={"key": config.key or manifest.inputs.key})
    rows = read_rows(engine, path.absolute(), config.backtest.csv, schema, run.scratch)
    run.facts.update(rows.facts)
    record_inputs(run, rows.files.records)
    rows.files.require_unchanged()
    for cause, count in rows.rejected_by_cause.items():
        log.warning("%s rows of %s are left out: %s.", f"{count:,}", path.name, cause)
    # A PD is for a default of any severity, so the file needs no loss rates.
    target = config.target.model_copy(update={"loss_rate": None})
    known = with_label(rows.accepted, rows.schema.types, target).select([KEY, LABEL])
    return Outcomes(known, rows.files.path, rows.files.fingerprint, rows.count, rows.rejected)


def last_backtest(warehouse: Warehouse, published: PublishedRun) -> dict[str, Any] | None:
    """The row of `backtests` for the scores that are published now, unless it is stale."""
    tests = current_backtests(warehouse).sort_values("tested_at")
    return next(iter(tests[tests["scores_run_id"] == published.run_id].tail(1).to_dict("records")), None)


def tested_outcomes(
    engine: Engine, warehouse: Warehouse, config: Config, run: Run, test: dict[str, Any]
) -> Dataset:
    """KEY and LABEL, from a back-test's file or snapshots, which must be as they were."""
    manifest, path = warehouse.models.load(test["model_version"]).manifest, locate(test["outcomes_path"])
    file = None if target_of(manifest).ever else path
    if file is None or is_there(file):
        found = outcomes_of(engine, warehouse, config, run, manifest, test["as_of_date"], file)
        if found.fingerprint == run_record(warehouse, test["run_id"]).get("input_fingerprint"):
            return found.known
    raise DataRefused(
        f"{file or 'A snapshot'} is gone or has changed since the back-test. "
        f"Run `{config.backtest_command(test['as_of_date'])}` again."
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
