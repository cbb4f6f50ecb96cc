"""One stage, Parquet to Parquet. All sides share a warm session, so the peers too have our Spark settings."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import duckdb
import pandas as pd
import xgboost
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from benchmarks.speed.contest import Contest, take_turns
from benchmarks.speed.hand_made import with_xgboost
from benchmarks.speed.portfolio import FEATURES, KEY, TARGET, TRAINING_ROWS, Portfolio, loans
from credit_models.features import encode_columns
from credit_models.scoring.scorer import Scorer
from jobs.spark import names
from jobs.spark.scoring import apply_model
from jobs.warehouse.registry import ModelVersion

Job = Callable[[DataFrame], DataFrame]
FLOOR = "floor: read, add, write"
BARE, FULL = "Scorehouse, one figure", "Scorehouse, all columns"
_WARM_UP_ROWS = 500_000


def scorecard(spark: SparkSession, portfolio: Portfolio, rows: int, turns: int) -> Iterator[Contest]:
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    history, scaling = loans(TRAINING_ROWS, seed=0), {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = Scorecard(BinningProcess(FEATURES), LogisticRegression(), "pdo_odds", scaling)
    card.fit(history[FEATURES], history[TARGET])
    version = portfolio.model("scorecard")
    jobs = {
        **_ours(version, "score"),
        "optbinning": _in_udf("score", lambda columns: card.score(pd.concat(columns, axis=1, keys=FEATURES))),
        "empty pandas UDF": _in_udf("score", lambda columns: columns[0]),
    }
    yield _contest("Scorecard, Parquet to Parquet", spark, portfolio, jobs, rows, turns)


def boosted_trees(spark: SparkSession, portfolio: Portfolio, rows: int, turns: int) -> Iterator[Contest]:
    version = portfolio.model("xgboost")
    model = xgboost.XGBClassifier(n_jobs=1)
    model.load_model(version.folder / "booster.json")
    jobs = {
        **_ours(version, "pd"),
        "inplace_predict": partial(with_xgboost, booster=model.get_booster(), features=FEATURES),
        "xgboost.spark": _xgboost_spark(model),
        "MLflow spark_udf": _mlflow(spark, portfolio, model.get_booster()),
    }
    contest = _contest("XGBoost, Parquet to Parquet", spark, portfolio, jobs, rows, turns)
    _require_same_pds(portfolio, len(jobs), rows)
    yield contest


def _ours(version: ModelVersion, figure: str) -> dict[str, Job]:
    """`score` always gives reasons, so the lone figure comes from the model in the same UDF as a peer's."""
    saved = json.dumps(version.scorer.to_dict())
    loaded: list[Scorer] = []

    def predict(columns: tuple[pd.Series, ...]) -> object:
        if not loaded:
            loaded.append(Scorer.from_dict(json.loads(saved)))
        scorer = loaded[0]
        inputs = [columns[FEATURES.index(feature.name)] for feature in scorer.model.features_]
        return getattr(
            scorer.outcomes(encode_columns(scorer.model.features_, inputs, len(columns[0]))), figure
        )

    def in_full(rows: DataFrame) -> DataFrame:
        return apply_model(rows.withColumnRenamed(KEY, names.KEY), version, "benchmark")

    return {BARE: _in_udf(figure, predict), FULL: in_full}


def _in_udf(name: str, predict: Callable[[tuple[pd.Series, ...]], object]) -> Job:
    @F.pandas_udf("double")
    def udf(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.Series]:
        return (pd.Series(predict(columns)) for columns in batches)

    return lambda rows: rows.select(KEY, udf(*FEATURES).alias(name))


def _xgboost_spark(trained: xgboost.XGBClassifier) -> Job:
    from pyspark.ml.functions import vector_to_array
    from xgboost.spark import SparkXGBClassifier, SparkXGBClassifierModel

    # What `fit` returns, but with the same trees as the other sides. Plain columns spare it a VectorAssembler.
    model = SparkXGBClassifier()._copyValues(SparkXGBClassifierModel(trained))
    model.set(model.features_cols, FEATURES)
    return lambda rows: model.transform(rows).select(KEY, vector_to_array("probability")[1].alias("pd"))


def _mlflow(spark: SparkSession, portfolio: Portfolio, booster: xgboost.Booster) -> Job:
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
        frame = spark.read.parquet(str(portfolio.data(size)))
        job(frame).write.parquet(str(portfolio.output(f"side-{position}")))

    portfolio.data(rows)
    works = {}
    for position, (name, job) in enumerate({**jobs, FLOOR: floor}.items()):
        run(position, job, min(rows, _WARM_UP_ROWS))
        works[name] = partial(run, position, job, rows)
    return Contest(title, rows, take_turns(works, turns), FLOOR)


def _require_same_pds(portfolio: Portfolio, sides: int, rows: int) -> None:
    """A side that did less, or something else, must not pass for a fast one."""
    sql = "select count(pd), avg(pd), sum(pd * (hash(account_id) % 2)) / count(*) from read_parquet(?)"
    folders = (portfolio.folder / "output" / f"side-{position}" for position in range(sides))
    found = pd.DataFrame(duckdb.execute(sql, [f"{folder}/*.parquet"]).fetchone() for folder in folders)
    if (found[0] != rows).any() or (found.max() - found.min()).max() > 1e-6:
        raise RuntimeError(f"The sides disagree on their rows or mean PDs:\n{found}")
