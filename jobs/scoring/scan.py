"""The night's one scan, which stages every table with a row per account and counts all the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from credit_models.scoring.loss import at_risk
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.counts import DateCounts
from scorehouse.jobs.engines.dataset import Step, add_each
from scorehouse.jobs.ingest.computed import ARROW_TYPES, with_formulas
from scorehouse.jobs.ingest.names import CAUSE, KEY
from scorehouse.jobs.ingest.reader import Rows, is_accepted
from scorehouse.jobs.scoring.attributes import spelled
from scorehouse.jobs.scoring.batches import EXPOSURE, BatchScorer, Scored, outcome_formulas, stored_columns
from scorehouse.jobs.scoring.breakdowns import Breakdown, group_approvals, rule_counts, segment_summary
from scorehouse.jobs.scoring.extras import Extras
from scorehouse.jobs.scoring.history_scope import out_of_scope
from scorehouse.jobs.scoring.shadows import ShadowShare, ShadowTask, stage_shadows
from scorehouse.jobs.warehouse.interface import Batch, ModelVersion, Run
from scorehouse.jobs.warehouse.tables import DATED_TABLES, SCORED_EXPOSURE, input_column

Writer = Callable[[Iterable[Batch]], str]


class Staged(NamedTuple):
    """`flagged` accounts fail the history's filter."""

    scored: int
    rejected: int
    counts: DateCounts | None = None
    flagged: int = 0


def stage_scores(rows: Rows, version: ModelVersion, run: Run, config: Config, extras: Extras) -> Staged:
    manifest, types, extras = version.manifest, rows.schema.types, extras.without(rows.unread)
    kept = {"inputs": stored_columns(version), "attributes": spelled(config.attributes, rows.schema)}
    kept = {table: names for table, names in kept.items() if names}
    schemas = {table: DATED_TABLES[table] for table in ("scores", "rejects")}
    for table, names in kept.items():
        own = ((input_column(name), ARROW_TYPES[types[name]]) for name in names)
        schemas[table] = pa.schema([*DATED_TABLES[table], *own])
    if "attributes" in kept and manifest.loss_if_default:
        schemas["attributes"] = schemas["attributes"].append(pa.field(SCORED_EXPOSURE, pa.float64()))
    task = _Task(
        BatchScorer.of(version),
        extras,
        rows.rejects_of,
        kept,
        spelled(config.segment_columns, rows.schema),
        manifest.score_baseline.cuts,
        run.part_writer(schemas),
        run.part_writer({"shadow_scores": DATED_TABLES["shadow_scores"]}),
    )
    results = with_formulas(rows.all, outcome_formulas(manifest)).map(task)
    sizes = run.stage_parts([part for part, _, _ in results])
    if not (found := [totals for _, totals, _ in results if totals]):
        return Staged(sizes["scores"], sizes["rejects"])
    counts, by_rule, flagged, segments, groups = reduce(add_each, found)
    tables = {}
    if manifest.rules:
        tables["rule_counts"] = rule_counts(manifest.rules, by_rule, sizes["scores"])
    if task.segments:
        tables["segment_summary"] = segment_summary(segments, manifest.score_baseline, manifest.rows["train"])
    if extras.protected:
        tables["group_approvals"] = group_approvals(groups, config)
    if extras.shadows or extras.failures:
        shares = {
            each.side.name: [own[at] for _, _, own in results] for at, each in enumerate(extras.shadows)
        }
        tables["shadow_summary"] = stage_shadows(run, shares, dict(extras.failures))
    for table, frame in tables.items():
        run.stage(table, frame)
    return Staged(sizes["scores"], sizes["rejects"], counts, flagged)


@dataclass(frozen=True)
class _Task:
    """`kept` has the columns of each table that holds accounts' values."""

    score: BatchScorer
    extras: Extras
    rejects_of: Step
    kept: dict[str, list[str]]
    segments: Sequence[str]
    cuts: Sequence[float]
    write: Writer
    write_shadow: Writer

    def __call__(self, batches: Iterator[pa.Table]) -> tuple[str, list[Any], list[ShadowShare]]:
        """The part's name, its totals unless nothing was scored, and what became of each shadow."""
        totals: list[Any] = []
        shadows = [ShadowTask(each, self.write_shadow) for each in self.extras.shadows]

        def tables() -> Iterator[Batch]:
            for batch in batches:
                if batch[CAUSE].null_count < len(batch):
                    rejects = self.rejects_of(batch)
                    yield {"rejects": dict(zip(rejects.column_names, rejects.columns, strict=True))}
                    batch = batch.filter(is_accepted(batch))
                if not len(batch):
                    continue
                outside, exposure = out_of_scope(self.extras.scope, batch), self._exposure(batch)
                scored = self.score(batch, outside)
                yield {"scores": scored.scores, **self._values(batch, exposure)}
                own = self._totals(batch, scored, outside, exposure)
                totals[:] = add_each(totals, own) if totals else own
                for shadow in shadows:
                    shadow.add(batch, scored)

        return self.write(tables()), totals, [each.close() for each in shadows]

    def _exposure(self, batch: pa.Table) -> pa.Array:
        if "attributes" in self.kept and EXPOSURE in batch.column_names:
            return pa.array(at_risk(batch[EXPOSURE].to_numpy()), from_pandas=True)
        return pa.nulls(len(batch), pa.float64())

    def _values(self, batch: pa.Table, exposure: pa.Array) -> Batch:
        shared = {"account_id": batch[KEY], SCORED_EXPOSURE: exposure}
        return {
            table: shared | {input_column(name): batch[name] for name in names}
            for table, names in self.kept.items()
        }

    def _totals(
        self, batch: pa.Table, scored: Scored, outside: np.ndarray | None, exposure: pa.Array
    ) -> list[Any]:
        bins = [each.bins for each in self.score.scorer.baseline]
        groups = {name: side(batch)[name] for name, side in self.extras.protected.items()}
        groups = {name: pc.year(each) if each.type == pa.date32() else each for name, each in groups.items()}
        return [
            DateCounts.of_batch(scored.scores, bins, scored.values),
            scored.by_rule,
            0 if outside is None else int(outside.sum()),
            Breakdown.of_batch({name: batch[name] for name in self.segments}, scored, exposure, self.cuts),
            Breakdown.of_batch(groups, scored, exposure, ()),
        ]
