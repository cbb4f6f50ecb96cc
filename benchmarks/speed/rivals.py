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


def windows_duckdb(source: str, output: str, tonight: str | None = None) -> None:
    """For one date, a grouping is quicker than a window."""
    import duckdb

    def figure(aggregate: str, months: int, condition: str = "true") -> str:
        if tonight:
            return f"{aggregate} filter ({condition} and month > {month_of(repr(tonight))} - {months})"
        frame = f"partition by {KEY} order by month range {months - 1} preceding"
        return f"{aggregate} filter ({condition}) over ({frame})".replace(" filter (true)", "")

    def month_of(day: str) -> str:
        return f"(year({day}::date) * 12 + month({day}::date))"

    now, own = ("max(month)", "arg_max(balance, month)") if tonight else ("month", "balance")
    first = "arg_min(balance, month)" if tonight else "first_value(balance)"
    figures = {
        "worst_3": figure("max(dpd)", 3),
        "worst_12": figure("max(dpd)", 12),
        "late_12": figure("sum((dpd > 0)::int)", 12),
        "since_late": f"coalesce({now} - {figure('max(month)', 12, 'dpd > 0')}, 12)",
        "use_3": figure("avg(use)", 3),
        "use_12": figure("avg(use)", 12),
        "paid_6": figure("sum(payment)", 6),
        "least_paid_3": figure("min(payment)", 3),
        "growth_6": f"if({figure('count(*)', 6)} > 1, {own} - {figure(first, 6)}, null)",
    }
    read = f"{KEY}, month_end, credit_limit, balance, payment, dpd"
    rows = f"select {read}, balance / credit_limit as use, {month_of('month_end')} as month from '{source}/*.parquet'"
    listed = ", ".join(f"{each} as {name}" for name, each in figures.items())
    grouping = f"group by 1 having max(month_end) = '{tonight}'" if tonight else ""
    duckdb.sql(f"select {KEY if tonight else '*'}, {listed} from ({rows}) {grouping}").write_parquet(output)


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
