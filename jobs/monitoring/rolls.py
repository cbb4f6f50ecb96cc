"""Roll rates and vintages, over every snapshot that a portfolio has."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import pandas as pd

from credit_models.behaviour.rolls import Steps, left_out, risk_of, roll_table, state_table
from credit_models.behaviour.vintages import in_no_cohort, vintage_table
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema, schema_for
from scorehouse.jobs.config.snapshots import Snapshots
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.computed import with_condition, with_value
from scorehouse.jobs.ingest.names import KEPT
from scorehouse.jobs.ingest.snapshots.checksums import checksums_of, snapshot_table
from scorehouse.jobs.ingest.snapshots.outcomes import with_target
from scorehouse.jobs.ingest.snapshots.series import SnapshotSeries
from scorehouse.jobs.ingest.snapshots.status import SnapshotStatus
from scorehouse.jobs.ingest.snapshots.windows import with_windows
from scorehouse.jobs.monitoring.roll_columns import RollColumns, RollOptions, states_of
from scorehouse.jobs.monitoring.roll_scan import BALANCE, RollCounter, RollCounts, rows_by_value
from scorehouse.jobs.monitoring.staleness import ACROSS_DATES
from scorehouse.jobs.warehouse.interface import Run, Warehouse

log = logging.getLogger(__name__)
_EVER, _SCOPE, _EXPOSURE = "target.ever", "portfolio.filter", "expected_loss.exposure"


def measure_rolls(engine: Engine, warehouse: Warehouse, config: Config, options: RollOptions) -> str:
    """Gives the run that wrote `roll_rates`, `roll_states`, `vintages`, `roll_snapshots` and `roll_summary`."""
    columns, dating, ever = RollColumns.of(config, options), str(config.history.date), config.target.ever
    needed = schema_for(config, [dating, columns.by], {_EVER: ever})
    with warehouse.run("rollrates") as run:
        log.info("Finding the snapshots")
        series = SnapshotSeries.find(engine, warehouse, config, needed, run.scratch)
        steps, notes = Steps.of(series.finder.calendar, series.days), list(_snapshot_notes(series))
        columns, expressions = _available(config, series, columns, notes)
        schema = schema_for(config, filter(None, [dating, columns.by, columns.opened]), expressions)
        schema = schema.dated_by(Snapshots(date=dating, every=str(steps.calendar.every)))

        log.info("Counting moves and cohorts")
        count = sum(each.rows for each in series.snapshots)
        state_reads, hashes = list(schema.only([columns.by]).read), checksums_of(schema)
        rows = series.rows(schema, needed.read).measuring(hashes)
        values = rows_by_value(columns.by, state_reads)
        # A column of the files is surveyed as they are read. Any other takes a scan of its own.
        rows = rows.measuring(values) if columns.by in schema.read else rows
        rows = with_windows(
            rows, schema, series.finder.calendar, partial(_with_expressions, schema, expressions)
        )
        states = states_of(config, columns.by, rows.total(values), options)
        codes = config.columns[columns.opened].special_codes if columns.opened else []
        bad_reads = list(schema.read_by({_EVER: ever}).read)
        counted = rows.total(
            RollCounter(
                steps, states, dating, columns.by, columns.opened, codes, state_reads, bad_reads
            ).total
        )
        series.finder.require_unchanged()
        read = snapshot_table(series.snapshots, schema, hashes)
        objections = SnapshotStatus.of(warehouse, steps.calendar, read, schema.read).objections
        notes += [f"{each} Its rows are counted as they stand." for each in objections.values()]

        if not states.is_ranked:
            states = states.ranked_by(risk_of(counted.moves, states))
            notes.append("The states are in order of how often they go bad. Give another order with --order.")
        rolls = roll_table(counted.moves, steps, states)
        notes += _row_notes(series, counted, columns)
        if rolls.empty:
            raise DataRefused(" ".join(["No move from one snapshot to the next could be counted.", *notes]))
        vintages, on_cohorts = _vintages(counted, steps, ever, columns.opened)
        summary = {
            "measured_at": datetime.now(UTC),
            "first_date": series.days[0],
            "last_date": series.days[-1],
            "snapshots": len(series.days),
            "every": str(steps.calendar.every),
            "balance": columns.balance,
            "opened": columns.opened,
            "ever": ever,
            "command": options.command,
            "notes": "\n".join(notes),
            "vintage_notes": "\n".join(on_cohorts),
        }
        run.write("roll_snapshots", read)
        by_column = {
            "roll_rates": rolls,
            "roll_states": state_table(counted.accounts, rolls, states),
            "roll_summary": pd.DataFrame([summary]),
        }
        _replace_earlier(warehouse, run, columns.by, by_column, vintages)
        run.facts.update(rows_in=count)
    return run.id


def _available(
    config: Config, series: SnapshotSeries, columns: RollColumns, notes: list[str]
) -> tuple[RollColumns, dict[str, str | None]]:
    """What the files allow, and the expressions to compute. A drop need hold only what its model reads."""
    scope, listed = config.portfolio.filter, series.finder.calendar.listed
    if lacking := series.lacking(schema_for(config, [], {_SCOPE: scope}).read):
        notes.append(f"{_SCOPE} is not applied, since its columns are not there for {listed(lacking)}.")
        scope = None
    if lacking := series.lacking(
        schema_for(config, [], {_EXPOSURE: columns.balance_expression(config)}).read
    ):
        notes.append(f"The balance, {columns.balance}, is not there for {listed(lacking)}.")
        columns = replace(columns, balance=None) if lacking == series.days else columns
    elif not columns.balance:
        notes.append("No one column is plainly the balance. Name it with --balance.")
    if columns.opened and series.lacking(schema_for(config, [columns.opened], {}).read) == series.days:
        notes.append(f"No snapshot has {columns.opened}.")
        columns = replace(columns, opened=None)
    notes += [f"Only the accounts within {_SCOPE} count."] * bool(scope)
    return columns, {_EVER: config.target.ever, _SCOPE: scope, _EXPOSURE: columns.balance_expression(config)}


def _with_expressions(schema: Schema, expressions: dict[str, str | None], rows: Dataset) -> Dataset:
    rows = with_target(schema, {_EVER: expressions[_EVER]}, rows)
    if scope := expressions[_SCOPE]:
        rows = with_condition(rows, schema.types, KEPT, scope, _SCOPE)
    if balance := expressions[_EXPOSURE]:
        rows = with_value(rows, schema.types, BALANCE, balance, _EXPOSURE)
    return rows


def _snapshot_notes(series: SnapshotSeries) -> Iterator[str]:
    calendar, days = series.finder.calendar, series.days
    if missing := calendar.missing(days, days[0], days[-1]):
        yield f"There is no snapshot for {calendar.listed(missing)}, so no move is counted into or out of it."
    for each in series.partial:
        yield f"The snapshot of {each.day} is left out as incomplete: it has {each.rows:,} rows."


def _row_notes(series: SnapshotSeries, counted: RollCounts, columns: RollColumns) -> Iterator[str]:
    (rejected, away), odd = left_out(counted.moves), counted.anomalies
    counts = {
        "rows with no key or no date": odd["keyless"] + series.undated,
        "moves into or out of a row that is repeated or cannot be read": rejected,
        "moves of accounts that skip a snapshot and come back": away,
    }
    if found := [f"{what}, {count:,.0f}" for what, count in counts.items() if count]:
        yield f"Left out: {'; '.join(found)}."
    if columns.balance and (
        found := [f"{odd[each]:,.0f} {each}" for each in ("negative", "blank") if odd[each]]
    ):
        yield f"Balances that count as 0: {' and '.join(found)}."


def _vintages(
    counted: RollCounts, steps: Steps, ever: str | None, opened: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """The table, and what is to be said of it."""
    table = vintage_table(counted.cohorts, steps)
    if not ever:
        return table[:0], ["There are no vintages, since no target.ever says which accounts are bad."]
    others = [f"{count:,} {why}" for why, count in in_no_cohort(counted.cohorts).items()]
    notes = [f"Accounts in no cohort: {'; '.join(others)}."] * bool(others)
    if len(table):
        return table, notes
    advice = ["If a column holds the opening date or the months on book, name it with --opened."] * (
        not opened
    )
    return table, ["No cohort can be formed: no account is seen from its opening.", *notes, *advice]


def _replace_earlier(
    warehouse: Warehouse, run: Run, column: str, by_column: dict[str, pd.DataFrame], vintages: pd.DataFrame
) -> None:
    """The summary goes last, so that the page shows only a run that is whole."""
    tables = {"vintages": vintages} | {
        name: rows.assign(column_name=column) for name, rows in by_column.items()
    }
    with warehouse.locked(ACROSS_DATES):
        for table, rows in tables.items():
            run.write(table, rows.assign(stale=False))
        for table in tables:
            earlier = warehouse.read_runs(table)
            earlier = earlier[earlier["column_name"] == column] if table in by_column else earlier
            for run_id in set(earlier["run_id"][~earlier["stale"]]) - {run.id}:
                warehouse.amend(table, run_id, stale=True)
