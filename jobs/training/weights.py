"""What the history's weights mean."""

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from jobs.config.portfolio import Config
from jobs.errors import DataRefused
from jobs.ingest.names import WEIGHT


def with_sound_weights(rows: DataFrame, summary: pd.DataFrame, config: Config) -> DataFrame:
    """`summary` counts the unsound weights among the used rows. The weights' scale does not matter."""
    name = config.history.weight
    if unsound := summary["unsound_weights"].sum():
        raise DataRefused(f"The weight {name!r} is missing, negative or infinite in {unsound:,} rows.")
    if not config.history.weight_is_count:
        return rows
    if fraction := rows.where(F.col(WEIGHT) % 1 > 0).select(WEIGHT).first():
        raise DataRefused(
            f"history.weight_is_count says that {name!r} counts loans, but it holds {fraction[0]:g}. "
            "Remove that setting if these are sampling or population weights."
        )
    return rows
