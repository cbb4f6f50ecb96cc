"""Set versions against a published date: to compare two, or to recalibrate one."""

import logging
from dataclasses import dataclass
from datetime import date

import pandas as pd

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.monitoring.backtest import matched_share
from scorehouse.jobs.monitoring.outcomes import last_backtest, outcomes_by_pd, tested_outcomes
from scorehouse.jobs.monitoring.swaps import accounts_in_default, changed_accounts, swap_tables
from scorehouse.jobs.reports.swaps import swaps_page
from scorehouse.jobs.scoring.stored import scores_of
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.training.revision import recalibrate_version
from scorehouse.jobs.warehouse.interface import ModelVersion, Warehouse

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Swaps:
    """`tables` are the run's. `accounts` are those whose decision differs, if they were asked for."""

    tables: dict[str, pd.DataFrame]
    accounts: pd.DataFrame | None
    page: Location | None


def compare_versions(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    names: list[str],
    as_of: date,
    *,
    listed: bool = False,
) -> Swaps:
    versions, published = list(map(warehouse.models.load, names)), warehouse.published(as_of)
    manifests = [each.manifest for each in versions]
    if manifests[0].version == manifests[1].version:
        raise UsageError("Name two different versions.")
    with warehouse.run("models compare", as_of) as run:
        (a, from_a), (b, from_b) = (
            scores_of(engine, warehouse, published, each, run.scratch) for each in versions
        )
        known = None
        if test := last_backtest(warehouse, published):
            try:
                known = tested_outcomes(engine, warehouse, config, run, test)
            except DataRefused as error:
                log.warning("No bad rates are given. %s", error)
        tables = swap_tables(a, b, known, manifests)
        if not (accounts := tables["swap_sets"]["accounts"].sum()):
            raise DataRefused(f"No performing account of {as_of} could be read by both versions.")
        left_out = published.accounts - accounts
        if left_out and (unread := left_out - accounts_in_default(a, b)):
            log.warning("%s accounts are left out, which a version could not read.", f"{unread:,}")
        tables["swap_summary"]["scores_from"] = [from_a, from_b]
        link = {"as_of_date": as_of, "scores_run_id": published.run_id}
        link |= {"version_a": manifests[0].version, "version_b": manifests[1].version}
        tables = {name: rows.assign(**link) for name, rows in tables.items()}
        for name, rows in tables.items():
            run.write(name, rows)
        changed = changed_accounts(a, b) if listed else None
    return Swaps(tables, changed, swaps_page(warehouse, config, run.id, manifests, tables))


def recalibrate(engine: Engine, warehouse: Warehouse, config: Config, name: str, as_of: date) -> ModelVersion:
    parent, published = warehouse.models.load(name), warehouse.published(as_of)
    if not (test := last_backtest(warehouse, published)):
        raise UsageError(
            f"The scores now published for {as_of} have no back-test, or a stale one. "
            f"Run `{config.backtest_command(as_of)}` first."
        )
    with warehouse.run("recalibrate", as_of) as run:
        if (matched := matched_share(test, config)) < config.backtest.min_matched:
            raise DataRefused(
                f"Only {matched:.1%} of the scores of {as_of} have an outcome in its back-test, so their bad rate may "
                "not be the portfolio's. Back-test it with the outcomes of all its accounts. If the rest have none, "
                "as when they were refused a loan, lower `backtest.min_matched`."
            )
        outcomes = warehouse.read_runs("backtest_pds", test["run_id"])
        if outcomes.empty or parent.manifest.version != published.model_version:
            outcomes = outcomes_by_pd(
                scores_of(engine, warehouse, published, parent, run.scratch)[0],
                Dataset(engine, published.files["scores"], run.scratch),
                tested_outcomes(engine, warehouse, config, run, test),
            )
        return recalibrate_version(warehouse, run, parent, as_of, outcomes)
