"""An export reads each window's figure as an input, and an import computes it."""

import pandas as pd
import pyarrow as pa
import pytest

from tests.jobs.export.conftest import on_duckdb
from tests.jobs.snapshots.cards import DAYS, MONTHS


@pytest.fixture
def night(cards):
    scores = cards.scores()
    table = MONTHS[-1][["account_id", "product", "dpd"]].join(
        scores[["mean_use", "times_late"]], on="account_id", how="inner"
    )
    return cards, scores.loc[table.account_id], table


def test_the_sql_and_the_pmml_decide_as_the_night_did(night):
    cards, scores, table = night
    sql, pmml = (cards.succeed("models", "export", "--format", each) for each in ("sql", "pmml"))
    answer = on_duckdb(pa.Table.from_pandas(table), sql).set_index("account_id").loc[scores.index]
    for name in ("score", "grade", "decision", "reason_1"):
        assert answer[name].tolist() == scores[name].tolist()
    assert answer["pd"].tolist() == pytest.approx(scores["pd"].tolist())
    assert scores["flags"].str.contains("rule:already_bad").any()
    note = "The input times_late must hold, up to and including the date scored: count of dpd > 0, over 4 months."
    assert note in sql and note.replace(">", "&gt;") in pmml
    assert '<DataField name="mean_use"' in pmml and "balance" not in sql + pmml and '"__rule_1"' in pmml


def test_the_workbook_defines_the_windows_and_imports_again(night):
    cards, scores, _ = night
    cards.succeed("models", "export", "-o", "card.xlsx")
    sheets = pd.read_excel(cards.folder / "card.xlsx", sheet_name=None)
    assert sheets["About"].set_index("item").value["derived: mean_use"] == "mean of use, over 3 months"
    assert sheets["Rules"].name.tolist() == ["already_bad"]
    cards.succeed("models", "import", "card.xlsx")
    again = cards.scored("--model-version", "v2", day=DAYS[-1])
    assert set(again.model_version) == {"v2"} and again.score[scores.index].equals(scores.score)
