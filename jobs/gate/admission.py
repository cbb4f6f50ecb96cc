"""Read rows and hold them to the portfolio's suite."""

import logging
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import cast

import pandas as pd

from scorehouse.expectations.columns import types_to_read
from scorehouse.expectations.suite import SuiteError, for_run, load_suite
from scorehouse.expectations.verdict import Check, CheckError, Verdict
from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, ScorehouseError, UsageError
from scorehouse.jobs.gate.suites import Suite
from scorehouse.jobs.ingest.beside import Side
from scorehouse.jobs.ingest.computed import Types
from scorehouse.jobs.ingest.inputs import record_inputs
from scorehouse.jobs.ingest.reader import Rows, open_rows
from scorehouse.jobs.warehouse.interface import Run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Arrival:
    """A file, and what is known beforehand about what it should hold. The history has no `as_of`.

    `also` has further columns that it must hold, for its `scope` among others. `sides` it may lack.
    """

    path: Input
    csv: CsvSettings
    schema: Schema
    model_columns: list[str]
    date_column: str | None = None
    as_of: date | None = None
    also: Schema | None = None
    scope: str | None = None
    sides: Sequence[Side] = ()
    # What reads snapshots, given the whole schema and whether to find answers among the blanks.
    reader: Callable[["Arrival", Schema, bool], Rows] | None = None
    # Whether the operator gave the file with --input.
    is_named: bool = False


@dataclass(frozen=True)
class Comparison:
    """A drop beside those published: values for the suite's parameters, and checks that no suite can leave out.

    `accepted` is an operator's reason to let it pass whatever the checks find.
    """

    parameters: Mapping[str, float | None] = field(default_factory=dict)
    present_shares: Mapping[str, float] = field(default_factory=dict)
    checks: Sequence[Check] = ()
    accepted: str | None = None


def read_for_gate(
    engine: Engine, config: Config, run: Run, arrival: Arrival, scan: Callable[[Rows], Rows] = Rows.stored
) -> tuple[Rows, Suite]:
    """The rows, with the columns that the suite reads too; and the expectations that concern them.

    `scan` reads all the rows once, and the suite's counts are made on the way.
    """
    run.facts.update(input_path=str(arrival.path))
    with _blamed_on(config.suite):
        expectations = for_run(
            load_suite(config.suite), "drops" if arrival.as_of else "history", arrival.model_columns
        )
    declared = config.types | arrival.schema.types
    checked = types_to_read(expectations, {name.lower(): kind for name, kind in declared.items()})
    schema = arrival.schema.including(cast(Types, checked))
    schema = schema.merged(arrival.also) if arrival.also else schema
    find_answers = not arrival.as_of and "missing_values" not in config.model_fields_set
    suite = Suite.of(expectations, schema.types, scoped=bool(arrival.scope))
    log.info("Reading %s", arrival.path.name)
    try:
        rows = (arrival.reader or partial(_open, engine, run))(arrival, schema, find_answers)
        rows = scan(rows.measuring(suite.tallies))
    except DataRefused as error:
        _record(run, arrival, [Check("file_is_readable", None, True, False, None, str(error))])
        raise
    run.facts.update(rows.facts)
    record_inputs(run, rows.files.records)
    return rows, suite


def _open(engine: Engine, run: Run, arrival: Arrival, schema: Schema, find_answers: bool) -> Rows:
    return open_rows(
        engine,
        arrival.path,
        arrival.csv,
        schema,
        run.scratch,
        date=arrival.date_column,
        find_answers=find_answers,
        scope=arrival.scope,
        sides=arrival.sides,
    )


def judge(
    config: Config, run: Run, arrival: Arrival, rows: Rows, suite: Suite, comparison: Comparison
) -> Verdict:
    """The verdict, if it lets the rows pass. Either way its findings go to the `validations` table."""
    log.info("Validating %s rows", f"{rows.count:,}")
    with _blamed_on(config.suite):
        checks = suite.run(rows, comparison.parameters, comparison.present_shares, config.target.column)
    by_suite = Verdict(tuple(checks))
    verdict = Verdict((*by_suite.checks, *comparison.checks))
    _record(run, arrival, verdict.checks)
    if not verdict.blockers:
        return verdict
    if comparison.accepted:
        return replace(verdict, accepted=comparison.accepted)
    named = f" --input {shlex.quote(str(arrival.path))}" if arrival.is_named else ""
    command = f'scorehouse score --date {arrival.as_of}{named} --accept "why"'
    remedies = [f"publish it with `{command}`"] if arrival.as_of else []
    remedies += [f"edit the check in {config.suite}"] if by_suite.blockers else []
    rejections = [f"{count:,} rejected: {cause}" for cause, count in list(rows.rejected_by_cause.items())[:5]]
    raise DataRefused(
        f"{arrival.path} was refused:\n"
        + "".join(f"  - {finding}\n" for finding in [*verdict.blockers, *rejections])
        + f"Fix the file or, if it is right, {', or '.join(remedies)}."
    )


def _record(run: Run, arrival: Arrival, checks: Sequence[Check]) -> None:
    rows = pd.DataFrame(map(asdict, checks))
    run.write("validations", rows.assign(as_of_date=arrival.as_of, source=str(arrival.path)))


@contextmanager
def _blamed_on(suite: Path) -> Iterator[None]:
    try:
        yield
    except SuiteError as error:
        raise UsageError(f"{suite}: {error}") from error
    except CheckError as error:
        raise ScorehouseError(f"{suite}: {error}") from error
