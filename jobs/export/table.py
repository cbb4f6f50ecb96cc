"""The steps of the exported SQL that turn a table named `portfolio` into the model's typed inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from credit_models.features import FALSE_WORDS, TRUE_WORDS, Feature
from credit_models.scoring.rules import Rule
from scorehouse.jobs.config.data import CsvSettings
from scorehouse.jobs.config.expressions import columns_in, name_key
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.export import dates, reading
from scorehouse.jobs.export.decimals import find_decimal_mark
from scorehouse.jobs.export.steps import Steps
from scorehouse.jobs.expressions.dialects import double, identifier, string, strings
from scorehouse.jobs.expressions.terms import NUMBERS, Term, Untranslatable
from scorehouse.jobs.expressions.translation import translate
from scorehouse.jobs.ingest.computed import KINDS
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.ingest.values import SPACES, TOTALS


@dataclass(frozen=True)
class Source:
    """How the table is written. Without a `key`, the id is its first column or else a row's position."""

    key: str | None
    keyed_by_first_column: bool = False
    csv: CsvSettings = field(default_factory=CsvSettings)


def needed_by(features: Sequence[Feature], rules: Sequence[Rule], schema: Schema) -> Schema:
    """The schema without the columns that only the expected loss reads. A window is read, as any other column."""
    needed = {name_key(feature.name) for feature in features}
    needed.update(name_key(name) for rule in rules for name in columns_in(rule.when, rule.name))
    for name, expression in reversed(schema.derived.items()):
        if name_key(name) in needed:
            needed.update(map(name_key, columns_in(expression, name)))
    types = {name: kind for name, kind in schema.types.items() if name_key(name) in needed}
    derived = {name: expression for name, expression in schema.derived.items() if name in types}
    return schema.model_copy(update={"types": types, "derived": derived, "windows": {}})


def window_notes(needed: Schema, whole: Schema) -> list[str]:
    """What each input that is a figure over snapshots must hold."""
    return [
        " ".join(
            f"The input {name} must hold, up to and including the date scored: {whole.definitions[name]}.".split()
        )
        for name in whole.windows
        if name in needed.types
    ]


def read_columns(steps: Steps, schema: Schema, features: Sequence[Feature], source: Source) -> None:
    """Leave KEY and the schema's read columns, in the rows that the pipeline would not reject."""
    vocabularies = {feature.name: feature.codes for feature in features}
    texts = {name: f"__text_{position}" for position, name in enumerate(schema.read, start=1)}
    numbers = {name: f"{texts[name]}_written" for name, kind in schema.read.items() if kind == "numeric"}
    stored = [f"{reading.stored_as_text(identifier(name))} AS {written}" for name, written in numbers.items()]
    fractions = " OR ".join(reading.stored_as_fraction(identifier(name)) for name in numbers) or "FALSE"
    as_texts, present = [], []
    for name, kind in schema.read.items():
        booleans = _words_for_booleans(vocabularies.get(name, {}))
        as_text = reading.as_text(identifier(name), plain_wholes=kind != "numeric", booleans=booleans)
        if name in schema.strip:
            as_text = f"TRIM({as_text}, {string(SPACES + schema.strip[name])})"
        as_texts.append(f"{as_text} AS {texts[name]}")
        present.append(f"{reading.present(texts[name], schema.missing_in(name))} AS {texts[name]}")
    steps.add("as_text", f"{_key(steps, source)} AS {KEY}", *as_texts, *stored, f"{fractions} AS __fractions")
    key = f"{reading.present(KEY, schema.missing_values)} AS {KEY}"
    steps.add("without_missing", key, *present, *numbers.values(), "__fractions")
    _add_typed(steps, schema, texts, numbers, source.csv)

    readable = [f"{KEY} IS NOT NULL"]
    if source.key:
        readable.append(f"LOWER({KEY}) NOT IN ({strings(TOTALS)})")
    readable += (
        f"({texts[name]} IS NULL OR {identifier(name)} IS NOT NULL)"
        for name, kind in schema.read.items()
        if kind in ("numeric", "boolean", "date") and name not in schema.lenient
    )
    columns = [KEY, *map(identifier, schema.read)]
    checks = f"{' AND '.join(readable)} AS __readable", f"COUNT(*) OVER (PARTITION BY {KEY}) AS __copies"
    steps.add("checked", *columns, *checks)
    steps.add("accepted", *columns, where="WHERE __readable AND __copies = 1")


def _add_typed(
    steps: Steps, schema: Schema, texts: Mapping[str, str], numbers: Mapping[str, str], csv: CsvSettings
) -> None:
    """By name, `texts` are the columns of text, and `numbers` those that say if a number was stored as text."""
    joins, plain = [], dict(texts)
    typed = {name: reading.typed(texts[name], kind) for name, kind in schema.read.items()}
    if numbers:
        written = [f"CASE WHEN {is_text} THEN {texts[name]} END" for name, is_text in numbers.items()]
        joins.append(f"CROSS JOIN {find_decimal_mark(steps, written, '__fractions', csv.decimal)}")
    for name, is_text in numbers.items():
        text = texts[name]
        plain[name] = (
            f"CASE WHEN __comma AND {is_text} THEN TRANSLATE({text}, ',.', '.,') ELSE {text} END AS {text}"
        )
    days = [name for name, kind in schema.read.items() if kind == "date"]
    if days:
        dates.define_formats(steps, csv.date_format)
    for position, name in enumerate(days, start=1):
        table = f"dates_{position}"
        dates.find_dates(steps, name, texts[name], table)
        joins.append(f"LEFT JOIN {table} ON {dates.day_of(texts[name])} = {table}_day")
        typed[name] = f"__date_{position}"
        plain[name] += f", {table}_date AS {typed[name]}"
    steps.last = " ".join([steps.last, *joins])
    steps.add("plain", KEY, *plain.values())
    steps.add("typed", "*", *(f"{sql} AS {identifier(name)}" for name, sql in typed.items()))


def _words_for_booleans(categories: dict[str, int]) -> tuple[str, str] | None:
    """Engines load a CSV column of yes and no as booleans, which must find their categories again."""
    pairs = [pair for pair in zip(TRUE_WORDS, FALSE_WORDS, strict=True) if categories.keys() & set(pair)]
    return pairs[0] if pairs and pairs[0] != ("true", "false") else None


def _key(steps: Steps, source: Source) -> str:
    if source.key:
        return reading.as_text(identifier(source.key), plain_wholes=True)
    if not source.keyed_by_first_column:
        order = (
            "ORDER BY " + steps.verbatim("monotonically_increasing_id()") if steps.dialect == "spark" else ""
        )
        return f"CAST(ROW_NUMBER() OVER ({order}) AS TEXT)"
    if steps.dialect == "spark":
        # Spark cannot rename one column without listing them all.
        return steps.verbatim("from_csv(to_csv(struct(*)), 'first string').first")
    steps.last += " AS portfolio(__first)"
    return reading.as_text("__first", plain_wholes=True)


def derive_columns(steps: Steps, schema: Schema) -> dict[str, Term] | None:
    """Add the derived columns. Returns their terms, or None if Spark is left to run them as written."""
    try:
        terms = _translated(schema)
    except UsageError:
        if steps.dialect != "spark":
            raise
        terms = None
    for position, (name, expression) in enumerate(schema.derived.items(), start=1):
        term, kind, step = terms and terms[name], schema.types[name], f"derived_{position}"
        if term and kind == "numeric" and term.kind in (*NUMBERS, "logarithm"):
            nan = double("'NaN'")
            steps.add(step, "*", f"NULLIF({term}, {nan}) AS {identifier(name)}")
            continue
        value, text = f"__derived_{position}", f"__derived_text_{position}"
        steps.add(f"{step}_value", "*", f"{term or steps.verbatim(expression)} AS {value}")
        as_text = reading.as_text(value, plain_wholes=True)
        steps.add(f"{step}_text", "*", f"NULLIF({as_text}, '') AS {text}")
        steps.add(step, "*", f"{reading.typed(text, kind)} AS {identifier(name)}")
    return terms


def rule_condition(steps: Steps, schema: Schema, rule: Rule) -> str:
    columns = {"account_id": Term(KEY, "text")}
    columns |= {name_key(name): Term(identifier(name), KINDS[kind]) for name, kind in schema.types.items()}
    try:
        return f"CAST({translate(rule.when, columns).of('boolean', 'flag')} AS BOOLEAN)"
    except Untranslatable as error:
        if steps.dialect == "spark" and "account_id" not in map(name_key, columns_in(rule.when, rule.name)):
            return f"CAST({steps.verbatim(rule.when)} AS BOOLEAN)"
        raise UsageError(
            f"The rule {rule.name!r} ({rule.when}) cannot be translated faithfully: {error}. "
            "Use `--dialect spark`, or rewrite it and run `scorehouse models revise`."
        ) from error


def _translated(schema: Schema) -> dict[str, Term]:
    columns = {name_key(name): Term(identifier(name), KINDS[kind]) for name, kind in schema.types.items()}
    terms = {}
    for name, expression in schema.derived.items():
        try:
            terms[name] = term = translate(expression, columns)
            if term.kind in ("double", "decimal", "logarithm") and schema.types[name] != "numeric":
                raise Untranslatable("it turns a fraction into text, which each engine writes in its own way")
        except Untranslatable as error:
            raise UsageError(
                f"The derived column {name!r} ({expression}) cannot be translated faithfully: {error}. "
                "Use `--dialect spark`, or rewrite the expression and train again."
            ) from error
        if term.kind == "logarithm":
            columns[name_key(name)] = Term(identifier(name), "logarithm")
    return terms
