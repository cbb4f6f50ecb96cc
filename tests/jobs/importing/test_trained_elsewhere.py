"""Imported models against their own libraries' predictions."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import expit
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from credit_models.features import infer_feature
from credit_models.kinds import load_model
from credit_models.training_set import TrainingSet
from scorehouse.jobs.demo.generator import history
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.importing.boosters import read_booster
from scorehouse.jobs.importing.graphs import read_graph
from scorehouse.jobs.importing.outside import Options

NUMBERS = ["age", "income", "utilisation", "months_since_delinquency"]
LOANS = history(1500, seed=0)


def bound(outside, frame):
    """The model as a version would store and load it, without a warehouse."""
    features = tuple(infer_feature(name, frame[name]).with_vocabulary(frame[name]) for name in outside.known)
    values = np.column_stack([each.encode(frame[each.name]) for each in features])
    keys = np.arange(len(frame), dtype=np.uint64)
    rows = TrainingSet(features, values, frame.defaulted.to_numpy(), np.ones(len(frame)), keys)
    return load_model(json.loads(json.dumps(outside.bind(rows, values).to_dict(), allow_nan=False)))


def test_an_xgboost_classifier_scores_a_night_as_it_would_itself(lender):
    loans, tonight = lender.loans, lender.tonight
    loans.loc[::12, "purpose"] = "N/A"
    loans.to_csv(lender.folder / "history.csv", index=False)
    tonight.loc[10:19, "purpose"] = "N/A"
    lender.write_drop("2026-01-31", tonight)
    # Codes that are not in the order of the alphabet, and a category that is spelt like a blank.
    kinds = {name: pd.CategoricalDtype(loans[name].dropna().unique()) for name in ("purpose", "housing")}

    def matrix(frame):
        return frame[[*NUMBERS, "income_verified", "sex", *kinds]].astype(kinds | {"sex": "category"})

    model = xgboost.XGBClassifier(
        n_estimators=60, max_depth=3, enable_categorical=True, early_stopping_rounds=5
    )
    outcomes = loans.defaulted | (loans.purpose == "N/A") | (loans.age > 65)
    model.fit(matrix(loans), outcomes, eval_set=[(matrix(loans)[:400], loans.defaulted[:400])], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    model.save_model(lender.folder / "model.json")
    lender.configure(population_bad_rate=0.02)

    said = " ".join(lender.succeed("models", "import", "model.json").split())
    scores = lender.scores()
    np.testing.assert_allclose(scores.pd, model.predict_proba(matrix(tonight))[:, 1], rtol=1e-6)
    np.testing.assert_allclose(lender.scores_by_sql().pd, scores.pd, rtol=1e-12)
    assert "breaks the age rule" in said and "'sex', which is protected" in said
    assert "unseen:purpose" in scores["flags"][0]
    assert "may have seen" in next(lender.folder.glob("warehouse/reports/**/model-v1.html")).read_text()
    assert "imported_xgboost" in lender.succeed("explain", scores.account_id[7], "--date", "2026-01-31")
    assert "model.json" in lender.succeed("models", "show")


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 9, "min_child_weight": 0},
        {"booster": "dart", "rate_drop": 0.5},
        {"objective": "binary:logitraw", "base_score": 0.3},
        {"objective": "reg:logistic", "num_parallel_tree": 2, "subsample": 0.7},
        {"tree_method": "exact", "gamma": 2},
    ],
)
def test_every_form_of_booster_gives_its_own_pds_and_tree_shap(lender, settings):
    frame = pd.get_dummies(LOANS[[*NUMBERS, "housing"]], drop_first=True)
    rows = xgboost.DMatrix(frame, LOANS.defaulted)
    booster = xgboost.train({"objective": "binary:logistic", "max_depth": 3} | settings, rows, 6)
    model = bound(read_booster(bytes(booster.save_raw("ubj")), lender.config, Options()), LOANS)
    expected = expit(booster.predict(rows, output_margin=True))
    np.testing.assert_allclose(model.predict_proba(LOANS)[:, 1], expected, rtol=3e-6)
    terms = booster.predict(rows, pred_contribs=True)[:, :-1]
    terms = np.column_stack([terms[:, :4], terms[:, 4:].sum(axis=1)])
    np.testing.assert_allclose(model.contributions(LOANS), terms - terms.mean(axis=0), atol=1e-5)


def test_an_older_file_without_names_whose_class_1_is_good(lender):
    rows = xgboost.DMatrix(LOANS[NUMBERS].to_numpy(), 1 - LOANS.defaulted)
    booster = xgboost.train({"objective": "binary:logistic", "base_score": 0.8, "max_depth": 3}, rows, 5)
    saved = json.loads(booster.save_raw("json"))
    saved["learner"]["learner_model_param"]["base_score"], saved["version"] = "8E-1", [2, 0, 3]
    del saved["learner"]["gradient_booster"]["model"]["cats"]
    (lender.folder / "old.json").write_text(json.dumps(saved))
    assert "--columns" in lender.refusal("old.json")
    assert "--bad-class 0" in lender.refusal("old.json", "--columns", ",".join(NUMBERS))
    model = bound(read_booster(json.dumps(saved).encode(), lender.config, Options((*NUMBERS,), "0")), LOANS)
    np.testing.assert_allclose(model.predict_proba(LOANS)[:, 0], booster.predict(rows), rtol=1e-6)


@pytest.mark.parametrize(
    ("settings", "frame", "cause"),
    [
        ({"objective": "reg:squarederror"}, LOANS[NUMBERS], "reg:squarederror"),
        ({"objective": "multi:softprob", "num_class": 3}, LOANS[NUMBERS], "multi:softprob"),
        ({"booster": "gblinear"}, LOANS[["age"]], "gblinear"),
        ({}, LOANS[NUMBERS].rename(columns={"income": "incomes"}), "'incomes'.*Did you mean 'income'"),
        ({}, LOANS[NUMBERS].rename(columns={"income": "housing"}), "'housing' as a number"),
        (
            {},
            LOANS[NUMBERS].rename(columns={"income": "housing_cost"}),
            "'housing_cost', which the config lacks",
        ),
        ({}, LOANS[NUMBERS].assign(age=LOANS.age * 365), "'age'.*other units"),
        ({}, LOANS[NUMBERS].assign(housing=pd.Categorical(["Own", "own"] * 750)), "'Own', 'own'"),
        ({}, LOANS[NUMBERS].assign(housing=pd.Categorical(["A1", "A2"] * 750)), "none of those"),
        ({}, LOANS[NUMBERS].assign(housing=pd.Categorical(["Hütte", "own"] * 750)), "beyond ASCII"),
    ],
)
def test_a_booster_that_would_score_wrongly_is_refused_by_name(lender, settings, frame, cause):
    rows = xgboost.DMatrix(frame, LOANS.defaulted, enable_categorical=True)
    booster = xgboost.train({"objective": "binary:logistic"} | settings, rows, 4)
    with pytest.raises((UsageError, DataRefused), match=cause):
        bound(read_booster(bytes(booster.save_raw("json")), lender.config, Options()), LOANS)


def test_other_files_are_refused_for_what_they_are(lender):
    files = {
        "pickle": pickle.dumps(LogisticRegression()),
        "LightGBM": b"tree\nversion=v4\n",
        "XGBoost cannot read": b'{"learner": {"attri',
        "cut off": b"\x08\x07\x12\x44ab",
        "headings feature, bin and points": b"",
    }
    for cause, content in files.items():
        (lender.folder / "model").write_bytes(content)
        assert cause in lender.refusal("model")


def test_a_pipeline_in_onnx_scores_a_night_as_it_would_itself(lender):
    loans, tonight = lender.loans, lender.tonight

    def shouted(frame):
        return frame[[*NUMBERS, "purpose", "housing"]].assign(housing=frame.housing.str.upper())

    pipeline = make_pipeline(
        make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
            (OneHotEncoder(handle_unknown="ignore"), ["purpose", "housing"]),
        ),
        LogisticRegression(),
    ).fit(shouted(loans), np.where(loans.defaulted, "bad", "repaid"))
    types = [
        (name, (FloatTensorType if name in NUMBERS else StringTensorType)([1, 1])) for name in shouted(loans)
    ]
    (lender.folder / "model.onnx").write_bytes(to_onnx(pipeline, initial_types=types).SerializeToString())

    lender.succeed("models", "import", "model.onnx")
    scores = lender.scores()
    np.testing.assert_allclose(scores.pd, pipeline.predict_proba(shouted(tonight))[:, 0], atol=5e-7)
    assert scores.reason_1.notna().any()
    assert "typical value" in lender.succeed("models", "show")
    assert "imported_onnx" in lender.succeed("explain", scores.account_id[0], "--date", "2026-01-31")

    # The pipeline adds up its features, so their contributions are its own terms against their means.
    model, rows = lender.warehouse.models.load("v1").scorer.model, loans[:200]
    terms = -pipeline[0].transform(shouted(rows))[:, :4] * pipeline[1].coef_[0, :4]
    assert np.ptp(model.contributions(rows)[NUMBERS].to_numpy() - terms, axis=0).max() < 1e-4


def test_what_an_onnx_model_cannot_score_is_read_as_typical(lender):
    rows = LOANS.dropna(subset=["age", "utilisation", "housing"])
    columns = make_column_transformer(
        (StandardScaler(), ["age", "utilisation"]), (OneHotEncoder(), ["housing"])
    )
    pipeline = make_pipeline(columns, LogisticRegression()).fit(
        rows[["age", "utilisation", "housing"]], rows.defaulted
    )
    content = to_onnx(
        pipeline, rows[["age", "utilisation", "housing"]][:1].astype({"age": float})
    ).SerializeToString()
    model = bound(read_graph(content, lender.config, Options()), rows)
    odd = pd.DataFrame({"age": [np.nan, 30], "utilisation": 0.5, "housing": ["own", "tent"]})
    typical = odd.assign(age=[rows.age.median(), 30], housing=["own", rows.housing.mode()[0]])
    np.testing.assert_allclose(model.predict_proba(odd), pipeline.predict_proba(typical), atol=1e-6)


def test_an_onnx_matrix_needs_its_columns_and_must_give_probabilities(lender):
    names, bad = ("age", "late_payments"), LOANS.defaulted
    matrix = LOANS[[*names]].fillna(0).to_numpy(np.float32)
    logistic, margins = (
        to_onnx(each.fit(matrix, bad), matrix[:1]) for each in (LogisticRegression(), LinearSVC())
    )
    with pytest.raises(UsageError, match="does not name its 2 inputs"):
        read_graph(logistic.SerializeToString(), lender.config, Options())
    with pytest.raises(UsageError, match="not the probabilities"):
        bound(read_graph(margins.SerializeToString(), lender.config, Options(names)), LOANS)


def test_a_plain_booster_that_stopped_early_scores_by_the_trees_that_its_owner_names(lender):
    rows, other = (xgboost.DMatrix(each[NUMBERS], each.defaulted) for each in (LOANS, history(300, seed=1)))
    booster = xgboost.train(
        {"objective": "binary:logistic"},
        rows,
        30,
        evals=[(other, "other")],
        early_stopping_rounds=3,
        verbose_eval=0,
    )
    content = bytes(booster.save_raw("json"))
    with pytest.raises(UsageError, match="--trees best or --trees all"):
        read_booster(content, lender.config, Options())
    with pytest.raises(UsageError, match="in the model's order"):
        read_booster(content, lender.config, Options((*NUMBERS[::-1],), trees="all"))
    for trees, last in ("all", 0), ("best", booster.best_iteration + 1):
        model = bound(read_booster(content, lender.config, Options(trees=trees)), LOANS)
        expected = booster.predict(rows, iteration_range=(0, last))
        np.testing.assert_allclose(model.predict_proba(LOANS)[:, 1], expected, rtol=3e-6)


def test_a_new_number_in_a_one_hot_encoder_is_read_as_typical(lender):
    counts = LOANS[["late_payments"]].astype("int64")
    pipeline = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["late_payments"])), LogisticRegression()
    )
    content = to_onnx(pipeline.fit(counts, LOANS.defaulted), counts[:1]).SerializeToString()
    model = bound(read_graph(content, lender.config, Options()), LOANS)
    found = model.predict_proba(pd.DataFrame({"late_payments": [2, 170]}))
    typical = pd.DataFrame({"late_payments": [2, int(counts.late_payments.median())]})
    np.testing.assert_allclose(found, pipeline.predict_proba(typical), atol=1e-6)


def test_an_integer_input_gets_the_nearest_whole_number_and_no_column_of_fractions(lender):
    counts = LOANS[["late_payments"]].fillna(0).to_numpy(np.int64)
    original = LogisticRegression().fit(counts, LOANS.defaulted)
    content = to_onnx(original, counts[:1]).SerializeToString()
    model = bound(read_graph(content, lender.config, Options(("late_payments",))), LOANS)
    assert model.probabilities(np.array([[2.999], [0.2]])) == pytest.approx(
        original.predict_proba([[3], [0]]), abs=1e-6
    )
    with pytest.raises(UsageError, match="takes 'utilisation' as a whole number, and the history has"):
        bound(read_graph(content, lender.config, Options(("utilisation",))), LOANS)
