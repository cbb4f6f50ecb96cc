"""One date's drop, read as a model version needs it and passed through the gate."""

import logging
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import pandas as pd
import pyarrow as pa

from credit_models.binning.bins import MISSING_BIN
from credit_models.integrity.row_floor import DATES_CONSIDERED, fewest_rows
from scorehouse.expectations.verdict import Verdict
from scorehouse.jobs.config.data import dated, is_dated
from scorehouse.jobs.config.letter_case import in_any_case
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.dataset import Dataset, Total
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.gate import distributions
from scorehouse.jobs.gate.admission import Arrival, Comparison, judge, read_for_gate
from scorehouse.jobs.ingest.arrival import falls_to_history, missing_marker, source_of
from scorehouse.jobs.ingest.beside import Side
from scorehouse.jobs.ingest.names import OUT_OF_SCOPE
from scorehouse.jobs.ingest.reader import Rows
from scorehouse.jobs.ingest.scope import undecided
from scorehouse.jobs.scoring import checks, resaving
from scorehouse.jobs.scoring.attributes import live_schema
from scorehouse.jobs.scoring.delivery import published_deliveries
from scorehouse.jobs.scoring.snapshots import SnapshotReader, dated_inputs
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import ModelVersion, Run, Warehouse

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Drop:
    """`path` is a file that the operator named, and `accept` their reason to overrule the gate."""

    as_of: date
    path: Location | None = None
    accept: str | None = None


def admit_drop(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    run: Run,
    version: ModelVersion,
    drop: Drop,
    scan: Callable[[Rows], object] = lambda rows: rows.all.count(),
    sides: Sequence[Side] = (),
) -> tuple[Rows, Verdict]:
    """`scan` reads all the rows once, before the verdict. What later drops are compared with is staged too."""
    as_of, own_path = drop.as_of, source_of(config, drop.as_of)
    run.facts.update(model_version=version.manifest.version)
    if not drop.path and (missing := missing_marker(config, as_of)) and not falls_to_history(config, as_of):
        raise DataRefused(f"{missing} The drop is not complete until the sender has written it.")
    features = [feature.name for feature in version.scorer.model.features_]
    # The path is recorded, and a later backfill must find it from any folder.
    path = (drop.path or own_path).absolute()
    scope, unknown = config.portfolio.filter, Total(undecided)
    of_snapshots = dated_inputs(config, version.manifest)
    reader = SnapshotReader(engine, warehouse, config, run, drop.path and path) if of_snapshots else None
    arrival = Arrival(
        path,
        config.portfolio.csv,
        of_snapshots or version.manifest.inputs,
        features,
        None,
        as_of,
        live_schema(config),
        scope and in_any_case(config.types, scope, "portfolio.filter"),
        sides,
        reader,
        is_named=drop.path is not None,
    )
    columns, drawn = distributions.watched_columns(version), list[pa.Table]()

    def sampled_on_the_way(rows: Rows) -> Rows:
        sample = distributions.sample_of(rows.count, columns, resaving.delivered_columns(rows.schema))
        scan(rows.measuring(sample, *[unknown] * bool(scope)))
        drawn[:] = sample.value
        return rows

    rows, suite = read_for_gate(engine, config, run, arrival, sampled_on_the_way)
    if unknown.is_known and unknown.value:
        log.warning(
            "portfolio.filter lacks a value for %s accounts, which are out of scope.", f"{unknown.value:,}"
        )
    if rows.rejected_by_cause.get(OUT_OF_SCOPE) == rows.count:
        raise DataRefused(
            f"Every row of {rows.files.path} is out of scope. Check `portfolio.filter`: {scope}"
        )
    sample, now = pa.concat_tables(drawn), distributions.of_sample(drawn, columns)
    if now:
        run.stage("distributions", distributions.as_table(now))
    comparison, accepted_before = _compare(engine, warehouse, config, run, version, drop, rows, sample, now)
    if reader:
        comparison = replace(comparison, checks=[*reader.checks(), *comparison.checks])
    verdict = judge(config, run, arrival, rows, suite, comparison)
    if rows.rejected == rows.count:
        raise DataRefused(
            f"Every row of {rows.files.path} was rejected: {next(iter(rows.rejected_by_cause))}."
        )
    if verdict.accepted:
        run.facts.update(message=f"Accepted: {verdict.accepted}")
    delivery = {
        "named_input": path.resolve() != own_path.resolve(),
        "accepted": verdict.accepted or accepted_before,
        "ends_in_line_break": rows.ends_in_line_break,
        "sample_hash": resaving.hash_of_sample(sample, rows),
        "key_notation": resaving.key_notation(sample),
    }
    run.stage("deliveries", pd.DataFrame([delivery]))
    return rows, verdict


def _compare(
    engine: Engine,
    warehouse: Warehouse,
    config: Config,
    run: Run,
    version: ModelVersion,
    drop: Drop,
    rows: Rows,
    sample: pa.Table,
    now: distributions.Distributions,
) -> tuple[Comparison, str | None]:
    """The drop beside those published, and the reason for which this very file was accepted for this date."""
    as_of, columns = drop.as_of, distributions.watched_columns(version)

    def on(day: date) -> distributions.Distributions:
        return distributions.on_date(engine, warehouse, run, day, columns)

    published = published_deliveries(warehouse, config, _dates_that_matter(warehouse, as_of))
    earlier = [each for each in published if each.as_of <= as_of and each.run.get("rows_in")]
    nearest = min(published, key=lambda each: abs(each.as_of - as_of), default=None)
    # The file that the date already stands on is no news, and a reason given for it still holds.
    again = nearest if nearest and nearest.as_of == as_of and nearest.came_from(rows.files) else None

    found = [] if again or drop.path else [checks.file_is_new(warehouse, rows, as_of)]
    if found and found[0].success and len(sample):
        found.append(resaving.rows_are_new(sample, rows, published, as_of))
    if nearest and not again and rows.key_kind == "named":
        scores = Dataset(engine, warehouse.published(nearest.as_of).files["scores"], run.scratch)
        found.append(resaving.keys_are_intact(sample, nearest, scores))
    found += [checks.file_is_whole(rows, earlier[-1])] if earlier else []
    history, before = distributions.in_history(warehouse, version), on(nearest.as_of) if nearest else {}
    found += checks.columns_are_intact(
        columns if now else [], rows.schema, now, history, before, nearest.as_of if nearest else None
    )
    counts, accepted = [each.run["rows_in"] for each in earlier], [bool(each.accepted) for each in earlier]
    published_rows = warehouse.published(earlier[-1].as_of).accounts if earlier else None
    if config.portfolio.filter and earlier:
        # A suite sets this beside the file's rows, which include those out of scope.
        published_rows = counts[-1]
        found += [] if again else [checks.scope_is_steady(rows, earlier)]
    parameters = {
        "control_count": _control_count(config, drop),
        "published_rows": published_rows,
        "fewest_rows": fewest_rows(counts, accepted) if earlier and not again else None,
    }
    # An operator who accepted more blanks than training had has set the share to go by.
    allowed = on([each for each in earlier if each.accepted][-1].as_of) if any(accepted) else {}
    present_shares = {}
    for each in version.scorer.baseline:
        name, missing = each.bins.feature.name, each.totals[MISSING_BIN] / each.totals.sum()
        present_shares[name] = 1 - max(missing, allowed[name].missing if name in allowed else 0)
    accepted_before = again.accepted if again else None
    return Comparison(parameters, present_shares, found, drop.accept or accepted_before), accepted_before


def _dates_that_matter(warehouse: Warehouse, as_of: date) -> list[date]:
    """The last that was accepted, however long ago; those that set the floor on the rows; and the next."""
    dates = warehouse.dates()
    past = bisect_right(dates, as_of)
    recent = max(past - DATES_CONSIDERED, 0)
    # A run that was accepted says so, unless a later mishap took its message.
    runs = warehouse.run_records() if recent else []
    noted = {run["as_of_date"] for run in runs if run["message"] and run["outcome"] != "skipped"}
    older = warehouse.read_dated("deliveries", [each for each in dates[:recent] if each in noted])
    accepted = older.dropna(subset="accepted")["as_of_date"]
    return [*accepted[-1:], *dates[recent : past + 1]]


def _control_count(config: Config, drop: Drop) -> int | None:
    if (pattern := config.portfolio.control_count) is None:
        return None
    path = dated(pattern, drop.as_of)
    # A snapshot in the history needs none, but is held to one that was sent for its date.
    if not drop.path and falls_to_history(config, drop.as_of) and not (is_dated(pattern) and path.exists()):
        return None
    try:
        return int(path.read_bytes().decode("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise DataRefused(
            f"The control count {path} must exist and hold one whole number: {error}"
        ) from error
