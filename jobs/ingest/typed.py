"""Give raw rows their types and derived columns, and a cause to those that cannot be read."""

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType

from jobs.errors import UsageError
from jobs.sources import values
from jobs.ingest.notation import find_date_format, find_decimal
from jobs.ingest.formats.raw import BLOCK, MALFORMED, SEQUENCE, RawTable
from jobs.config.schema import Schema
from jobs.ingest.names import CAUSE, KEY, RAW, SOURCE_FILE, literal, quoted

_NOUNS = {"numeric": "a number", "date": "a date", "boolean": "a boolean"}


def typed_rows(table: RawTable, schema: Schema) -> DataFrame:
    """The schema's columns with KEY (null if the file has none), CAUSE, RAW and the row's place."""
    positions = table.positions([*schema.read, *([schema.key] if schema.key else [])])
    sources = {name: f"c{position}" for name, position in positions.items()}
    key = sources[schema.key] if schema.key else "c0" if table.has_unnamed_first_column else None
    stored = {field.name: field.dataType for field in table.frame.schema}
    decimal, date_formats = _notation(table, schema, sources)

    needed: dict[str, str | None] = {key: None} if key else {}
    needed |= {source: name for name, source in sources.items()}
    # Other columns may be personal data that nobody meant to store, and in a malformed line any field may be one.
    received = ", ".join(f"{literal(table.names[int(source[1:])])}, {source}" for source in needed)
    carried = [SOURCE_FILE, BLOCK, SEQUENCE]
    frame = table.frame.selectExpr(
        *(
            f"{values.present(source, stored[source], schema.missing_in(name))} as {source}"
            for source, name in needed.items()
        ),
        f"if({MALFORMED} is null, to_json(named_struct({received}), map('ignoreNullFields', 'false')), null) "
        f"as {RAW}",
        MALFORMED,
        *carried,
    )
    frame = frame.selectExpr(
        "*",
        *(
            values.typed(sources[name], stored[sources[name]], kind, decimal, date_formats.get(name))
            + f" as t{sources[name]}"
            for name, kind in schema.read.items()
        ),
    )
    # A typed Parquet number always reads, and leaving out its check lets Spark skip the column.
    unreadable = [
        f"if({sources[name]} is not null and t{sources[name]} is null, "
        f"{literal(f'{name} is not {_NOUNS[kind]}')}, null)"
        for name, kind in schema.read.items()
        if kind in _NOUNS and not (kind == "numeric" and isinstance(stored[sources[name]], NumericType))
    ]
    if schema.key:
        worded = f"{key} >= 'G' and lower({key}) in ('total', 'totals', 'grand total')"
        totals = worded if key in table.head else "false"
        cause = f"case when {key} is null then 'missing key' when {totals} then 'missing key: a row of totals' end"
        unreadable.insert(0, cause)
    causes = f"nullif(concat_ws('; ', {', '.join(unreadable)}), '')" if unreadable else "string(null)"
    frame = frame.selectExpr(
        f"{values.text(key, stored[key]) if key else 'string(null)'} as {KEY}",
        *(f"t{sources[name]} as {quoted(name)}" for name in schema.read),
        f"if({MALFORMED} is null, {causes}, 'the row does not have {len(table.names)} fields') as {CAUSE}",
        RAW,
        *carried,
    )
    return _derive(frame, schema)


def _notation(table: RawTable, schema: Schema, sources: dict[str, str]) -> tuple[str, dict[str, str | None]]:
    written = {name: table.head[sources[name]] for name in schema.read if sources[name] in table.head}
    numbers = [sources[name] for name in written if schema.types[name] == "numeric"]
    return find_decimal(table.label, table.head, numbers, table.csv), {
        name: find_date_format(table.label, name, written[name], table.csv)
        if name in written
        else table.csv.date_format or "yyyyMMdd"
        for name, kind in schema.read.items()
        if kind == "date"
    }


def with_expression(frame: DataFrame, name: str, expression: str, setting: str) -> DataFrame:
    """`frame` with one more column, computed by an expression from the config."""
    try:
        return frame.select("*", F.expr(expression).alias(name))
    except AnalysisException as error:
        reason = str(error).splitlines()[0]
        raise UsageError(f"{setting}: Spark cannot compute {expression!r}. {reason}") from error


def _derive(frame: DataFrame, schema: Schema) -> DataFrame:
    for name, expression in schema.derived.items():
        frame = with_expression(frame, "__derived", expression, f"columns.{name}.expression")
        stored = frame.schema["__derived"].dataType
        value = values.typed(
            f"({values.present('__derived', stored, [])})", stored, schema.types[name], ".", None
        )
        frame = frame.selectExpr("*", f"{value} as {quoted(name)}").drop("__derived")
    return frame
