"""Tell the accounts that a version's `history.filter` would have left out, of which it knows nothing."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from sqlglot import exp

from scorehouse.jobs.config.expressions import name_key, parts_of
from scorehouse.jobs.config.letter_case import in_any_case
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import Schema, schema_for
from scorehouse.jobs.expressions.terms import Untranslatable
from scorehouse.jobs.ingest.beside import Side
from scorehouse.jobs.ingest.computed import Formula, derived_formulas
from scorehouse.jobs.ingest.names import KEPT
from scorehouse.jobs.warehouse.manifest import Manifest

log = logging.getLogger(__name__)
_SETTING = "history.filter"


def scope_sides(config: Config, manifest: Manifest, champion: Manifest) -> list[Side]:
    """One for each part of the filter, between its ANDs, that says what kind of account the version is for.

    A part on dates alone, or on the outcome, key or weight, only chose the rows to learn from.
    """
    if not (whole := manifest.settings.get("history", {}).get("filter")):
        return []
    trained, sides = manifest.as_trained(config), list[Side]()
    roles = set(map(name_key, filter(None, [trained.target.column, trained.key, trained.history.weight])))
    for part in parts_of(whole, exp.And):
        schema = manifest.inputs.merged(schema_for(trained, [], {_SETTING: whole}))
        schema = schema.only(schema.sources(part))
        if _is_dated(schema, schema.sources(part)) or roles.intersection(map(name_key, schema.read)):
            continue
        formulas = [
            *derived_formulas(schema),
            Formula.condition(
                schema.types, KEPT, in_any_case(schema.types, part, _SETTING), _SETTING, null=False
            ),
        ]
        name = f"scope {len(sides)} of {manifest.version}"
        try:
            sides.append(Side.of(name, schema, formulas, champion.inputs, derived_formulas(champion.inputs)))
        except Untranslatable as error:
            log.warning("%s, so accounts that fail it are not flagged. `portfolio.filter` can.", error)
    return sides


def out_of_scope(sides: Sequence[Side], batch: pa.Table) -> np.ndarray | None:
    return ~np.logical_and.reduce([side(batch)[KEPT].to_numpy() for side in sides]) if sides else None


def _is_dated(schema: Schema, names: Sequence[str]) -> bool:
    """Whether each is a date, whatever that was made from, or is derived from dates alone."""
    return all(
        schema.types[name] == "date"
        or (name in schema.derived and _is_dated(schema, schema.sources(schema.derived[name])))
        for name in names
    )
