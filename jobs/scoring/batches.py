"""Score batches of accounts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from credit_models.scoring.loss import expected_loss, with_lgd_flag
from credit_models.scoring.scorer import Scorer
from credit_models.scoring.wording import Wording
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.ingest.computed import with_value
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.ingest.values import encoded
from scorehouse.jobs.scoring.loss_terms import loss_terms
from scorehouse.jobs.warehouse.interface import Batch, ModelVersion, Run
from scorehouse.jobs.warehouse.tables import DATED_TABLES, input_column
from scorehouse.jobs.warehouse.wording import wording_of


def stage_scores(rows: Dataset, version: ModelVersion, run: Run) -> int:
    """Stage the `scores` table, and the `inputs` behind it, in one scan. Gives the number of scores."""
    manifest, features = version.manifest, version.scorer.model.features_
    for name, term in loss_terms(manifest).items():
        rows = with_value(rows, manifest.inputs.types, f"__{name}", term, f"expected_loss.{name}")
    stored = (
        (input_column(each.name), pa.string() if each.categorical else pa.float64()) for each in features
    )
    write = run.part_writer(
        {"scores": DATED_TABLES["scores"], "inputs": pa.schema([*DATED_TABLES["inputs"], *stored])}
    )
    score = _ScoreBatch(json.dumps(version.scorer.to_dict()), manifest.version, wording_of(version))
    return run.stage_parts(rows.map(lambda batches: write(map(score, filter(len, batches)))))["scores"]


@lru_cache(maxsize=2)
def _load(saved: str) -> Scorer:
    """Python workers outlive tasks, so each loads a model once."""
    return Scorer.from_dict(json.loads(saved))


@dataclass(frozen=True)
class _ScoreBatch:
    saved: str
    version: str
    wording: Wording

    def __call__(self, batch: pa.Table) -> Batch:
        scorer = _load(self.saved)
        features = scorer.model.features_
        outcomes, reasons, flags = scorer.explained_outcomes(encoded(features, batch), self.wording)
        loss = None
        if "__lgd" in batch.column_names:
            lgd, exposure = (batch[name].to_numpy() for name in ("__lgd", "__exposure"))
            loss, flags = expected_loss(outcomes.pd, lgd, exposure), with_lgd_flag(flags, lgd)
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
        return {"scores": scores, "inputs": {"account_id": batch[KEY], **inputs}}


def _labelled(positions: np.ndarray, labels: Sequence[str]) -> pa.Array:
    """A negative position has no label."""
    return pa.DictionaryArray.from_arrays(positions, pa.array(labels, pa.string()), mask=positions < 0)
