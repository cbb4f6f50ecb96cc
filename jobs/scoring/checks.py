"""The checks that every drop gets, whatever its suite holds."""

from collections.abc import Iterator, Sequence
from datetime import date

from credit_models.features import Feature
from credit_models.integrity.breakage import find_breakage
from credit_models.integrity.distribution import Distribution
from credit_models.integrity.row_floor import fewest_rows
from credit_models.integrity.swaps import swapped_columns
from scorehouse.expectations.verdict import Check
from scorehouse.jobs.config.expressions import columns_in
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.gate.distributions import Distributions
from scorehouse.jobs.ingest.names import OUT_OF_SCOPE
from scorehouse.jobs.ingest.reader import Rows
from scorehouse.jobs.scoring.delivery import Delivery, read_misdated, was_read_by
from scorehouse.jobs.warehouse.interface import Warehouse


def check(name: str, column: str | None, fault: str | None, expected: str, *, blocking: bool = True) -> Check:
    return Check(
        name, column, blocking=blocking, success=fault is None, unexpected_rows=None, detail=fault or expected
    )


def file_is_new(warehouse: Warehouse, rows: Rows, as_of: date) -> Check:
    """Against every file that was scored for another published date, even if it has since been replaced."""
    published = set(warehouse.dates()) - {as_of}
    others = sorted(
        run["as_of_date"]
        for run in warehouse.run_records()
        if run["job"] == "score"
        and run["outcome"] in ("succeeded", "interrupted")
        and was_read_by(run, rows.files)
        and run["as_of_date"] in published
        and not read_misdated(run, rows.files, as_of)
    )
    same = (
        "It has, value for value, the rows of {}. Likely cause: old rows were loaded again."
        if rows.files.table
        else "It is, byte for byte, the file of {}. Likely cause: an old file was sent again."
    )
    fault = others and same.format(others[-1])
    return check("file_is_new", None, fault or None, "No other date was scored from this file.")


def file_is_whole(rows: Rows, before: Delivery) -> Check:
    """A file that is cut in a line's last field still has all its fields."""
    cut = (
        before.ends_in_line_break and rows.ends_in_line_break is False and rows.count < before.run["rows_in"]
    )
    fault = (
        f"It has fewer rows than the file of {before.as_of} and, unlike that, no line break at its end. "
        "Likely cause: it was cut off inside its last value."
    )
    return check("file_is_whole", None, fault if cut else None, "It does not look cut off.")


def scope_is_steady(rows: Rows, earlier: Sequence[Delivery]) -> Check:
    """The floor on the file's rows cannot see a broken column put accounts out of scope."""
    in_scope = rows.count - rows.rejected_by_cause.get(OUT_OF_SCOPE, 0)
    scored = [each.run.get("rows_scored") or each.run["rows_in"] for each in earlier]
    floor = fewest_rows(scored, [bool(each.accepted) for each in earlier])
    fault = (
        f"Only {in_scope:,} accounts are in scope, and {scored[-1]:,} were scored on {earlier[-1].as_of}. Likely "
        "cause: `portfolio.filter` has changed, or a column that it reads is blank or coded anew."
    )
    return check(
        "scope_is_steady", None, fault if in_scope < floor else None, "As many are in scope as usual."
    )


def columns_are_intact(
    columns: Sequence[Feature],
    schema: Schema,
    now: Distributions,
    history: Sequence[Distributions],
    published: Distributions,
    published_on: date | None,
) -> Iterator[Check]:
    """Against the published date or, for a column that it lacks, against the `history`'s parts, training first."""
    faults, references, when = dict[str, str](), Distributions(), dict[str, str]()
    for column in columns:
        name, before = column.name, _if_alike(published.get(column.name), column)
        trained = list(filter(None, (_if_alike(part.get(name), column) for part in history)))
        if not (before or trained):
            continue
        references[name] = before or trained[0]
        when[name] = f"on {published_on}" if before else "in training"
        found = find_breakage(column, references[name], now[name])
        # One that is as the history was has been repaired, or has changed as the latest loans did.
        sound = [each for each in trained if found and (not before or find_breakage(column, each, before))]
        if found and all(find_breakage(column, each, now[name]) for each in sound):
            faults[name] = (
                f"{found.figure} was {found.before} {when[name]}, and is now {found.now}. "
                f"Likely cause: {found.likely_cause}.{_sources(name, schema)}"
            )
    # Two that are as they were in training have been put back.
    back = {name: each for name in references if (each := history[0].get(name))}
    put_back = set(swapped_columns(back, {name: references[name] for name in back}))
    for first, second in (pair for pair in swapped_columns(references, now) if pair not in put_back):
        faults[first] = (
            f"its values are like those of {second} {when[second]}, and those of {second} like its own. "
            "Likely cause: the two columns have changed places."
        )
    for name in references:
        yield check("column_is_intact", name, faults.get(name), f"It is much as it was {when[name]}.")


def _if_alike(distribution: Distribution | None, column: Feature) -> Distribution | None:
    """Another version may have read the column as another type."""
    other_type = distribution and len(distribution.shares if column.categorical else distribution.categories)
    return None if other_type else distribution


def _sources(name: str, schema: Schema) -> str:
    if name not in schema.computed:
        return ""
    return f" It is derived from {' and '.join(dict.fromkeys(columns_in(schema.computed[name], name)))}."
