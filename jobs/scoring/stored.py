"""Any version's scores for a published date: as published, as it gave them in shadow, or from the stored inputs."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.ingest.computed import derived_formulas, rule_formulas, with_formulas
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.scoring.batches import BatchScorer, stored_columns
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import ModelVersion, PublishedRun, Warehouse
from scorehouse.jobs.warehouse.tables import DATED_TABLES, input_column

_OUTCOMES = pa.schema(
    map(DATED_TABLES["scores"].field, ("account_id", "pd", "score", "grade", "decision", "flags"))
)


def scores_of(
    engine: Engine, warehouse: Warehouse, published: PublishedRun, version: ModelVersion, scratch: Location
) -> tuple[Dataset, str]:
    """Each account's PD, score, grade, decision and flags, and the table that they come from."""
    name = version.manifest.version
    if name == published.model_version:
        return Dataset(engine, published.files["scores"], scratch), "scores"
    shadows = warehouse.read_dated("shadow_summary", [published.as_of])
    if name in set(shadows["model_version"][shadows["failure"].isna()]):
        rows = Dataset(engine, published.files["shadow_scores"], scratch).select(
            [*_OUTCOMES.names, "model_version"]
        )
        return rows.where(lambda batch: pc.equal(batch["model_version"], name)).stored(), "shadow_scores"
    rows = _inputs(engine, warehouse.models.load(published.model_version), published, version, scratch)
    return rows.then(partial(_scored, BatchScorer.of(version))).stored(), "inputs"


def _inputs(
    engine: Engine, scored_by: ModelVersion, published: PublishedRun, version: ModelVersion, scratch: Location
) -> Dataset:
    """A stored column serves if both versions define it alike. Others may be derived from such."""
    manifest, schema, theirs = version.manifest, version.manifest.inputs, scored_by.manifest.inputs
    stored = stored_columns(scored_by)
    taken, derived, lacking = {"account_id": KEY}, set[str](), list[str]()

    def need(name: str) -> None:
        if theirs.shares(schema, name) and (kept := theirs.spelling(name)) in stored:
            taken[input_column(kept)] = name
        elif name in schema.derived:
            derived.add(name)
            for source in schema.sources(schema.derived[name]):
                need(source)
        else:
            lacking.append(name)

    for name in stored_columns(version):
        need(name)
    if lacking or not published.files["inputs"]:
        fault = f"lack {', '.join(dict.fromkeys(lacking))} as it reads them" if lacking else "have expired"
        raise UsageError(
            f"{manifest.version} did not score {published.as_of}, and that date's stored inputs {fault}. Add it to "
            "`shadow` in the config, and use a date that is scored after that."
        )
    formulas = [each for each in derived_formulas(schema) if each.name in derived]
    rows = Dataset(engine, published.files["inputs"], scratch).renamed(taken)
    return with_formulas(rows, [*formulas, *rule_formulas(schema.types, manifest.rules)])


def _scored(score: BatchScorer, batch: pa.Table) -> pa.Table:
    if not len(batch):
        return _OUTCOMES.empty_table()
    scores = score(batch).scores
    return pa.table({name: scores[name] for name in _OUTCOMES.names}).cast(_OUTCOMES)
