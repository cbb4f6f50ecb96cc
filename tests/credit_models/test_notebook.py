"""What a modeller does in a notebook, through the names that the package itself offers."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import credit_models
from credit_models import DataError, Scorecard, WoeTransformer, bin_variable

# Goods and bads by value. The odds are 4 to 1 overall.
COUNTS = {20: (100, 100), 27: (400, 100), 40: (1300, 100), np.nan: (100, 100), -9: (100, 100)}
ROWS = [(value, bad) for value, counts in COUNTS.items() for bad in (0, 1) for _ in range(counts[bad])]
TENURE, BAD = (pd.DataFrame(ROWS, columns=["tenure", "bad"])[name] for name in ("tenure", "bad"))


def binned(**options):
    return bin_variable(TENURE, BAD, special_codes=[-9], **options)


def test_importing_the_package_loads_nothing_heavy_and_every_name_resolves():
    check = "import sys, credit_models; assert not {'numpy', 'pandas', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
    assert [getattr(credit_models, name).__name__ for name in credit_models.__all__] == credit_models.__all__
    assert not hasattr(credit_models, "Scorecards")


def test_one_variables_table_and_plot():
    variable = binned(bins=[24, 29])
    assert list(variable.table.index) == ["missing", "special -9", "up to 24", "25 to 29", "30 or more"]
    assert variable.table.woe.tolist() == pytest.approx(np.log([1 / 4, 1 / 4, 1 / 4, 1, 13 / 4]))
    assert variable.iv == pytest.approx(3 * 0.15 * np.log(4) + 0.45 * np.log(13 / 4))
    assert variable.transform([29, 30]).tolist() == pytest.approx([0, np.log(13 / 4)])
    axes = variable.plot(Figure().subplots())
    assert [bar.get_height() for bar in axes.patches] == pytest.approx([0.08, 0.08, 0.08, 0.2, 0.56])
    assert binned(bins=binned().bins).table.equals(binned().table)


def test_placed_values_share_their_bins_woe_and_keep_their_counts():
    table = binned(bins=[24, 29], place={"missing": 25, -9: 99}).table
    assert table.woe.tolist() == pytest.approx(np.log([5 / 8, 14 / 8, 1 / 4, 5 / 8, 14 / 8]))
    assert table.loc["missing", ["goods", "note"]].tolist() == [100, "scored with 25 to 29"]
    pooled = bin_variable(TENURE.fillna(25).replace(-9, 99), BAD, bins=[24, 29])
    assert table.iv.sum() == pytest.approx(pooled.iv)


def test_learned_bins_count_what_is_placed_in_them():
    values = TENURE.where(TENURE != 20, 27).mask(TENURE == 27, 20)
    assert bin_variable(values, BAD, special_codes=[-9], trend="descending").bins == [27]
    placed = bin_variable(
        values, BAD, special_codes=[-9], trend="descending", place={"missing": 5}, max_bins=2
    )
    assert placed.table.woe["missing"] == placed.table.woe["up to 27"] == pytest.approx(np.log(2 / 4))


def test_a_missing_category_joins_a_group():
    homes = TENURE.map({20: "rent", 27: "rent", 40: "own", -9: "Missing"})
    table = bin_variable(homes, BAD, place={"missing": "OWN"}).table
    assert table.woe["missing"] == table.woe["own"] == pytest.approx(np.log(14 / 8))
    assert "'Missing'" in table.index


def test_labels_override():
    listed = binned(bins=[24, 29], labels=["new", "settled", "loyal"])
    assert list(listed.table.index[2:]) == ["new", "settled", "loyal"]
    mapped = binned(bins=[24], labels={"missing": "not given", -9: "no record", "25 or more": "25+"})
    assert list(mapped.table.index) == ["not given", "no record", "up to 24", "25+"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"manual": [24]}, "no binning option 'manual'.* bins"),
        ({"bins": [["a"]]}, "its bins are cuts"),
        ({"place": {-8: 20}}, "-8 is not missing or a special code"),
        ({"place": {"missing": "low"}}, "give a number"),
        ({"place": {"missing": -9, -9: 20}}, "itself placed"),
        ({"labels": ["a", "b", "c"]}, "needs `bins`"),
        ({"labels": {"up to 20": "a"}}, "fix them with `bins`"),
        ({"bins": [24], "labels": ["a"]}, "1 for 2 bins: up to 24; 25 or more"),
        ({"bins": [24], "labels": ["a", "missing"]}, "a text of its own"),
    ],
)
def test_mistaken_options_are_named(options, message):
    with pytest.raises((DataError, ValueError), match=message):
        binned(**options)


def test_the_transformer_in_a_pipeline_is_the_classic_regression():
    frame, options = TENURE.to_frame(), {"bins": {"tenure": [24, 29]}, "special_codes": {"tenure": [-9]}}
    pipeline = make_pipeline(WoeTransformer(**options), LogisticRegression(C=1e9, tol=1e-9))
    pipeline.set_output(transform="pandas").fit(frame, BAD)
    assert list(pipeline[0].transform(frame)) == ["tenure"]
    assert pipeline.predict_proba(frame)[:, 1] == pytest.approx(
        BAD.groupby(TENURE.fillna(0)).transform("mean")
    )
    assert TENURE.max() == 40


@pytest.mark.filterwarnings("ignore")
def test_the_transformer_passes_scikit_learns_checks():
    results = check_estimator(WoeTransformer(), on_fail=None)
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    assert failed <= {"check_sample_weight_equivalence_on_dense_data"}


def test_points_scores_and_reasons_for_a_frame():
    card = Scorecard(special_codes={"tenure": [-9]}, scaling={"base_score": 500, "base_odds": 4, "pdo": 10})
    card.fit(TENURE.to_frame(), BAD)
    frame = pd.DataFrame({"tenure": [20, 27, 40, None]}, index=list("abcd"))
    assert card.credit_score(frame).to_dict() == {"a": 480, "b": 500, "c": 517, "d": 480}
    assert card.points(frame).sum(axis=1).tolist() == [480, 500, 517, 480]
    reasons = card.reasons(frame)
    assert reasons.reason_1.tolist() == [
        "Tenure too short",
        "Tenure too short",
        None,
        "No information on tenure",
    ]
    assert reasons.reason_2.isna().all()
    assert card.reasons(frame, {"tenure": "Short tenure"}).reason_1["a"] == "Short tenure"


def test_score_is_the_auc():
    frame, weights = TENURE.to_frame(), np.arange(len(BAD)) % 3
    card = Scorecard().fit(frame, BAD)
    oracle = roc_auc_score(BAD, card.predict_proba(frame)[:, 1], sample_weight=weights)
    assert card.score(frame, BAD, weights) == pytest.approx(oracle)
    folds = [(rows := np.arange(0, len(BAD), 2), rows + 1)]
    by_default, by_name = (
        cross_val_score(card, frame, BAD, cv=folds, scoring=each) for each in (None, "roc_auc")
    )
    assert by_default == pytest.approx(by_name)
    with pytest.raises(TypeError, match="credit_score"):
        card.score(frame)
