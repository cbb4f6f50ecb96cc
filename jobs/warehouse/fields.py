"""The types and groups of columns that tables share."""

import pyarrow as pa

TEXT, NUMBER, COUNT, DATE = pa.string(), pa.float64(), pa.int64(), pa.date32()
FLAG = pa.bool_()


def schema_of(**columns: pa.DataType) -> pa.Schema:
    return pa.schema({**columns, "run_id": TEXT})


def numbers(*names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, NUMBER)


# Predicted against observed. `bad_rate_low` to `bad_rate_high` is the 95% Jeffreys interval, and a small
# `jeffreys_p` says that the PD is too low.
CALIBRATION = numbers(
    "accounts", "defaults", "mean_pd", "bad_rate", "bad_rate_low", "bad_rate_high", "jeffreys_p"
)
# A row per category or range of each column that the gate watches, and a row with neither for its missing values.
DISTRIBUTION = {"column_name": TEXT, "category": TEXT, **numbers("lowest", "highest", "rows")}
