"""What a user would write by hand: `python rivals.py SCRIPT INPUT OUTPUT [MODEL]`. Each imports only what it uses."""

import sys

KEY, TARGET = "account_id", "defaulted"


def read(source: str):
    import polars as pl

    if source.endswith((".csv", ".gz")):
        return pl.read_csv(source, schema_overrides={KEY: pl.String})
    return pl.read_parquet(f"{source}/*.parquet")


def fit_optbinning(source: str, output: str) -> None:
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    loans = read(source).drop(KEY).to_pandas()
    defaulted, scaling = loans.pop(TARGET), {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = Scorecard(BinningProcess(list(loans)), LogisticRegression(), "pdo_odds", scaling)
    card.fit(loans, defaulted).save(output)


def score_optbinning(source: str, output: str, model: str) -> None:
    from optbinning import Scorecard

    rows = read(source)
    scores = Scorecard.load(model).score(rows.drop(KEY, TARGET).to_pandas())
    rows.select(KEY).with_columns(score=scores).write_parquet(output)


def score_xgboost(source: str, output: str, model: str) -> None:
    import xgboost

    rows = read(source)
    risks = xgboost.Booster(model_file=model).inplace_predict(rows.drop(KEY, TARGET).to_numpy())
    rows.select(KEY).with_columns(pd=risks).write_parquet(output)


def copy_polars(source: str, output: str) -> None:
    read(source).write_parquet(output)


def copy_spark(source: str, output: str) -> None:
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate()
    if source.endswith(".csv"):
        with open(source, encoding="utf-8") as text:  # noqa: PTH123
            names = text.readline().strip().split(",")
        schema = ", ".join(f"{name} {'string' if name == KEY else 'double'}" for name in names)
        spark.read.csv(source, schema, header=True).write.parquet(output, "overwrite")
    else:
        spark.read.parquet(source).write.parquet(output, "overwrite")
    spark.stop()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
