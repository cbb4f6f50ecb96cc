"""What the history's weights mean."""

import pandas as pd
from pyspark.sql import DataFrame

from jobs.config.portfolio import Config
from jobs.errors import DataRefused


def with_sound_weights(rows: DataFrame, summary: pd.DataFrame, config: Config) -> DataFrame:
    """`summary` has the used rows' number and weight, by part and label."""
    name = config.history.weight
    if unsound := summary["unsound_weights"].sum():
        raise DataRefused(f"The weight {name!r} is missing, negative or infinite in {unsound:,} rows.")
    if summary["weight"].sum() < 0.1 * summary["rows"].sum():
        raise DataRefused(
            f"The weight {name!r} averages under 0.1, but a weight counts loans: 2 stands for two. "
            "Use a derived column that scales it up."
        )
    return rows
