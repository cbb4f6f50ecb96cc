"""Thin values, the age rule and weights, in every kind that has no points."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from credit_models.binning.binner import bin_counts
from credit_models.binning.prebins import fine_counts
from credit_models.binning.rules import BinningRule
from credit_models.boosting.model import BoostedTrees
from credit_models.chaid.model import Chaid
from credit_models.fuzzy.screening import screen
from credit_models.kinds import KINDS, load_model, model_class
from credit_models.preparation.model import Prepared
from credit_models.scoring.flags import flag_rows
from credit_models.training_set import TrainingSet

every_kind = pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "scorecard"])
QUICK = {
    "xgboost": {"trees": 30, "depth": 3, "learning_rate": 0.3},
    "sm_xgboost": {"trees": 20, "depth": 3},
    "kda_nb": {"landmarks": 60},
    "chaid_nn": {"original_features": True},
}


def unfitted(kind, **options):
    return model_class(kind)(**{"special_codes": {"late": [98]}, **QUICK.get(kind, {}), **options})


def loans(rows, seed=0):
    """Risk rises with age among tenants and falls with it among owners, until 62, when it jumps for all."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": random.lognormal(8, 1, rows),
            "age": random.uniform(20, 80, rows),
            "home": random.choice(["own", "rent"], rows, p=[0.7, 0.3]),
            "late": random.poisson(0.5, rows).astype(float),
        }
    )
    renting = frame.home == "rent"
    risk = -2 - np.log(frame.income / 3000) + 1.2 * renting + 0.6 * frame.late + 1.2 * (frame.age >= 62)
    risk += np.where(renting, 0.03, -0.02) * (frame.age - 45)
    return frame, (random.random(rows) < expit(risk)).astype(int).to_numpy()


def history():
    """A few loans that should have gone bad were repaid, and only they have these values."""
    frame, bad = loans(2000)
    frame.loc[:11, ["income", "home", "late"]], bad[:12] = [np.nan, "boat", 98], 0
    return frame, bad


@cache
def fitted(kind):
    return unfitted(kind).fit(*history())


def pds(model, frame):
    return 1 - model.predict_proba(frame)[:, 0]


def at_each(model, frame, name, values):
    """Values by rows: the PD with the column set to each."""
    return np.array([pds(model, frame.assign(**{name: value})) for value in values])


@every_kind
@pytest.mark.parametrize(
    ("name", "value"), [("income", np.nan), ("home", "boat"), ("home", "igloo"), ("home", None), ("late", 98)]
)
def test_a_thin_or_unseen_value_scores_as_the_average_applicants_and_is_no_reason(kind, name, value):
    model, applicants = fitted(kind), loans(60, seed=1)[0]
    others = np.sort(history()[0][name][12:])[10::20]
    tried = pd.concat([applicants.assign(**{name: other}) for other in others])
    average = pds(model, tried).reshape(len(others), -1).mean(axis=0)
    blanked = applicants.assign(**{name: value})
    assert pds(model, blanked) == pytest.approx(average, abs=0.04)
    assert pds(model, blanked).mean() == pytest.approx(average.mean(), rel=0.05)
    contributions = model.contributions(blanked)
    assert name not in contributions or (contributions[name] == 0).all()


@pytest.mark.parametrize("kind", ["xgboost", "lda_nb"])
def test_a_column_of_thin_categories_takes_no_part(kind):
    frame, bad = history()
    frame["branch"] = (np.arange(len(frame)) % 200).astype(str)
    assert unfitted(kind).fit(frame, bad).to_dict() == fitted(kind).to_dict()


@pytest.mark.parametrize("kind", KINDS)
def test_the_elderly_get_no_worse_than_the_best_younger_age(kind):
    model, applicants = fitted(kind), loans(40, seed=1)[0]
    applicants.loc[:9, "income"] = np.nan
    best = at_each(model, applicants, "age", [*range(18, 62), 30.5, 61.99]).min(axis=0)
    for age in (62, 70.5, 120):
        elderly = applicants.assign(age=age)
        assert (pds(model, elderly) <= best + 1e-6).all()
        assert (model.contributions(elderly).age <= 0).all()
        assert model.assess(model.encode(elderly))[0] == pytest.approx(model.predict_proba(elderly))


@pytest.mark.parametrize("kind", ["xgboost", "tamn", "lda_nb", "kda_nb"])
def test_the_rule_gives_the_best_age_and_no_more_and_leaves_the_younger_alone(kind):
    frame, bad = history()
    frame, states = frame.assign(age=frame.age // 1), bad * (1 + (frame.income < 2000))
    ruled, free = (unfitted(kind, age_column=named).fit(frame, states) for named in (None, False))
    young, old = frame[frame.age < 62], frame[frame.age >= 62][20:60]
    assert (pds(ruled, young) == pds(free, young))[12:].all()
    best = at_each(free, old, "age", range(20, 62)).min(axis=0)
    assert (pds(free, old) > best + 0.01).any()
    assert pds(ruled, old) == pytest.approx(np.minimum(best, pds(free, old)), abs=1e-6)


def test_the_rule_holds_for_bands_beside_years_and_behind_a_forest():
    frame, bad = history()
    bands = ["<30", "30-54", "55-64", "65+"]
    frame["age_band"] = pd.cut(frame.age, [0, 30, 55, 65, 99], labels=bands)
    frame.loc[::5, "income"] = np.nan
    model = Prepared(unfitted("xgboost"), impute="random_forest", forest_trees=5).fit(frame, bad)
    ages = [(25, "<30"), (40, "30-54"), (50, "30-54"), (61, "55-64"), (62, "55-64"), (70, "65+"), (95, "90+")]
    tried = np.array([pds(model, frame[:50].assign(age=age, age_band=band)) for age, band in ages])
    assert (tried[4:] <= tried[:4].min(axis=0) + 1e-6).all()
    assert (model.contributions(frame[frame.age >= 62])[["age", "age_band"]] <= 0).all(axis=None)


@pytest.mark.parametrize("kind", ["xgboost", "tan", "kda_nb", "chaid", "fuzzy_bayes"])
def test_a_missing_rule_overrides_what_many_loans_showed(kind):
    frame, bad = loans(2000)
    frame.loc[:299, "income"], bad[:300] = np.nan, 0
    known, applicants = frame.income.quantile(np.arange(0.05, 1, 0.1)), frame[-50:].assign(age=40)
    blank = applicants.assign(income=np.nan)
    learned = unfitted(kind).fit(frame, bad)
    neutral, worst = (
        unfitted(kind, missing={"income": rule}).fit(frame, bad) for rule in ("neutral", "worst")
    )
    range_ = at_each(learned, applicants, "income", known)
    assert pds(learned, blank).mean() < 0.6 * range_.mean()
    assert pds(neutral, blank).mean() == pytest.approx(range_.mean(), rel=0.15)
    assert (pds(worst, blank) >= range_.max(axis=0) - 0.01).all()
    loaded = load_model(json.loads(json.dumps(worst.to_dict(), allow_nan=False)))
    assert (pds(loaded, blank) == pds(worst, blank)).all()


def test_a_fill_decides_a_gap_unless_the_column_has_a_missing_rule():
    frame, bad = history()
    blank = frame[-50:].assign(income=np.nan)
    filled = Prepared(unfitted("xgboost"), impute="median").fit(frame, bad)
    assert pds(filled, blank) == pytest.approx(pds(filled, blank.assign(income=frame.income.median())))
    strict = unfitted("xgboost", missing={"income": "worst"})
    assert (pds(Prepared(strict, impute="median").fit(frame, bad), blank) > pds(filled, blank)).all()
    with pytest.raises(ValueError, match="'income' has a `missing` rule"):
        Prepared(strict, impute="median", impute_columns=["income"]).fit(frame, bad)


def encoded(model, frame, bad, weights=None, counts=None):
    weights = np.ones(len(frame)) if weights is None else weights
    keys = np.arange(len(frame), dtype=np.uint64)
    return TrainingSet(model.features_, model.encode(frame), bad, weights, keys, loans=counts)


@pytest.mark.parametrize(("missing", "of_a_blank"), [(None, "thin:income"), ({"income": "worst"}, None)])
def test_thin_values_are_flagged_apart_from_unseen_ones(missing, of_a_blank):
    frame, bad = history()
    model = unfitted("naive_bayes", missing=missing).fit(frame, bad)
    data, rule = encoded(model, frame, bad), BinningRule()
    baseline = [bin_counts(fine_counts(data, position, rule), rule) for position in range(4)]
    rows = [[3000, 40, "own", 0], [np.nan, 40, "own", 0], [3000, 40, "boat", 98], [3000, np.nan, "igloo", 0]]
    values = model.encode(pd.DataFrame(rows, columns=frame.columns))
    flags = [None, of_a_blank, "thin:home;thin:late", "unseen:age;unseen:home"]
    assert flag_rows(baseline, values, model.thin_values()).tolist() == flags


def test_a_model_saved_without_safeguards_scores_as_it_learned():
    frame, _ = history()
    saved = fitted("naive_bayes").to_dict()
    del saved["stand_ins"]
    assert pds(load_model(saved), frame[:12]).mean() < pds(fitted("naive_bayes"), frame[:12]).mean() / 2


@pytest.mark.parametrize("kind", KINDS)
def test_rescaling_all_weights_changes_nothing(kind):
    frame, bad = loans(400)
    weights = np.random.default_rng(0).uniform(0.5, 3, len(bad)) * np.where(bad, 1, 5)
    small, large = (unfitted(kind).fit(frame, bad, weights * scale) for scale in (1 / weights.sum(), 1000))
    assert pds(small, frame) == pytest.approx(pds(large, frame), abs=1e-6)
    assert np.average(pds(small, frame), weights=weights) < 0.15 < bad.mean()


@every_kind
def test_counts_are_repeated_rows(kind):
    frame, bad = loans(200)
    counts = np.random.default_rng(0).integers(4, size=len(bad))
    repeated = unfitted(kind).fit(frame.loc[frame.index.repeat(counts)], bad.repeat(counts))
    assert unfitted(kind).fit(frame, bad, counts=counts).to_dict() == repeated.to_dict()


@pytest.mark.parametrize(
    "model",
    [Chaid(), BoostedTrees(trees=30, depth=2, learning_rate=0.5), model_class("fuzzy_bayes")()],
    ids=repr,
)
def test_a_table_of_counts_gives_its_own_rates(model, monkeypatch):
    monkeypatch.setattr("credit_models.unrolling._ADDED_ROWS", 50_000)
    frame, bad = pd.DataFrame({"grade": list("ABCABC")}), [0, 0, 0, 1, 1, 1]
    model.fit(frame, bad, counts=[98_000, 90_000, 70_000, 2_000, 10_000, 30_000])
    assert pds(model, frame[:3]) == pytest.approx([0.02, 0.1, 0.3], abs=0.01)


def test_weights_on_a_class_are_no_evidence():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.integers(6, size=(1000, 4)).astype(str), columns=list("abcd"))
    bad = (random.random(1000) < 0.4).astype(int)
    weights = np.where(bad, 1, 20)
    tree, forest = (model_class(kind)().fit(noise, bad, weights) for kind in ("chaid", "fan"))
    assert tree.describe()["Leaves"].loans.tolist() == [1000]
    assert forest.edges_ == [[], []]
    assert pds(tree, noise) == pytest.approx(np.average(bad, weights=weights), rel=0.05)
    plain, weighted = (screen(encoded(forest, noise, bad, each)) for each in (None, weights))
    pd.testing.assert_frame_equal(weighted.indices, plain.indices)
