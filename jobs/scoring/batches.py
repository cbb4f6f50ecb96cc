"""Apply a model to a frame in an iterator pandas UDF."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import Broadcast
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from credit_models.features import encode_columns
from credit_models.scoring.loss import expected_loss, with_lgd_flag
from credit_models.scoring.scorer import Scorer
from credit_models.scoring.wording import Wording
from jobs.scoring.loss_terms import loss_terms
from jobs.spark.batches import batches_sized_for
from jobs.ingest.names import KEY, column
from jobs.warehouse.local.parts import Values
from jobs.warehouse.tables import DATED_TABLES, input_column
from jobs.warehouse.wording import wording_of

if TYPE_CHECKING:
    from jobs.warehouse.interface import ModelVersion
    from jobs.warehouse.staging import Staging


def apply_model(rows: DataFrame, version: "ModelVersion", staging: "Staging") -> int:
    """Stage the `scores` table, and the `inputs` behind it, in one scan. Gives the number of scores."""
    manifest, features = version.manifest, version.scorer.model.features_
    narrow = rows.select(
        F.col(KEY).alias("key"),
        *(column(feature.name).alias(f"c{position}") for position, feature in enumerate(features)),
        *(F.expr(term).cast("double").alias(name) for name, term in loss_terms(manifest).items()),
    )
    stored = (
        (input_column(each.name), pa.string() if each.categorical else pa.float64()) for each in features
    )
    schemas = {"scores": DATED_TABLES["scores"], "inputs": pa.schema([*DATED_TABLES["inputs"], *stored])}
    saved = rows.sparkSession.sparkContext.broadcast(json.dumps(version.scorer.to_dict()))
    scoring = _Scoring(saved, manifest.version, wording_of(version))
    with batches_sized_for(narrow):
        return staging.write(narrow, schemas, scoring)["scores"]


@lru_cache(maxsize=2)
def _load(saved: str) -> Scorer:
    """Python workers outlive tasks, so each loads a model once."""
    return Scorer.from_dict(json.loads(saved))


@dataclass(frozen=True)
class _Scoring:
    saved: Broadcast
    version: str
    wording: Wording

    def __call__(self, batch: pd.DataFrame) -> dict[str, dict[str, Values]]:
        scorer = _load(self.saved.value)
        features = scorer.model.features_
        columns = [batch[f"c{position}"] for position in range(len(features))]
        encoded = encode_columns(features, columns, len(batch))
        outcomes, reasons, flags = scorer.explained_outcomes(encoded, self.wording)
        loss = None
        if "lgd" in batch:
            lgd, exposure = (batch[name].to_numpy(np.float64) for name in ("lgd", "exposure"))
            loss, flags = expected_loss(outcomes.pd, lgd, exposure), with_lgd_flag(flags, lgd)
        by_state = outcomes.probabilities[:, 1:].T
        p_low, p_high = by_state if len(by_state) == 2 else (None, None)
        scores = {
            "account_id": batch["key"],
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
        inputs = {input_column(each.name): values for each, values in zip(features, columns, strict=True)}
        return {"scores": scores, "inputs": {"account_id": batch["key"], **inputs}}


def _labelled(positions: np.ndarray, labels: Sequence[str]) -> pa.Array:
    """A negative position has no label."""
    return pa.DictionaryArray.from_arrays(positions, pa.array(labels, pa.string()), mask=positions < 0)
