"""Freeze the config's rules in a version, with the columns that they read."""

import re
from dataclasses import replace

import pyarrow as pa
from sqlglot import exp

from credit_models.scoring.rules import Rule
from scorehouse.jobs.config.expressions import name_key, parts_of
from scorehouse.jobs.config.letter_case import in_any_case
from scorehouse.jobs.config.portfolio import ALREADY_BAD, Config
from scorehouse.jobs.config.schema import Schema, schema_for
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.ingest.computed import ARROW_TYPES, derived_formulas, rule_formulas, with_formulas
from scorehouse.jobs.ingest.names import KEY, rule_column
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.manifest import Manifest

_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?")


def rules_of(config: Config) -> list[Rule]:
    return [
        Rule(
            each.name,
            when,
            each.then,
            each.reason.text or each.name,
            each.reason.code,
            bool(config.target.ever) and each.name == ALREADY_BAD,
            each.when if each.when != when else None,
        )
        for each in config.rules
        for when in [in_any_case(config.types, each.when, f"decision.rules.{each.name}")]
    ]


def with_rules(manifest: Manifest, config: Config) -> Manifest:
    """The manifest, whose `inputs` are so far those of the model and its loss, under the config's rules."""
    read, inputs = _read_by_rules(config), manifest.inputs
    for name in read.types:
        # A version from 0.1.0 holds the expression as it was written.
        written = read.types[name], name in read.derived and config.columns[name].expression
        frozen = inputs.spelling(name)
        if frozen and inputs.defines(frozen)[:2] not in (read.defines(name)[:2], written):
            raise UsageError(
                f"decision.rules read {name!r}, whose type or expression in the config is not the one that the "
                "model was fitted with. Give the new column another name, or train again."
            )
    return manifest.model_copy(update={"rules": rules_of(config), "inputs": inputs.merged(read)})


def _read_by_rules(config: Config) -> Schema:
    conditions = {f"decision.rules.{each.name}": each.when for each in config.rules}
    for setting, condition in conditions.items():
        read = map(name_key, schema_for(config, [], {setting: condition}).types)
        if barred := set(map(name_key, config.barred)).intersection(read):
            raise UsageError(f"{setting} reads {min(barred)!r}, which is the target or protected.")
    return schema_for(config, [], conditions)


def try_rules(engine: Engine, config: Config, scratch: Location) -> None:
    """On a row of blanks and one for each special code, so that a mistake is found now and not in the night."""
    if not (rules := rules_of(config)):
        return
    schema = _read_by_rules(config).model_copy(update={"windows": {}})
    codes = [
        (name, code)
        for name in schema.read
        if name in config.columns
        for code in config.columns[name].special_codes
    ]
    fields = {KEY: pa.string(), **{name: ARROW_TYPES[kind] for name, kind in schema.read.items()}}
    table = pa.Table.from_pylist(
        [{KEY: ""}, *({KEY: str(each)} | dict([each]) for each in codes)], pa.schema(fields)
    )
    # Each comparison is tried alone too, since the blanks beside it would hide that it holds.
    parts = [(rule, part) for rule in rules for part in parts_of(rule.when, exp.And, exp.Or) if codes]
    tried = [*(replace(rule, when=part) for rule, part in parts), *rules]
    formulas = [*derived_formulas(schema), *rule_formulas(schema.types, tried)]
    rows = with_formulas(Dataset(engine, [lambda: iter([table])], scratch), formulas)
    truths = {row[KEY]: row for row in rows.collect().to_pylist()}
    for position, (rule, _) in enumerate(parts):
        texts = [rule.when, *schema.only(schema.sources(rule.when)).derived.values()]
        named, column = set(map(float, _NUMBER.findall(" ".join(texts)))), rule_column(position)
        whole = rule_column(len(parts) + rules.index(rule))
        unmeant = [
            (name, code)
            for name, code in codes
            for row in [truths[str((name, code))]]
            if row[column] and not truths[""][column] and row[whole] is not False and code not in named
        ]
        if unmeant:
            name = unmeant[0][0]
            listed = ", ".join(f"{code:.15g}" for each, code in unmeant if each == name)
            is_own = any(each.name == rule.name for each in config.decision.rules)
            raise UsageError(
                f"{f'decision.rules.{rule.name}' if is_own else 'target.ever'} would take a special code of {name} "
                f"for an amount. Say what is meant: `and {name} not in ({listed})` leaves them out, "
                f"and `or {name} in ({listed})` takes them in."
            )
