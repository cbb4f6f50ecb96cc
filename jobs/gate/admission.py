"""Read rows and hold them to the portfolio's suite."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import cast

import pandas as pd
from pyspark.sql import SparkSession

from expectations.columns import types_to_read
from expectations.draft import REJECTION
from expectations.suite import SuiteError, for_run, load_suite, with_parameters
from expectations.verdict import Check, CheckError, Verdict
from jobs.config.data import ColumnType, CsvSettings
from jobs.config.portfolio import Config
from jobs.errors import DataRefused, ScorehouseError, UsageError
from jobs.ingest.reader import Rows, read_rows
from jobs.config.schema import Schema
from jobs.ingest.names import CAUSE
from jobs.warehouse.interface import Run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Arrival:
    """A file, and what is known beforehand about what it should hold."""

    path: Path
    csv: CsvSettings
    schema: Schema
    model_columns: list[str]
    date_column: str | None = None


@dataclass(frozen=True)
class Comparison:
    """A drop beside those published: values for the suite's parameters, and checks that no suite can leave out.

    `accepted` is an operator's reason to let it pass whatever the checks find.
    """

    parameters: Mapping[str, float | None] = field(default_factory=dict)
    present_shares: Mapping[str, float] = field(default_factory=dict)
    checks: Sequence[Check] = ()
    accepted: str | None = None


def admit(
    spark: SparkSession,
    config: Config,
    run: Run,
    arrival: Arrival,
    as_of: date | None = None,
    compare: Callable[[Rows], Comparison] = lambda _: Comparison(),
) -> tuple[Rows, Verdict]:
    """The rows, if the gate lets them pass. Either way its findings go to the `validations` table."""

    def record(*checks: Check) -> None:
        run.write(
            "validations",
            pd.DataFrame(map(asdict, checks)).assign(as_of_date=as_of, source=str(arrival.path)),
        )

    run.facts.update(input_path=str(arrival.path))
    with _blamed_on(config.suite):
        suite = for_run(load_suite(config.suite), "drops" if as_of else "history", arrival.model_columns)
    declared = {name: column.type for name, column in config.columns.items()} | arrival.schema.types
    checked = types_to_read(suite, {name.lower(): kind for name, kind in declared.items()})
    log.info("Reading %s", arrival.path.name)
    try:
        schema = arrival.schema.including(cast("dict[str, ColumnType]", checked))
        rows = read_rows(spark, arrival.path, arrival.csv, schema, run.scratch, date=arrival.date_column)
    except DataRefused as error:
        # The reader does not know under which section its settings stand.
        message = str(error).replace("`csv.", "`portfolio.csv." if as_of else "`history.csv.")
        record(Check("file_is_readable", None, True, False, None, message))
        raise DataRefused(message) from error
    run.facts.update(
        input_fingerprint=rows.files.fingerprint,
        key_kind=rows.key_kind,
        rows_in=rows.count,
        rows_rejected=rows.rejected,
    )

    log.info("Validating %s rows", f"{rows.count:,}")
    from expectations.runner import Header, run_suite

    comparison = compare(rows)
    headers = [Header(names, list(schema.derived), config.target.column) for names in rows.headers]
    with _blamed_on(config.suite):
        suite = with_parameters(suite, comparison.parameters, comparison.present_shares)
        by_suite = run_suite(rows.all.withColumnRenamed(CAUSE, REJECTION), headers, suite)
    verdict = Verdict((*by_suite.checks, *comparison.checks))
    record(*verdict.checks)
    if not verdict.blockers:
        return rows, verdict
    if comparison.accepted:
        return rows, replace(verdict, accepted=comparison.accepted)
    remedies = [f'publish it with `scorehouse score --date {as_of} --accept "why"`'] if as_of else []
    remedies += [f"edit the check in {config.suite}"] if by_suite.blockers else []
    findings = [*map(str, verdict.blockers), *_rejection_lines(rows)]
    raise DataRefused(
        f"{arrival.path} was refused:\n"
        + "".join(f"  - {finding}\n" for finding in findings)
        + f"Mend the file or, if it is right, {', or '.join(remedies)}."
    )


def _rejection_lines(rows: Rows) -> list[str]:
    return [f"{count:,} rejected: {cause}" for cause, count in list(rows.rejected_by_cause.items())[:5]]


@contextmanager
def _blamed_on(suite: Path) -> Iterator[None]:
    try:
        yield
    except SuiteError as error:
        raise UsageError(f"{suite}: {error}") from error
    except CheckError as error:
        raise ScorehouseError(f"{suite}: {error}") from error
