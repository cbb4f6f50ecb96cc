"""The script that a team would write by hand: `python hand_made.py BOOSTER INPUT OUTPUT FEATURE...`."""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xgboost
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F


def with_xgboost(rows: DataFrame, booster: xgboost.Booster, features: list[str]) -> DataFrame:
    shared = rows.sparkSession.sparkContext.broadcast(booster)

    @F.pandas_udf("double")
    def predict(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.Series]:
        model = shared.value
        model.set_param({"nthread": 1})
        for columns in batches:
            yield pd.Series(model.inplace_predict(np.column_stack(columns)))

    return rows.select("account_id", predict(*features).alias("pd"))


if __name__ == "__main__":
    model_file, source, target, *names = sys.argv[1:]
    spark = SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate()
    if source.endswith(".csv"):
        numbers = ", ".join(f"{name} double" for name in ["defaulted", *names])
        drop = spark.read.csv(source, f"account_id string, {numbers}", header=True)
    else:
        drop = spark.read.parquet(source)
    with_xgboost(drop, xgboost.Booster(model_file=model_file), names).write.parquet(target)
    spark.stop()
