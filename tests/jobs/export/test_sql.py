"""The exported SQL, on each real engine, against the pipeline's own reader and scorer."""

import io
from datetime import date, timedelta
from decimal import Decimal
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from scipy.special import expit

from credit_models.bayes.networks import NaiveBayes
from credit_models.preparation.model import Prepared
from credit_models.scorecard.model import Scorecard
from credit_models.scoring.policy import PD_FLOOR, Policy, Scaling
from scorehouse.jobs.config.data import MISSING_VALUES, CsvSettings
from scorehouse.jobs.engines.spark import SparkEngine
from scorehouse.jobs.ingest.reader import open_rows
from tests import real_data
from tests.jobs.export.paired import paired_loans
from tests.jobs.handmade import empty_portfolio, guarded_loans, register
from tests.jobs.staged import staged_scores

ODD = '<script>O\'Brien "=1+1"'
CATEGORIES = [
    "<script>",
    "O'Brien",
    "=1+1",
    "1",
    "10000000",
    "Zürich",
    "İzmir",
    "ΟΔΟΣ",
    "a\\b",
    "${x}",
    "x\ny",
]
DERIVED = {
    "ratio": "`debt.x` / income",
    "size": "log10(income)",
    "years": "datediff('2026-01-01', opened) / 365.25",
}
ROWS = 240
# Spark takes seconds to plan each query, so it runs only those that hold something which no other does.
without_spark = pytest.mark.parametrize("dialect", ["duckdb", "postgres"])


def assert_same_scores(answer, expected):
    assert list(answer.columns)[:3] == ["account_id", "pd", "score"]
    answer, expected = (each.set_index("account_id").sort_index() for each in (answer, expected))
    assert list(answer.index) == list(expected.index)
    np.testing.assert_allclose(answer["pd"], expected["pd"], rtol=1e-12)
    assert list(answer["score"]) == list(expected["score"])


def scores_of(version, frame, ids):
    outcomes = version.scorer.outcomes(version.scorer.model.encode(frame))
    return pd.DataFrame({"account_id": list(map(str, ids)), "pd": outcomes.pd, "score": outcomes.score})


def loans(rows=4000):
    random = np.random.default_rng(0)
    kind = random.integers(len(CATEGORIES), size=rows)
    frame = pd.DataFrame(
        {
            "income": random.integers(1, 12, rows) * 1100.0,
            "debt.x": random.integers(0, 10, rows) / 10,
            ODD: np.array(CATEGORIES, dtype=object)[kind],
            "verified": random.choice(["true", "false"], rows),
            "years": np.round(random.integers(1, 9, rows) * 400 / 365.25, 6),
        }
    )
    frame = frame.assign(ratio=frame["debt.x"] / frame.income, size=np.log10(frame.income))
    risk = (
        -2
        + 2 * frame["debt.x"]
        - frame.income / 8000
        + kind / 5
        + (frame.verified == "true")
        - frame.years / 9
    )
    bad = (random.random(rows) < expit(risk)).astype(int)
    frame.loc[(random.random(rows) < 0.03 + 0.1 * bad), "debt.x"] = 98
    for name in ("income", ODD, "ratio"):
        frame.loc[random.random(rows) < 0.03 + 0.1 * bad, name] = np.nan
    return frame, bad


@pytest.fixture(scope="module")
def awkward_portfolio(tmp_path_factory):
    frame, bad = loans()
    model = Scorecard(
        force=list(frame),
        special_codes={"debt.x": [98, -7]},
        feature_binning={ODD: {"bins": [[each] for each in CATEGORIES]}},
    )
    portfolio = empty_portfolio(tmp_path_factory.mktemp("awkward"))
    register(
        portfolio,
        model,
        frame,
        bad,
        policy=Policy(Scaling(500, 20, 40), log_odds_shift=-1.3),
        types={"verified": "boolean", "opened": "date"},
        derived=DERIVED,
        missing_values=[*MISSING_VALUES, "néant"],
    )
    return portfolio


def drawn(seed, values, kind):
    order = np.random.default_rng(seed).permutation(ROWS)
    return pa.array([values[place % len(values)] for place in order], kind)


def stored_as_text():
    ids = ["007", "7", " 8 ", "9007199254740993", "twice", "twice", None, "NA", "=1+1", "1.0", "Total"]
    incomes = [str(1100 * step) for step in range(12)] + [
        "$5,500.00",
        " 3 300",
        "(1100)",
        "1.1e4",
        "inf",
        "N/A",
    ]
    debts = [f"0.{step}" for step in range(10)] + [
        "98",
        "98.0",
        "-7",
        "7-",
        "30%",
        "",
        None,
        "NÉANT",
        "5d",
        "yes",
    ]
    kinds = [
        *CATEGORIES,
        *(each.upper() for each in CATEGORIES),
        " 1.0",
        "1,00",
        "\u2003o'brien\n",
        "new",
        "?",
    ]
    days = [str(date(2026, 1, 1) - timedelta(400 * step)) for step in range(10)]
    return pa.table(
        {
            "id": [*ids, *(f"a{row}" for row in range(ROWS - len(ids)))],
            "income": drawn(1, incomes, pa.string()),
            "debt.x": drawn(2, debts, pa.string()),
            ODD: drawn(3, kinds, pa.string()),
            "verified": drawn(
                4, ["true", "FALSE", "Y", " n", "1.0", "0", "t", None, "-", "maybe"], pa.string()
            ),
            "opened": drawn(5, [*days, "2024-1-5 10:00", None, "soon"], pa.string()),
        }
    )


def stored_with_types():
    days = [date(2026, 1, 1) - timedelta(400 * step) for step in range(10)]
    return pa.table(
        {
            "id": pa.array(np.arange(ROWS) + 2**53),
            "income": drawn(1, [*(Decimal(1100 * step) for step in range(12)), None], pa.decimal128(12, 2)),
            "debt.x": drawn(2, [*(np.arange(10) / 10), 98, np.nan, np.inf, -np.inf, None], pa.float32()),
            ODD: drawn(3, [1.0, 1e7, 2.5, np.nan, None], pa.float64()),
            "verified": drawn(4, [True, False, None], pa.bool_()),
            "opened": drawn(5, [*days, None], pa.date32()),
        }
    )


@pytest.fixture(scope="module", params=[stored_as_text, stored_with_types])
def table_and_scores(request, spark, awkward_portfolio, tmp_path_factory):
    awkward = awkward_portfolio.warehouse.models.load("v1")
    table, folder = request.param(), tmp_path_factory.mktemp("drop")
    pq.write_table(table, folder / "drop.parquet")
    rows = open_rows(
        SparkEngine(spark), folder / "drop.parquet", CsvSettings(), awkward.manifest.inputs, folder
    )
    assert bool(rows.rejected) == (request.param is stored_as_text)
    return table, staged_scores(awkward_portfolio.warehouse, rows, awkward)


def test_awkward_values_and_edges_score_as_in_the_pipeline(
    awkward_portfolio, table_and_scores, dialect, engine
):
    table, expected = table_and_scores
    assert expected["pd"].nunique() > 100
    assert_same_scores(engine(table, exported(awkward_portfolio, dialect)), expected)


@without_spark
def test_the_command_matches_a_published_date(scored, dialect, engine):
    sql = scored.succeed("models", "export", "v1", "--format", "sql", "--dialect", dialect)
    options = pyarrow.csv.ConvertOptions(column_types={"account_id": pa.string()})
    table = pyarrow.csv.read_csv(scored.folder / "drops" / "2026-01-31.csv", convert_options=options)
    assert_same_scores(engine(table, sql), scored.query("select * from scores"))


def small(tmp_path, model=None, **options):
    frame, bad = loans(1500)
    frame = frame[["income", "debt.x", ODD]]
    portfolio = empty_portfolio(tmp_path)
    version = register(portfolio, model or Scorecard(force=list(frame)), frame, bad, **options)
    return portfolio, version, frame[:100]


def exported(portfolio, dialect, *options):
    portfolio.succeed("models", "export", "--dialect", dialect, "-o", "card.sql", *options)
    return (portfolio.folder / "card.sql").read_text(encoding="utf-8")


def test_an_unnamed_key_is_the_first_column(tmp_path, dialect, engine):
    portfolio, version, frame = small(tmp_path, key_kind="unnamed")
    table = pa.Table.from_pandas(frame).add_column(0, "column0", pa.array(range(500, 600)))
    assert_same_scores(
        engine(table, exported(portfolio, dialect)), scores_of(version, frame, range(500, 600))
    )


@without_spark
def test_without_a_key_rows_count_from_one(tmp_path, dialect, engine):
    portfolio, version, frame = small(tmp_path, key_kind="position")
    answer = engine(pa.Table.from_pandas(frame), exported(portfolio, dialect))
    assert_same_scores(answer, scores_of(version, frame, range(1, 101)))


@without_spark
class TestWhatTheVersionFroze:
    @pytest.mark.parametrize(("shift", "pd_limit", "score"), [(-700, PD_FLOOR, 999), (40, 1 - PD_FLOOR, 0)])
    def test_pd_and_score_stop_at_their_ends(self, tmp_path, dialect, engine, shift, pd_limit, score):
        portfolio, _, frame = small(tmp_path, policy=Policy(Scaling(pdo=50), log_odds_shift=shift))
        answer = engine(pa.Table.from_pandas(frame.assign(id=range(100))), exported(portfolio, dialect))
        assert set(zip(answer["pd"], answer["score"], strict=True)) == {(pd_limit, score)}

    def test_constant_fills_are_applied(self, tmp_path, dialect, engine):
        portfolio, version, frame = small(tmp_path, Prepared(Scorecard(min_iv=0), impute="median"))
        assert frame["income"].isna().any() and frame[ODD].isna().any()
        table = pa.Table.from_pandas(frame.assign(ref=range(100)))
        answer = engine(table, exported(portfolio, dialect, "--id", "ref"))
        assert_same_scores(answer, scores_of(version, frame, range(100)))

    def test_decimal_commas_and_a_point_that_means_missing(self, tmp_path, dialect, engine):
        portfolio, version, frame = small(tmp_path, missing_values=["."])
        written = [f"{debt:.3f}".replace(".", ",") for debt in frame["debt.x"]]
        stored = frame.assign(
            **{
                "id": range(100),
                "debt.x": written,
                "income": frame["income"].astype("Int64").astype("string").fillna(".").astype(object),
            }
        )
        answer = engine(pa.Table.from_pandas(stored), exported(portfolio, dialect))
        assert_same_scores(answer, scores_of(version, frame, range(100)))

    def test_yes_and_no_loaded_as_booleans_find_their_categories(self, tmp_path, dialect, engine):
        frame, bad = loans(1500)
        frame = frame[["verified"]].replace({"true": "Yes", "false": "No"})
        portfolio = empty_portfolio(tmp_path)
        version = register(portfolio, Scorecard(), frame, bad)
        table = pa.table({"id": range(1500), "verified": frame["verified"] == "Yes"})
        answer = engine(table, exported(portfolio, dialect))
        assert_same_scores(answer, scores_of(version, frame, range(1500)))

    def test_every_spelling_of_yes_and_no_finds_its_category(self, tmp_path, dialect, engine):
        (frame, bad), portfolio = loans(1500), empty_portfolio(tmp_path)
        version = register(portfolio, Scorecard(), frame[["verified"]], bad)
        drop = pd.DataFrame({"id": range(6), "verified": ["true", "1", "Y", "0.0", "No", "maybe"]})
        answer = engine(pa.Table.from_pandas(drop), exported(portfolio, dialect))
        assert_same_scores(answer, scores_of(version, drop, range(6)))
        assert answer["pd"].nunique() == 3

    def test_german_credit(self, tmp_path, dialect, engine):
        frame, bad = real_data.german()
        portfolio = empty_portfolio(tmp_path)
        version = register(portfolio, Scorecard(), frame, bad)
        table = pa.Table.from_pandas(frame.assign(id=range(1000)))
        answer = engine(table, exported(portfolio, dialect))
        assert_same_scores(answer, scores_of(version, frame, range(1000)))


@without_spark
def test_thin_bins_missing_rules_and_the_age_rule_reach_the_sql_and_the_points(tmp_path, dialect, engine):
    (frame, bad), portfolio = guarded_loans(), empty_portfolio(tmp_path)
    model = Prepared(
        Scorecard(force=list(frame), missing={"debt": "worst"}), impute="median", impute_columns=["age"]
    )
    version = register(portfolio, model, frame, bad)
    drop = pd.DataFrame(
        product([25, 61, 62, 80, np.nan], [0.5, np.nan], [0.1, 1, np.nan], ["own", "boat", "new"]),
        columns=list(frame),
    )
    answer = engine(pa.Table.from_pandas(drop.assign(id=drop.index)), exported(portfolio, dialect))
    assert_same_scores(answer, scores_of(version, drop, drop.index))

    score = drop.assign(score=answer.set_index("account_id")["score"][drop.index.astype(str)].to_numpy())
    score = score.fillna(-1).set_index(list(frame))["score"]
    assert (score[80] >= score[25]).all() and (score[62] > score[61]).all()
    assert (score.xs("boat", level="home") == score.xs("new", level="home")).all()
    assert (score.xs(-1, level="debt") == score.xs(1, level="debt")).all()
    points = pd.read_csv(io.StringIO(portfolio.succeed("models", "export"))).set_index(["feature", "bin"])[
        "points"
    ]
    assert points["income", "missing"] == points["home", "boat"] == 0
    worst = points["(base)"].iloc[0] + points["age"].filter(like="62 or more").iloc[0] + points["debt"].min()
    assert worst == score[80, -1, -1, "boat"]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (NaiveBayes(), "only a scorecard"),
        (Prepared(Scorecard(min_iv=0), impute="random_forest", forest_trees=2), "random forest fills"),
    ],
)
def test_what_sql_cannot_hold_is_refused(tmp_path, model, cause):
    result = small(tmp_path, model)[0].run("models", "export", "--format", "sql")
    assert result.status == 2
    assert cause in result.output and "SELECT" not in result.output


@pytest.mark.parametrize("dialect", ["spark"])
def test_only_spark_gets_an_expression_with_no_exact_counterpart(tmp_path, dialect, engine):
    """Its rows have no key, so they count from one."""
    derived = {"income": "cast(wage as int) % 100000 -- wage is text"}
    portfolio, version, frame = small(tmp_path, derived=derived, types={"wage": "text"}, key_kind="position")
    refused = portfolio.run("models", "export", "--dialect", "postgres")
    assert refused.status == 2
    assert "'income'" in refused.output and "--dialect spark" in refused.output
    stored = frame.drop(columns="income").assign(wage=frame["income"].astype(str))
    answer = engine(pa.Table.from_pandas(stored), exported(portfolio, dialect))
    assert_same_scores(answer, scores_of(version, frame, range(1, 101)))


@without_spark
def test_pairs_and_placed_values_reach_the_sql(tmp_path, dialect, engine):
    (frame, bad), portfolio = paired_loans(), empty_portfolio(tmp_path)
    card = Scorecard(pairs=2, feature_binning={"home": {"place": {"missing": "own"}}})
    model = Prepared(card, impute="median", impute_columns=["debt"])
    version = register(portfolio, model, frame, bad, policy=Policy(Scaling(990, 1, 25), log_odds_shift=-0.4))
    edges = version.scorer.card.pairs[0].bins[0].cuts
    drop = pd.DataFrame(
        product([25, 80], [0.1, 0.9], [*edges, 1, np.nan], ["own", "rent", "boat", "new", None]),
        columns=list(frame),
    )
    answer = engine(pa.Table.from_pandas(drop.assign(id=drop.index)), exported(portfolio, dialect))
    assert_same_scores(answer, scores_of(version, drop, drop.index))
    assert answer["score"].min() < answer["score"].max() == 999
