"""Which columns the gate watches for a version."""

from collections.abc import Sequence
from dataclasses import asdict

import sqlglot
from sqlglot import exp

from credit_models.features import Feature, category_key
from credit_models.integrity.distribution import Watched
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.warehouse.manifest import Manifest

_MATCHES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.In)


def columns_of(manifest: Manifest, features: Sequence[Feature]) -> list[Watched]:
    """The model's features, all that a rule reads, and what those and the expected loss are computed from.

    Dates are left out, since they move on; and so is free text, unless a rule reads it.
    """
    schema, own = manifest.inputs, {feature.name: feature for feature in features}
    declared, conditions = manifest.settings.get("columns", {}), [rule.when for rule in manifest.rules]
    ruled = schema.only(name for each in conditions for name in schema.sources(each))
    named = [pair for each in (*conditions, *ruled.computed.values()) for pair in _named_in(each, schema)]
    columns = []
    for name, kind in schema.types.items():
        if name in own or (
            kind != "date" and (name in ruled.types or (name in schema.read and kind != "text"))
        ):
            codes = tuple(declared.get(name, {}).get("special_codes", ()))
            feature = own.get(name) or Feature(name, kind != "numeric", codes)
            values = frozenset(value for column, value in named if column == name)
            columns.append(Watched(**asdict(feature), decides=name in ruled.types, named=values))
    return columns


def _named_in(expression: str, schema: Schema) -> list[tuple[str | None, str]]:
    """Each column that it matches against a constant, with that constant."""
    tree = sqlglot.parse_one(expression, read="spark")
    matches = [list(each.iter_expressions()) for each in tree.find_all(*_MATCHES)]
    matches += (
        [case.this, *(each.this for each in case.args["ifs"])]
        for case in tree.find_all(exp.Case)
        if case.this
    )
    return [
        (schema.spelling(column.name), category_key(value.name if value.is_string else value.sql()))
        for sides in matches
        for value in sides
        if value.is_string or value.is_number or isinstance(value, exp.Boolean)
        for side in sides
        for column in side.find_all(exp.Column)
    ]
