"""Points tables, ours and as people type them, against sums worked out without Scorehouse."""

import io
import math
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from credit_models.features import infer_feature
from credit_models.scoring.flags import flag_rows
from credit_models.training_set import TrainingSet
from scorehouse.jobs.demo.generator import history
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.importing.bin_labels import Span, numbers_in
from scorehouse.jobs.importing.outside import Options
from scorehouse.jobs.importing.points_table import read_points
from tests.pages import Page

LOANS = history(1500, seed=0).eval("loan_to_income = loan_amount / income")
TYPED = """Retail card, 2019;;
;;
Characteristic;Attribute;Points
Base points;;540
Age;18\u201325;-10
;26-61 years;+5
;62+;-20
Utilisation;< 30%;25
;30% to under 0,755;0,5
;>= 0,755;-30
;Missing;-5
Housing;;
;Own, MORTGAGE;12
;all other;-7
months since delinquency;-9;-15
;-7;10
;"[0; 12)";-25
;12 or more or blank;0
income_verified;Yes;4
;No;-4
""".replace("more, or", "more or").replace("\u2212", "-")


def by_hand(rows):
    age, used, since = rows.age, rows.utilisation, rows.months_since_delinquency
    return (
        540
        + np.select([age <= 25, age <= 61], [-10, 5], -20)
        + np.select([used.isna(), used < 0.3, used < 0.755], [-5, 25, 0.5], -30)
        + np.where(rows.housing.isin(["own", "mortgage"]), 12, -7)
        + np.select([since == -9, since == -7, since < 12], [-15, 10, -25], 0)
        + np.where(rows.income_verified, 4, -4)
    )


def card(lender, content, rows=LOANS):
    outside = read_points(
        Path("card"), content.encode() if isinstance(content, str) else content, lender.config, Options()
    )
    codes = {name: column.special_codes for name, column in lender.config.columns.items()}
    features = tuple(
        infer_feature(name, rows[name], codes[name]).with_vocabulary(pd.Series([*rows[name], *listed]))
        for name, listed in outside.known.items()
    )
    values = np.column_stack([each.encode(rows[each.name]) for each in features])
    keys = np.arange(len(LOANS), dtype=np.uint64)
    return outside.bind(
        TrainingSet(features, values, LOANS.defaulted.to_numpy(), np.ones(len(LOANS)), keys), values
    )


def test_a_typed_table_scores_a_night_to_its_own_points(lender):
    (lender.folder / "card.csv").write_bytes(TYPED.replace("\n", "\r\n").encode("cp1252"))
    tonight = lender.tonight
    tonight.loc[20:23, "utilisation"], tonight.loc[20:23, "age"] = (
        [0.3, 0.755, 0.2999, 0.75],
        [25, 26, 61, 62],
    )
    lender.write_drop("2026-01-31", tonight)
    lender.configure(population_bad_rate=0.02)
    assert "breaks the age rule" in " ".join(lender.succeed("models", "import", "card.csv").split())
    scores = lender.scores()
    assert scores.score.tolist() == np.floor(by_hand(tonight) + 0.5).tolist()
    outcome = ["score", "decision", "reason_1", "reason_4"]
    assert lender.scores_by_sql()[outcome].to_numpy().tolist() == scores[outcome].to_numpy().tolist()
    lender.succeed("models", "export", "-o", "again.xlsx")
    again = card(lender, (lender.folder / "again.xlsx").read_bytes())
    assert again.credit_score(tonight).tolist() == scores.score.tolist()
    assert "0.3 to under 0.755" in lender.succeed("models", "show")
    assert "base points" in lender.succeed("explain", scores.account_id[20], "--date", "2026-01-31")


def test_our_own_exports_come_back_the_same(lender):
    lender.configure(
        features=["age", "utilisation", "housing", "months_since_delinquency", "loan_to_income"],
        models={"scorecard": {"pairs": 1}},
        population_bad_rate=0.04,
        scaling={"pdo": 30},
    )
    lender.succeed("train")
    from_csv = card(lender, lender.succeed("models", "export"))
    lender.succeed("models", "export", "-o", "card.xlsx")
    lender.configure(scaling={"pdo": 20})
    lender.succeed("models", "import", "card.xlsx")
    ours, theirs = (lender.warehouse.models.load(each).scorer for each in ("v1", "v2"))
    rows = pd.concat([lender.tonight, LOANS]).eval("loan_to_income = loan_amount / income")
    first, second = (each.outcomes(each.model.encode(rows)) for each in (ours, theirs))
    assert first.score.tolist() == second.score.tolist() == from_csv.credit_score(rows).tolist()
    np.testing.assert_allclose(first.pd, second.pd, rtol=1e-12)


def test_our_own_words_for_a_blank_are_not_given_to_a_special_code(lender):
    rows = [
        ("missing", -5, "No information on months since delinquency"),
        ("special -9", -9, ""),
        ("special -7", 3, ""),
    ]
    rows += [("up to 12", -20, ""), ("over 12", 4, "")]
    lines = [f"months_since_delinquency,{label},{points},{reason}" for label, points, reason in rows]
    (lender.folder / "card.csv").write_text("\n".join(["feature,bin,points,reason", "(base),,540,", *lines]))
    lender.configure(columns={"months_since_delinquency": {"special_codes": [-9, -7]}})
    lender.succeed("models", "import", "card.csv")
    said = lender.query("from model_reasons").set_index("given_for")["reason"]
    assert (
        said["months_since_delinquency: a special code"] == "No figure on record for months since delinquency"
    )


def workbook(rows):
    book, content = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


def test_bounds_in_columns_of_a_workbook_and_a_pair(lender):
    rows = [
        ["Variable", "Bin", "Min", "Max", "Score"],
        ["basepoints", None, None, None, 500],
        ["late_payments", "Low", None, 0, 30],
        [None, None, 1, 2, 0],
        [None, "High", 3, None, -30],
        [None, "missing", None, None, 1],
        *(["age x housing", f"{age} & {home}", None, None, points] for age, home, points in PAIR),
    ]
    late, young, rents = LOANS.late_payments, LOANS.age < 30, LOANS.housing == "rent"
    expected = 500 + np.select([late == 0, late <= 2, late > 2], [30, 0, -30], 1) + 1 + 2 * ~young + ~rents
    assert card(lender, workbook(rows)).credit_score(LOANS).tolist() == expected.tolist()
    with pytest.raises(UsageError, match="row 4: the spreadsheet has made a date"):
        card(lender, workbook([*rows[:3], [None, datetime(2026, 1, 2), None, None, 0]]))
    with pytest.raises(UsageError, match="leave a gap: none holds '30 or more & "):
        card(lender, workbook(rows[:-1]))


PAIR = [("<30", "rent", 1), ("<30", "else", 2), (">=30", "rent", 3), (">=30", "else", 4)]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "26-61",
            "28-61",
            "'18\u201325' and '28-61 years' of 'age' leave a gap from 25 to 28.*`over 25 to under 28`",
        ),
        ("26-61", "25-61", "'age' overlap from 25"),
        ("26-61", "over 25 to under 61", "'age' leave a gap"),
        (">= 0,755", "> 0,755", "neither holds 0.755"),
        ("62+", "62-65", "gap over '62-65', where the history has 66"),
        (";12 or more or blank", ";12 or more;0\n;-7", "listed twice"),
        (";all other;-7\n", "", "'housing' leave a gap: none holds 'rent'"),
        ("all other", "own|rent", "overlap: both hold 'Own'"),
        ("Age;", "Ages;", "'Ages'.*Did you mean 'age'"),
        ("62+", "elderly", "row 7: 'elderly' is no range of the number 'age'"),
        (";No;-4", ";No;", "row 20 .*no points"),
        (";540", ";60", "stop at 88 and 886.*scaling: "),
        (";540", ";220", "mean PD of 9"),
        ('"[0; 12)";-25\n;12 or more', "0 to under 2 years;-25\n;2 years or more", "units are not converted"),
        ("MORTGAGE;", "mortgages;", "'mortgages' in 'housing', and the history 'mortgage'"),
        (";Points\n", ";Points;Attribute;Points\n", "two columns of points"),
        ("Retail card, 2019", "Base points: 100", "base points outside the table"),
        ("Characteristic", "Thing", "headings feature, bin and points"),
    ],
)
def test_a_table_that_leaves_doubt_is_refused_by_name(lender, old, new, cause):
    with pytest.raises(UsageError, match=cause):
        card(lender, TYPED.replace(old, new))


@pytest.mark.parametrize(("rest", "points"), [("", None), (",all other,-3", -3)])
def test_a_gap_that_the_history_leaves_empty_is_accepted_and_a_later_value_in_it_flagged(
    lender, rest, points
):
    rows = LOANS.assign(term=np.where(LOANS.utilisation > 0.6, 60.0, 36.0))
    lender.configure(columns={"term": {"type": "numeric"}})
    model = card(lender, f"feature,bin,points\n(base),,550\nterm,36,6\n,60,-14\n{rest}", rows)
    tonight = pd.DataFrame({"term": [36.0, 48.0, 60.0]})
    average = round(np.where(rows.term == 36, 6, -14).mean())
    assert model.credit_score(tonight).tolist() == [556, 550 + (points or average), 536]
    assert flag_rows(model.counts_, model.encode(tonight)).tolist() == [
        None,
        "unseen:term;no_usable_input",
        None,
    ]


def test_the_report_measures_the_cards_own_bins(lender):
    table = ["feature,bin,points", "(base),,550", "utilisation,under 31.7%,20", ",31.7% to under 70%,0"]
    table += [",70% or more,-20", ",missing,-5", *(f"age x housing,{a} & {b},{each}" for a, b, each in PAIR)]
    (lender.folder / "card.csv").write_text("\n".join(table))
    lender.configure(population_bad_rate=0.02)
    lender.succeed("models", "import", "card.csv")
    loans, last = lender.loans, str(lender.warehouse.models.load("v1").manifest.training_dates[1])
    trained, quarters = loans.issued <= last, pd.PeriodIndex(loans.issued, freq="Q").strftime("%Y Q%q")
    page = Page(lender.config.warehouse / "reports/model-v1.html")
    for name, cuts in (("utilisation", [0.317, 0.7]), ("age", [30])):
        bins = pd.cut(loans[name], [-np.inf, *cuts, np.inf], right=False, labels=False).fillna(-1)
        counts = pd.crosstab(bins[trained], loans.defaulted[trained])
        stored = lender.query(
            f"from profile_bins where feature = '{name}' and part = 'train' and share > 0 order by position"
        )
        assert stored[["goods", "bads"]].to_numpy().tolist() == counts.to_numpy().tolist()
        assert f"{name} IV {stored.iv.sum():.3f}" in page.text
    # The bins are now those of age, none of which is empty in a quarter.
    first = lender.query("from model_vintages where feature = 'age' order by vintage").iloc[0]
    now, then = (bins[rows].value_counts(normalize=True) for rows in (quarters == first.vintage, trained))
    assert first.psi == pytest.approx(((now - then) * np.log(now / then)).sum())


def test_missing_values_that_the_history_has_need_a_row(lender):
    with pytest.raises(UsageError, match="'income' leave a gap: none holds 'missing'"):
        card(lender, 'feature,bin,points\n(base),,550\nincome,"up to 30,000",0\nincome,"over 30,000",20')


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("income", "20.000", "40.000"),
        ("utilisation", "30", "75"),
        ("age", "20%", "40%"),
        ("income", "20", "50"),
    ],
)
def test_bins_in_other_units_than_the_data_are_refused(lender, name, low, high):
    with pytest.raises(UsageError, match=f"{name}.*other units"):
        card(lender, f"feature,bin,points\n{name},<{low},560\n,{low}-{high},550\n,>{high},540")


@pytest.mark.parametrize("label", ["up to 30", "under 25"])
def test_an_edited_label_is_not_overruled_by_its_definition(lender, label):
    with pytest.raises(UsageError, match=r"row 2 .* disagree"):
        card(lender, f'feature,bin,points,definition\nage,{label},550,"(-inf, 25]"\nage,old,560,"(25, inf)"')


@pytest.mark.parametrize(
    ("labels", "span"),
    [
        (["up to 25", "<=25", "\u2264 25", "x <= 25", "Age<=25", "25 or less", "low-25"], Span(high=25)),
        (["under 25", "<25", "less than 25 years", "[-inf,25.0)", "low-<25"], Span(high=25, high_open=True)),
        (["25+", ">=25", "25 and over", "from 25", "25-high", "25 <= age"], Span(25)),
        (["(25, 30]", "over 25 to 30", "25 < x <= 30", ">25 and <=30", "]25;30]"], Span(25, True, 30)),
        (["[25,30)", "25 to under 30", "25-<30", ">= 25 & < 30"], Span(25, False, 30, True)),
        (["-9 to -1", "-9 - -1", "between -9 and -1", "\u22129\u2013\u22121"], Span(-9, False, -1)),
        (["$10,000 - $25,000", "10k-25k", "10 000 to 25 000", "[10,000, 25,000]"], Span(1e4, False, 25e3)),
        (["10.65%-20%", "10.65-20%", "0.1065 to .2"], Span(0.1065, False, 0.2)),
        (["3", "=3", "3.0"], Span(3, False, 3)),
        (["any number"], Span(-math.inf, False, math.inf)),
    ],
)
def test_ways_to_write_a_range(labels, span):
    assert {label: numbers_in(label, "age", ".").spans for label in labels} == {
        each: [span] for each in labels
    }
