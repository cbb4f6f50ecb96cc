"""The fixed schema of each table."""

import pyarrow as pa

_TEXT, _NUMBER, _COUNT, _DATE = pa.string(), pa.float64(), pa.int64(), pa.date32()
_TIME = pa.timestamp("us", tz="UTC")


def _schema(**columns: pa.DataType) -> pa.Schema:
    return pa.schema({**columns, "run_id": _TEXT})


# A folder per date, published together. The model's inputs follow the two columns listed for `inputs`.
DATED_TABLES = {
    "rejects": _schema(account_id=_TEXT, source_file=_TEXT, cause=_TEXT, raw=_TEXT),
    "inputs": _schema(account_id=_TEXT),
    "drift": _schema(feature=_TEXT, psi=_NUMBER, status=_TEXT),
    "scores": _schema(
        account_id=_TEXT,
        pd=_NUMBER,
        score=pa.int32(),
        grade=_TEXT,
        decision=_TEXT,
        reason_1=_TEXT,
        reason_2=_TEXT,
        reason_3=_TEXT,
        reason_4=_TEXT,
        flags=_TEXT,
        expected_loss=_NUMBER,
        p_low=_NUMBER,
        p_high=_NUMBER,
        model_version=_TEXT,
    ),
}

# A file per run.
RUN_TABLES = {
    "profile": _schema(
        feature=_TEXT,
        part=_TEXT,
        outcome=_TEXT,
        rows=_NUMBER,
        missing_share=_NUMBER,
        iv=_NUMBER,
        ks=_NUMBER,
        auc=_NUMBER,
        auc_bound=_NUMBER,
        binned_auc=_NUMBER,
    ),
    "profile_bins": _schema(
        feature=_TEXT,
        part=_TEXT,
        outcome=_TEXT,
        position=_COUNT,
        bin=_TEXT,
        goods=_NUMBER,
        bads=_NUMBER,
        share=_NUMBER,
        bad_rate=_NUMBER,
        woe=_NUMBER,
        iv=_NUMBER,
        note=_TEXT,
    ),
    "validations": _schema(
        as_of_date=_DATE,
        source=_TEXT,
        expectation=_TEXT,
        column_name=_TEXT,
        blocking=pa.bool_(),
        success=pa.bool_(),
        unexpected_rows=_COUNT,
        detail=_TEXT,
    ),
}


def input_column(feature: str) -> str:
    """A feature's column in `inputs`: its own name, unless the table already uses that."""
    return f"{feature}_input" if feature.lower() in ("account_id", "run_id", "as_of_date") else feature
