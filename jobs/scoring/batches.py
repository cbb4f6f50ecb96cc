"""Score batches of accounts."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from credit_models.scoring.loss import expected_loss, with_lgd_flag
from credit_models.scoring.scorer import Scorer
from credit_models.scoring.wording import Wording
from scorehouse.jobs.counts import COUNTED_COLUMNS, DateCounts
from scorehouse.jobs.engines.dataset import Step
from scorehouse.jobs.ingest.computed import with_value
from scorehouse.jobs.ingest.names import CAUSE, KEY
from scorehouse.jobs.ingest.reader import Rows, is_accepted
from scorehouse.jobs.ingest.values import encoded
from scorehouse.jobs.scoring.loss_terms import loss_terms
from scorehouse.jobs.warehouse.interface import Batch, ModelVersion, Run
from scorehouse.jobs.warehouse.tables import DATED_TABLES, input_column
from scorehouse.jobs.warehouse.wording import wording_of


class Staged(NamedTuple):
    scored: int
    rejected: int
    counts: DateCounts | None


def stage_scores(rows: Rows, version: ModelVersion, run: Run) -> Staged:
    """Stage `scores`, the `inputs` behind them and `rejects`, in one scan."""
    manifest, features, data = version.manifest, version.scorer.model.features_, rows.all
    for name, term in loss_terms(manifest).items():
        data = with_value(data, manifest.inputs.types, f"__{name}", term, f"expected_loss.{name}")
    stored = (
        (input_column(each.name), pa.string() if each.categorical else pa.float64()) for each in features
    )
    inputs = pa.schema([*DATED_TABLES["inputs"], *stored])
    write = run.part_writer(
        {table: DATED_TABLES[table] for table in ("scores", "rejects")} | {"inputs": inputs}
    )
    score = _ScoreBatch(json.dumps(version.scorer.to_dict()), manifest.version, wording_of(version))
    parts = data.map(partial(_stage, write, score, rows.rejects_of))
    sizes = run.stage_parts([name for name, _ in parts])
    found = [counts for _, each in parts for counts in each]
    return Staged(sizes["scores"], sizes["rejects"], reduce(operator.add, found) if found else None)


def _stage(
    write: Callable[[Iterable[Batch]], str],
    score: "_ScoreBatch",
    rejects_of: Step,
    batches: Iterator[pa.Table],
) -> tuple[str, list[DateCounts]]:
    """The part's name, and its counts unless nothing was scored."""
    total: list[DateCounts] = []

    def tables() -> Iterator[Batch]:
        for batch in batches:
            if batch[CAUSE].null_count < len(batch):
                rejects = rejects_of(batch)
                yield {"rejects": dict(zip(rejects.column_names, rejects.columns, strict=True))}
                batch = batch.filter(is_accepted(batch))
            if len(batch):
                scored, counts = score(batch)
                total[:] = [sum(total, counts)]
                yield scored

    return write(tables()), total


@lru_cache(maxsize=2)
def _load(saved: str) -> Scorer:
    """Python workers outlive tasks, so each loads a model once."""
    return Scorer.from_dict(json.loads(saved))


@dataclass(frozen=True)
class _ScoreBatch:
    saved: str
    version: str
    wording: Wording

    def __call__(self, batch: pa.Table) -> tuple[Batch, DateCounts]:
        scorer = _load(self.saved)
        features = scorer.model.features_
        values = encoded(features, batch)
        outcomes, reasons, flags = scorer.explained_outcomes(values, self.wording)
        loss = pa.nulls(len(batch), pa.float64())
        if "__lgd" in batch.column_names:
            lgd, exposure = (batch[name].to_numpy() for name in ("__lgd", "__exposure"))
            loss = pa.array(expected_loss(outcomes.pd, lgd, exposure), from_pandas=True)
            flags = with_lgd_flag(flags, lgd)
        by_state = outcomes.probabilities[:, 1:].T
        p_low, p_high = by_state if len(by_state) == 2 else (None, None)
        scores = {
            "account_id": batch[KEY],
            "pd": outcomes.pd,
            "score": outcomes.score,
            "grade": _labelled(outcomes.grade, list(scorer.policy.grades)),
            "decision": _labelled(outcomes.decision, scorer.policy.actions),
            **{
                f"reason_{rank}": _labelled(each, self.wording.texts)
                for rank, each in enumerate(reasons.T, start=1)
            },
            "flags": flags,
            "expected_loss": loss,
            "p_low": p_low,
            "p_high": p_high,
            "model_version": self.version,
        }
        inputs = {input_column(each.name): batch[each.name] for each in features}
        counted = pa.table({name: scores[name] for name in COUNTED_COLUMNS})
        counts = DateCounts.of_batch(counted, [each.bins for each in scorer.baseline], values)
        return {"scores": scores, "inputs": {"account_id": batch[KEY], **inputs}}, counts


def _labelled(positions: np.ndarray, labels: Sequence[str]) -> pa.Array:
    """A negative position has no label."""
    valid = pa.py_buffer(np.packbits(positions >= 0, bitorder="little"))
    indices = pa.py_buffer(np.maximum(positions, 0, dtype=np.int32))
    kind = pa.dictionary(pa.int32(), pa.string())
    return pa.DictionaryArray.from_buffers(
        kind, len(positions), [valid, indices], pa.array(labels, pa.string())
    )
