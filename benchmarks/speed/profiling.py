"""WOE, IV and AUC of all features, against MLlib's quantiles and a groupBy per feature for the WOE alone."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pyspark.ml.feature import QuantileDiscretizer
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from benchmarks.speed.contest import Contest, take_turns
from benchmarks.speed.portfolio import TARGET, Portfolio, feature_names
from scorehouse.jobs.training.history import load_history
from scorehouse.jobs.training.profile import profile_history
from scorehouse.jobs.warehouse.opening import open_warehouse

FLOOR = "floor: read and add"


def profile(
    spark: SparkSession, portfolio: Portfolio, rows: int, turns: int, width: int
) -> Iterator[Contest]:
    """The gate and the labelling come before the clock starts. Reading and typing the rows do not."""
    source, names = portfolio.data(rows, width), feature_names(width)
    config, frame = portfolio.configured("profile", source, width), spark.read.parquet(str(source))
    with open_warehouse(config.warehouse).run("profile") as run:
        history = load_history(spark, config, run)
        works = {
            "Scorehouse": lambda: profile_history(history, config).tables,
            "MLlib, WOE alone": lambda: _mllib_woe(frame, names),
            FLOOR: lambda: frame.agg(*map(F.sum, names)).collect(),
        }
        sides = take_turns(works, turns)
    yield Contest(f"Profile of {width} features", rows, sides, FLOOR)


def _mllib_woe(rows: DataFrame, names: list[str]) -> dict[str, pd.Series]:
    binned = [f"{name}_bin" for name in names]
    discretizer = QuantileDiscretizer(numBuckets=20, inputCols=names, outputCols=binned, handleInvalid="keep")
    rows = discretizer.fit(rows).transform(rows)
    woe = {}
    for name in binned:
        counts = rows.groupBy(name).agg(F.sum(TARGET).alias("bads"), F.count("*").alias("rows")).toPandas()
        goods, bads = counts["rows"] - counts["bads"] + 0.5, counts["bads"] + 0.5
        woe[name] = np.log(goods / goods.sum() / (bads / bads.sum()))
    return woe
