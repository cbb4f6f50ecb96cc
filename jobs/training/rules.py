"""Freeze the config's rules in a version, with the columns that they read."""

import logging
from pathlib import Path

import pyarrow as pa

from credit_models.scoring.rules import Rule
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema, columns_in, name_key, schema_for
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.ingest.computed import ARROW_TYPES, derived_formulas, rule_formulas, with_formulas
from scorehouse.jobs.ingest.names import KEY, rule_column
from scorehouse.jobs.warehouse.manifest import Manifest

log = logging.getLogger(__name__)


def rules_of(config: Config) -> list[Rule]:
    return [
        Rule(each.name, each.when, each.then, each.reason.text or each.name, each.reason.code)
        for each in config.decision.rules
    ]


def with_rules(manifest: Manifest, config: Config) -> Manifest:
    """The manifest, whose `inputs` are so far those of the model and its loss, under the config's rules."""
    read, inputs = _read_by_rules(config), manifest.inputs
    for name in read.types:
        if (frozen := inputs.spelling(name)) and inputs.defines(frozen)[:2] != read.defines(name)[:2]:
            raise UsageError(
                f"decision.rules read {name!r}, whose type or expression in the config is not the one that the "
                "model was fitted with. Give the new column another name, or train again."
            )
    return manifest.model_copy(update={"rules": rules_of(config), "inputs": inputs.merged(read)})


def _read_by_rules(config: Config) -> Schema:
    conditions = {f"decision.rules.{each.name}": each.when for each in config.decision.rules}
    for setting, condition in conditions.items():
        read = map(name_key, schema_for(config, [], {setting: condition}).types)
        if barred := set(map(name_key, config.barred)).intersection(read):
            raise UsageError(f"{setting} reads {min(barred)!r}, which is the target or protected.")
    return schema_for(config, [], conditions)


def try_rules(engine: Engine, config: Config, scratch: Path) -> None:
    """On a row of blanks and one for each special code, so that a mistake is found now and not in the night."""
    if not (rules := rules_of(config)):
        return
    schema = _read_by_rules(config)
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
    formulas = [*derived_formulas(schema), *rule_formulas(schema.types, rules)]
    rows = with_formulas(Dataset(engine, [lambda: iter([table])], scratch), formulas)
    truths = {row[KEY]: row for row in rows.collect().to_pylist()}
    for position, rule in enumerate(rules):
        read, column = set(map(name_key, columns_in(rule.when, rule.name))), rule_column(position)
        for name, code in codes:
            only_for_code = truths[str((name, code))][column] and not truths[""][column]
            if only_for_code and name_key(name) in read and f"{code:.15g}" not in rule.when:
                log.warning(
                    "The rule %s also holds where %s is the special code %.15g, which it takes for a plain "
                    "number. If that is not meant, leave the code out under `when`.",
                    *(rule.name, name, code),
                )
