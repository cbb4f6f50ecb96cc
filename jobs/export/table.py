"""The steps of the exported SQL that turn a table named `portfolio` into the model's typed inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from credit_models.features import Feature
from jobs.config.data import ColumnType
from jobs.errors import UsageError
from jobs.export import reading
from jobs.export.derived import translate
from jobs.export.dialects import Dialect, as_written, double, identifier
from jobs.export.terms import NUMBERS, Kind, Term, Untranslatable
from jobs.sources.schema import Schema, columns_in, name_key
from jobs.sources.values import FALSE_WORDS, TRUE_WORDS

KEY = "__key"
_KINDS: dict[ColumnType, Kind] = {
    "numeric": "double",
    "category": "text",
    "text": "text",
    "boolean": "flag",
    "date": "date",
}


@dataclass(frozen=True)
class Source:
    """How the table is written. Without a `key`, the id is its first column or else a row's position."""

    key: str | None
    keyed_by_first_column: bool = False
    decimal_comma: bool = False


@dataclass
class Steps:
    """A chain of named SELECTs, each on the one before."""

    dialect: Dialect
    last: str = "portfolio"
    definitions: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)

    def add(self, name: str, *columns: str, where: str = "") -> None:
        self.definitions.append(f"{name} AS (SELECT {', '.join(columns)} FROM {self.last} {where})")
        self.last = name

    def verbatim(self, fragment: str) -> str:
        self.written.append(fragment)
        return as_written(len(self.written) - 1)


def needed_by(features: Sequence[Feature], schema: Schema) -> Schema:
    """The schema without the columns that only the expected loss reads."""
    needed = {name_key(feature.name) for feature in features}
    for name, expression in reversed(schema.derived.items()):
        if name_key(name) in needed:
            needed.update(map(name_key, columns_in(expression, name)))
    types = {name: kind for name, kind in schema.types.items() if name_key(name) in needed}
    derived = {name: expression for name, expression in schema.derived.items() if name in types}
    return schema.model_copy(update={"types": types, "derived": derived})


def read_columns(steps: Steps, schema: Schema, features: Sequence[Feature], source: Source) -> None:
    """Leave KEY and the schema's read columns, in the rows that the pipeline would not reject."""
    vocabularies = {feature.name: feature.codes for feature in features}
    swapped = [value.translate(reading.SWAPPED_MARKS) for value in schema.missing_values]
    texts, present, typed, readable = [], [], [], [f"{KEY} IS NOT NULL"]
    for position, (name, kind) in enumerate(schema.read.items(), start=1):
        numeric, text = kind == "numeric", f"__text_{position}"
        comma = numeric and source.decimal_comma
        as_text = reading.as_text(
            identifier(name),
            plain_wholes=not numeric,
            booleans=_words_for_booleans(vocabularies.get(name, {})),
            decimal_comma=comma,
        )
        texts.append(f"{as_text} AS {text}")
        present.append(f"{reading.present(text, swapped if comma else schema.missing_values)} AS {text}")
        typed.append(f"{reading.typed(text, kind)} AS {identifier(name)}")
        if kind in ("numeric", "boolean", "date"):
            readable.append(f"({text} IS NULL OR {identifier(name)} IS NOT NULL)")
    steps.add("as_text", f"{_key(steps, source)} AS {KEY}", *texts)
    steps.add("without_missing", f"{reading.present(KEY, schema.missing_values)} AS {KEY}", *present)
    steps.add("typed", "*", *typed)
    columns = [KEY, *map(identifier, schema.read)]
    checks = f"{' AND '.join(readable)} AS __readable", f"COUNT(*) OVER (PARTITION BY {KEY}) AS __copies"
    steps.add("checked", *columns, *checks)
    steps.add("accepted", *columns, where="WHERE __readable AND __copies = 1")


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


def _translated(schema: Schema) -> dict[str, Term]:
    columns = {name_key(name): Term(identifier(name), _KINDS[kind]) for name, kind in schema.types.items()}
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
