"""Drift of a published date against its model's training rows."""

import logging
from datetime import date

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from credit_models.stability import stability_index
from jobs.config.portfolio import Config
from jobs.spark.counting import count_bins
from jobs.spark.names import column, spark_path
from jobs.warehouse.store import Warehouse
from jobs.warehouse.tables import input_column

log = logging.getLogger(__name__)


def monitor_date(spark: SparkSession, config: Config, as_of: date) -> pd.DataFrame:
    """Write and return the date's rows of the `drift` table."""
    warehouse = Warehouse(config.warehouse)
    with warehouse.run("monitor", as_of):
        log.info("Measuring drift")
        run_id = warehouse.published_run(as_of)
        scores, inputs = (
            spark.read.parquet(spark_path(warehouse.layout.partition(table, as_of)))
            for table in ("scores", "inputs")
        )
        by_score: pd.DataFrame = scores.groupBy("model_version", "score").count().toPandas()
        version = warehouse.models.load(by_score["model_version"].iloc[0])
        expected = version.manifest.score_baseline
        actual = np.bincount(
            np.searchsorted(expected.cuts, by_score["score"]), by_score["count"], len(expected.weights)
        )
        indices = [("score", stability_index(np.array(expected.weights), actual))]

        baseline = version.scorer.baseline
        names = [counts.bins.feature.name for counts in baseline]
        inputs = inputs.select(*(column(input_column(name)).alias(name) for name in names))
        bins = [counts.bins for counts in baseline]
        (now,) = count_bins(inputs, bins, part="0", n_parts=1, label="0", n_classes=1, weight="1")
        indices += [
            (name, stability_index(before.totals, after.totals))
            for name, before, after in zip(names, baseline, now, strict=True)
        ]
        drift = pd.DataFrame(indices, columns=["feature", "psi"])
        drift["status"] = np.select(
            [drift["psi"] >= config.monitoring.alert, drift["psi"] >= config.monitoring.watch],
            ["alert", "watch"],
            "ok",
        )
        warehouse.attach(as_of, run_id, "drift", drift)
    return drift
