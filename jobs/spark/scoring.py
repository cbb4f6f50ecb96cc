"""Apply a model to a frame through an iterator pandas UDF."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache

import pandas as pd
from pyspark import Broadcast
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from credit_models.features import encode_columns
from credit_models.scoring.reasons import REASON_COUNT
from credit_models.scoring.scorer import Scorer
from jobs.spark.names import KEY, column
from jobs.warehouse.registry import ModelVersion

_REASONS = [f"reason_{rank}" for rank in range(1, REASON_COUNT + 1)]


def apply_model(rows: DataFrame, version: ModelVersion, run_id: str) -> DataFrame:
    """The rows of the `scores` table. Only the model's columns cross to Python, and labels are added here."""
    scorer, manifest = version.scorer, version.manifest
    names = [feature.name for feature in scorer.model.features_]
    three_states = len(manifest.states) == 3
    saved = rows.sparkSession.sparkContext.broadcast(json.dumps(scorer.to_dict()))

    def score(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.DataFrame]:
        return _score_batches(saved, batches)

    fields = [
        "pd double",
        "score int",
        "grade short",
        "decision byte",
        *(f"{name} short" for name in _REASONS),
    ]
    fields += ["flags string", *(["p_low double", "p_high double"] if three_states else [])]
    udf = F.pandas_udf(score, ", ".join(fields))  # type: ignore[call-overload]
    nothing = F.lit(None).cast("double")
    loss_given_default = (
        F.expr(manifest.loss_if_default).cast("double") if manifest.loss_if_default else nothing
    )
    scored = rows.select(KEY, loss_given_default.alias("loss"), udf(*map(column, names)).alias("out"))
    wording = [manifest.reasons[name] for name in names]
    return scored.select(
        F.col(KEY).alias("account_id"),
        "out.pd",
        "out.score",
        _label("grade", list(scorer.policy.grades)),
        _label("decision", scorer.policy.actions),
        *(_label(name, wording) for name in _REASONS),
        "out.flags",
        (F.col("out.pd") * F.col("loss")).alias("expected_loss"),
        *((F.col(f"out.{name}") if three_states else nothing).alias(name) for name in ("p_low", "p_high")),
        F.lit(manifest.version).alias("model_version"),
        F.lit(run_id).alias("run_id"),
    )


def _label(name: str, labels: Sequence[str]) -> Column:
    return F.get(F.lit(list(labels)), F.col(f"out.{name}").cast("int")).alias(name)


@lru_cache(maxsize=2)
def _load(saved: str) -> Scorer:
    """Python workers outlive tasks, so each loads a model once."""
    return Scorer.from_dict(json.loads(saved))


def _score_batches(saved: Broadcast, batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.DataFrame]:
    scorer = _load(saved.value)
    for batch in batches:
        # Spark passes a lone column bare.
        columns = (batch,) if isinstance(batch, pd.Series) else batch
        values = encode_columns(scorer.model.features_, columns, len(columns[0]))
        outcomes, reasons, flags = scorer.explained_outcomes(values)
        result = {name: getattr(outcomes, name) for name in ("pd", "score", "grade", "decision")}
        result |= dict(zip(_REASONS, reasons.T, strict=True)) | {"flags": flags}
        if outcomes.probabilities.shape[1] == 3:
            result |= {"p_low": outcomes.probabilities[:, 1], "p_high": outcomes.probabilities[:, 2]}
        yield pd.DataFrame(result, copy=False)
