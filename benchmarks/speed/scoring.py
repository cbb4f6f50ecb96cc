"""One stage, Parquet to Parquet. All sides share a warm session, so the peers too have our JVM options."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import xgboost
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from scorehouse.jobs.spark import names, tuning
from scorehouse.jobs.spark.batches import batches_sized_for
from scorehouse.jobs.warehouse.staging import Staging

from benchmarks.speed.contest import Contest, take_turns
from benchmarks.speed.hand_made import with_xgboost
from benchmarks.speed.portfolio import FEATURES, KEY, TARGET, TRAINING_ROWS, Portfolio, loans
from credit_models.features import encode_frame
from credit_models.scoring.scorer import Scorer
from scorehouse.jobs.scoring.batches import apply_model
from scorehouse.jobs.warehouse.local.parts import Tabulate
from scorehouse.jobs.warehouse.local.registry import ModelVersion
from scorehouse.jobs.warehouse.tables import DATED_TABLES

Recipe = Callable[[DataFrame], DataFrame]
# Writes the folder `scores` in the given one.
Job = Callable[[DataFrame, Path], object]
FLOOR = "floor: read, add, write"
_WARM_UP_ROWS = 500_000


def scorecard(spark: SparkSession, portfolio: Portfolio, rows: int, turns: int) -> Iterator[Contest]:
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    history, scaling = loans(TRAINING_ROWS, seed=0), {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = Scorecard(BinningProcess(FEATURES), LogisticRegression(), "pdo_odds", scaling)
    card.fit(history[FEATURES], history[TARGET])
    peer = _in_udf(lambda columns: card.score(pd.concat(columns, axis=1, keys=FEATURES)))
    jobs = {
        **_ours(portfolio.model("scorecard"), "score"),
        "optbinning": _as_usual(peer),
        "optbinning, our batches": _with_our_batches(peer),
        "optbinning, our batches and writer": _in_our_writer(
            "score", lambda batch: card.score(batch[FEATURES]).round()
        ),
        "empty pandas UDF": _as_usual(_in_udf(lambda columns: columns[0])),
    }
    yield _contest("Scorecard, Parquet to Parquet", spark, portfolio, jobs, rows, turns)


def boosted_trees(spark: SparkSession, portfolio: Portfolio, rows: int, turns: int) -> Iterator[Contest]:
    version = portfolio.model("xgboost")
    model = xgboost.XGBClassifier(n_jobs=1)
    model.load_model(version.folder / "booster.json")
    in_place = partial(with_xgboost, booster=model.get_booster(), features=FEATURES)
    jobs = {
        **_ours(version, "pd"),
        "inplace_predict": _as_usual(in_place),
        "inplace_predict, our batches": _with_our_batches(in_place),
        "xgboost.spark, our batches": _with_our_batches(_xgboost_spark(model)),
        "MLflow spark_udf, our batches": _with_our_batches(_mlflow(spark, portfolio, model.get_booster())),
    }
    contest = _contest("XGBoost, Parquet to Parquet", spark, portfolio, jobs, rows, turns)
    _require_same_pds(portfolio, len(jobs), rows)
    yield contest


class _ScoresOnly(Staging):
    def write(self, rows: DataFrame, schemas: Mapping[str, pa.Schema], tabulate: Tabulate) -> dict[str, int]:
        return super().write(rows, {"scores": schemas["scores"]}, tabulate)


def _ours(version: ModelVersion, figure: str) -> dict[str, Job]:
    """`score` always gives reasons and stores its inputs, so the lesser jobs are put together from its parts."""
    saved = json.dumps(version.scorer.to_dict())
    loaded: list[Scorer] = []

    def predict(batch: pd.DataFrame) -> np.ndarray:
        if not loaded:
            loaded.append(Scorer.from_dict(json.loads(saved)))
        return getattr(loaded[0].outcomes(encode_frame(loaded[0].model.features_, batch)), figure)

    def in_full(staging: type[Staging], rows: DataFrame, folder: Path) -> None:
        apply_model(rows.withColumnRenamed(KEY, names.KEY), version, staging(folder, "benchmark"))

    return {
        "Scorehouse, one figure": _in_our_writer(figure, predict),
        "Scorehouse, all columns": partial(in_full, _ScoresOnly),
        "Scorehouse, all columns and inputs": partial(in_full, Staging),
    }


def _in_our_writer(figure: str, predict: Callable[[pd.DataFrame], np.ndarray]) -> Job:
    schemas = {"scores": pa.schema(map(DATED_TABLES["scores"].field, (KEY, figure)))}

    def job(rows: DataFrame, folder: Path) -> None:
        with batches_sized_for(rows):
            Staging(folder, "benchmark").write(
                rows, schemas, lambda batch: {"scores": {KEY: batch[KEY], figure: predict(batch)}}
            )

    return job


def _as_usual(recipe: Recipe) -> Job:
    """With Spark's own settings."""

    def job(rows: DataFrame, folder: Path) -> None:
        settings = rows.sparkSession.conf
        for name in tuning.SQL:
            settings.unset(name)
        recipe(rows).write.parquet(str(folder / "scores"))
        for name, value in tuning.SQL.items():
            settings.set(name, value)

    return job


def _with_our_batches(recipe: Recipe) -> Job:
    def job(rows: DataFrame, folder: Path) -> None:
        with batches_sized_for(rows):
            recipe(rows).write.parquet(str(folder / "scores"))

    return job


def _in_udf(predict: Callable[[tuple[pd.Series, ...]], object]) -> Recipe:
    @F.pandas_udf("double")
    def udf(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.Series]:
        return (pd.Series(predict(columns)) for columns in batches)

    return lambda rows: rows.select(KEY, udf(*FEATURES).alias("score"))


def _xgboost_spark(trained: xgboost.XGBClassifier) -> Recipe:
    from pyspark.ml.functions import vector_to_array
    from xgboost.spark import SparkXGBClassifier, SparkXGBClassifierModel

    # What `fit` returns, but with the same trees as the other sides. Plain columns spare it a VectorAssembler.
    model = SparkXGBClassifier()._copyValues(SparkXGBClassifierModel(trained))
    model.set(model.features_cols, FEATURES)
    return lambda rows: model.transform(rows).select(KEY, vector_to_array("probability")[1].alias("pd"))


def _mlflow(spark: SparkSession, portfolio: Portfolio, booster: xgboost.Booster) -> Recipe:
    import mlflow.pyfunc
    import mlflow.xgboost

    folder, named = portfolio.output("mlflow-model"), booster.copy()
    named.feature_names = FEATURES
    mlflow.xgboost.save_model(named, str(folder), pip_requirements=[])
    udf = mlflow.pyfunc.spark_udf(spark, str(folder), result_type="double", env_manager="local")
    return lambda rows: rows.select(KEY, udf(F.struct(*FEATURES)).alias("pd"))


def _contest(
    title: str, spark: SparkSession, portfolio: Portfolio, jobs: Mapping[str, Job], rows: int, turns: int
) -> Contest:
    def floor(frame: DataFrame) -> DataFrame:
        return frame.select(KEY, sum(map(F.col, FEATURES)).alias("total"))

    def run(position: int, job: Job, size: int) -> None:
        frame = spark.read.parquet(str(portfolio.data(size))).drop(TARGET)
        job(frame, portfolio.output(f"side-{position}"))

    portfolio.data(rows)
    works = {}
    for position, (name, job) in enumerate({**jobs, FLOOR: _as_usual(floor)}.items()):
        run(position, job, min(rows, _WARM_UP_ROWS))
        works[name] = partial(run, position, job, rows)
    return Contest(title, rows, take_turns(works, turns), FLOOR)


def _require_same_pds(portfolio: Portfolio, sides: int, rows: int) -> None:
    """A side that did less, or something else, must not pass for a fast one."""
    sql = "select count(pd), avg(pd), sum(pd * (hash(account_id) % 2)) / count(*) from read_parquet(?)"
    folders = (portfolio.folder / "output" / f"side-{position}" for position in range(sides))
    found = pd.DataFrame(duckdb.execute(sql, [f"{folder}/scores/*.parquet"]).fetchone() for folder in folders)
    if (found[0] != rows).any() or (found.max() - found.min()).max() > 1e-6:
        raise RuntimeError(f"The sides disagree on their rows or mean PDs:\n{found}")
