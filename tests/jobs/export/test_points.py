import csv
import io
import math

import pandas as pd
import pytest
from openpyxl import load_workbook

from credit_models.preparation.model import Prepared
from credit_models.scorecard.model import Scorecard
from credit_models.scoring.policy import Policy, Scaling
from scorehouse.jobs.export.spreadsheets import inert
from tests.jobs.export.paired import paired_loans
from tests.jobs.handmade import empty_portfolio, register

# Goods and bads by category: odds of 1, 4 and 16 to one, and 2 to one where it is missing.
COUNTS = {"<script>": (100, 100), "O'Brien": (400, 100), "=1+1": (1600, 100), None: (200, 100)}


def card(folder, model=None, **options):
    rows = [(name, bad) for name, counts in COUNTS.items() for bad in (0, 1) for _ in range(counts[bad])]
    frame = pd.DataFrame(rows, columns=["=1+1", "bad"])
    portfolio = empty_portfolio(folder)
    register(portfolio, model or Scorecard(), frame[["=1+1"]], frame["bad"], **options)
    return portfolio


def totals(portfolio):
    table = pd.read_csv(io.StringIO(portfolio.succeed("models", "export", "v1", "--format", "csv")))
    return dict(zip(table["bin"][1:], table["points"][1:] + table["points"][0], strict=True)), table


def test_points_follow_the_frozen_scale_and_shift(tmp_path):
    points, _ = totals(card(tmp_path, policy=Policy(Scaling(500, 4, 10), log_odds_shift=-math.log(2))))
    expected = {"<script>": 490, "missing": 500, "O'Brien": 510, "'=1+1": 530}
    assert {name: points[name] for name in expected} == pytest.approx(expected, abs=0.2)


def test_a_filled_missing_value_shows_the_points_that_it_gets(tmp_path):
    points, table = totals(card(tmp_path, Prepared(Scorecard(), impute="mode")))
    assert points["missing"] == points["'=1+1"] != points["unseen"]
    assert table["note"][1] == "filled, and scored as =1+1"


def test_formulas_stay_text_in_csv(tmp_path):
    output = card(tmp_path, reasons={"=1+1": "@SUM(A1)"}).succeed("models", "export")
    rows = list(csv.DictReader(io.StringIO(output)))
    assert {(row["feature"], row["reason"]) for row in rows[2:-1]} == {("'=1+1", "'@SUM(A1)")}
    assert any(row["points"].startswith("-") for row in rows)


def test_the_workbook_holds_the_same_table_with_text_as_text(tmp_path):
    portfolio = card(tmp_path)
    portfolio.succeed("models", "export", "--format", "xlsx")
    book = load_workbook(tmp_path / "points-v1.xlsx")
    assert {cell.data_type for sheet in book for row in sheet for cell in row} <= {"s", "n", "inlineStr"}
    sheet, table = pd.read_excel(tmp_path / "points-v1.xlsx"), totals(portfolio)[1]
    assert set(sheet["feature"][1:]) == {"=1+1"}
    table["bin"] = table["bin"].str.removeprefix("'")
    pd.testing.assert_frame_equal(sheet[["bin", "points"]], table[["bin", "points"]])


def test_a_workbook_is_replaced_only_when_named(tmp_path):
    portfolio, path = card(tmp_path), tmp_path / "points-v1.xlsx"
    path.write_text("my notes")
    assert portfolio.run("models", "export", "--format", "xlsx").status == 2
    assert path.read_text() == "my notes"
    portfolio.succeed("models", "export", "-o", path)
    assert load_workbook(path).sheetnames == ["Points", "Grades", "Decisions", "Scores", "About"]


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@A1", " =A1", "\t1", "-inf"])
def test_what_a_spreadsheet_would_run_is_guarded(text):
    assert inert(text) == f"'{text}"


@pytest.mark.parametrize("text", ["007", "-12", "+441632960000", "-1.5e-7", "O'Brien", "a=b", ""])
def test_ids_and_plain_text_are_untouched(text):
    assert inert(text) == text


def test_each_bin_shows_the_reason_that_it_gives(tmp_path):
    table = totals(card(tmp_path, reasons={"=1+1": "Risky"}))[1].set_index("bin")["reason"]
    expected = ["No information on =1+1", "Risky", "Unrecognised value for =1+1"]
    assert list(table[["missing", "O'Brien", "unseen"]]) == expected


@pytest.mark.parametrize(("by_score", "highest_d"), [(True, 578), (False, 579)])
def test_the_workbook_gives_each_grades_scores(tmp_path, by_score, highest_d):
    card(tmp_path, policy=Policy(by_score=by_score)).succeed("models", "export", "-o", "card.xlsx")
    sheets = pd.read_excel(tmp_path / "card.xlsx", sheet_name=None, index_col=0)
    grades = sheets["Grades"]
    assert (grades.loc["C", "lowest_score"], grades.loc["D", "highest_score"]) == (579, highest_d)
    assert ("Decisions" in sheets) == by_score
    if by_score:
        assert sheets["Decisions"].loc["approve", "lowest_score"] == 534


def holds(label, value, others):
    """Whether a bin's label, read as English, covers the value."""
    if label in ("missing", "unseen") or pd.isna(value):
        return label == ("missing" if pd.isna(value) else "unseen" if others else "")
    if isinstance(value, str):
        return value in label.split(", ")
    match [float(word) if word[0].isdigit() else word for word in label.split()]:
        case ["up", "to", high]:
            return value <= high
        case ["over", low, *rest]:
            return low < value <= (rest[1] if rest else math.inf)
        case [low, "or", "more"]:
            return value >= low
        case [low, "to", high]:
            return low <= value <= high
        case words:
            return words in ([value], ["any", "number"])


def test_the_workbook_alone_gives_every_score_pd_grade_and_decision(tmp_path):
    (frame, bad), portfolio = paired_loans(), empty_portfolio(tmp_path)
    policy = Policy(Scaling(520, 7, 33), log_odds_shift=-0.9)
    scorer = register(
        portfolio, Scorecard(pairs=2, missing={"debt": "worst"}), frame, bad, policy=policy
    ).scorer
    portfolio.succeed("models", "export", "-o", "card.xlsx")
    sheets = pd.read_excel(tmp_path / "card.xlsx", sheet_name=None, dtype={"bin": str})
    drop = frame[:150].copy()
    drop.loc[:9, "debt"], drop.loc[5:14, "home"], drop.loc[12:20, "income"] = None, "tent", None
    table, totals = sheets["Points"], []
    assert "debt \u00d7 home" in set(table.feature)
    for row in drop.to_dict("records"):
        found = [
            points
            for name, label, points in table[["feature", "bin", "points"]].to_numpy()[1:]
            if all(
                holds(own, row[each], row[each] == "tent")
                for each, own in zip(name.split(" \u00d7 "), label.split(" & "), strict=True)
            )
        ]
        assert len(found) == table.feature.nunique() - 1
        totals.append(table.points[0] + sum(found))
    by_hand, published = (
        sheets["Scores"].set_index("points").loc[totals],
        scorer.outcomes(scorer.model.encode(drop)),
    )
    assert totals == published.score.tolist()
    assert by_hand.pd.tolist() == pytest.approx(published.pd, rel=1e-9)
    assert by_hand.grade.tolist() == ["ABCDEFG"[at] for at in published.grade]
    assert by_hand.decision.tolist() == [policy.actions[at] for at in published.decision]
