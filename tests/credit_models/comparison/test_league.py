from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn import metrics

from credit_models.chaid.model import Chaid
from credit_models.comparison.league import compare_models
from credit_models.comparison.noise import margin, paired_p_value
from credit_models.comparison.trial import evaluate_split, minimum_error
from credit_models.comparison.yardsticks import YARDSTICKS, Yardstick
from credit_models.errors import DataError
from credit_models.features import Feature
from credit_models.preparation.model import Prepared
from credit_models.scorecard.model import Scorecard
from credit_models.scoring.policy import Policy
from credit_models.training_set import TrainingSet
from tests.real_data import german

FEATURES = (Feature("noise"), Feature("debt"), Feature("home", True, categories=("other", "own", "rent")))


def loans(rows=1200, states=2):
    random = np.random.default_rng(0)
    values = np.column_stack([random.normal(size=(rows, 2)), random.integers(0, 3, rows)])
    bad = random.random(rows) < expit(-1.5 + 1.5 * values[:, 1] + (values[:, 2] == 1))
    values[random.random(values.shape) < 0.03] = np.nan
    labels = bad * random.integers(1, states, rows)
    return TrainingSet(FEATURES, values, labels, np.ones(rows), np.arange(rows, dtype=np.uint64), states)


def league(data, models, costs=None, **options):
    options = {"folds": 3, "repeats": 2, "yardsticks": False, **options}
    return compare_models(data, models, costs, **options).set_index("model")


def test_corrected_t_on_a_worked_case():
    # Variance 0.0002 / 3 over two repeats of two folds, times 1/4 + 1.
    gaps, error = np.array([0.01, 0.02, 0.02, 0.03]), 0.00912871
    assert margin(gaps, folds=2) == pytest.approx(3.182446 * error)
    assert paired_p_value(0.7 + gaps, np.full(4, 0.7), 2) == pytest.approx(2 * stats.t.sf(0.02 / error, 3))


def test_figures_agree_with_scikit_learn():
    data = replace(loans(), weights=np.random.default_rng(1).integers(1, 4, 1200).astype(float))
    row = league(data, {"card": Scorecard()}, [[0, 3], [1, 0]]).loc["card"]
    default, aucs, briers = np.empty((2, len(data))), [], []
    for repeat in range(2):
        for fold in range(3):
            test = data.folds(3, f"compare {repeat}") == fold
            card = Scorecard().fit_encoded(data.take(~test))
            default[repeat, test] = card.probabilities(data.select(card.features_).values[test])[:, 1]
            scored = data.bad[test], default[repeat, test]
            aucs.append(metrics.roc_auc_score(*scored, sample_weight=data.weights[test]))
            briers.append(metrics.brier_score_loss(*scored, sample_weight=data.weights[test]))
    assert [row.auc, row.gini, row.brier] == pytest.approx(
        [np.mean(aucs), 2 * np.mean(aucs) - 1, np.mean(briers)]
    )
    assert row.auc_high - row.auc == pytest.approx(2.570582 * np.std(aucs, ddof=1) * np.sqrt(1 / 6 + 1 / 2))
    weights = np.tile(data.weights, 2) / 2
    for prefix, threshold in (("", 0.25), ("min_error_", 0.5)):
        decided = np.tile(data.bad, 2), default.ravel() > threshold
        tn, fp, fn, tp = metrics.confusion_matrix(*decided, sample_weight=weights).ravel()
        expected = {"goods_approved": tn, "goods_refused": fp, "bads_approved": fn, "bads_refused": tp}
        expected["cost"] = (fp + 3 * fn) / data.weights.sum()
        for name in ("accuracy", "precision", "recall", "f1"):
            expected[name] = getattr(metrics, f"{name}_score")(*decided, sample_weight=weights)
        assert {name: row[prefix + name] for name in expected} == pytest.approx(expected)


def test_equal_models_are_within_noise_and_a_crude_one_is_not():
    models = {"stump": Chaid(max_depth=1, intervals=2), "card": Scorecard(), "twin": Scorecard()}
    table = league(loans(), models)
    assert list(table.within_noise.items()) == [("card", True), ("twin", True), ("stump", False)]
    assert not hasattr(models["card"], "features_")


def test_a_model_that_memorises_gains_nothing_even_from_repeated_accounts():
    data = replace(loans(400), labels=np.random.default_rng(5).integers(0, 2, 400))
    row = league(data.take(np.repeat(np.arange(400), 4)), {"forest": Yardstick("random_forest")}, repeats=1)
    assert row.auc.item() == pytest.approx(0.5, abs=0.08)


def test_three_states_with_yardsticks_and_a_model_that_fails():
    calls = []
    models = {"card": Scorecard(), "odd": Chaid(intervals=0), "tree": Prepared(Chaid(), impute="median")}
    table = league(
        loans(900, states=3), models, repeats=1, yardsticks=True, progress=lambda *call: calls.append(call)
    )
    assert table.index[-2:].tolist() == ["card", "odd"]
    assert "three states" in table.failure["card"]
    assert table.failure["odd"].startswith("ValueError: intervals")
    assert table.auc[-2:].isna().all()
    assert set(table.index[table.yardstick]) == set(YARDSTICKS)
    assert table.auc[:-2].is_monotonic_decreasing
    assert (table.auc[:-2] > 0.7).all()
    assert (table.cost < table.min_error_cost)[:-2].all()
    assert [call[:2] for call in calls] == [(done, 24) for done in range(1, 25)]


def test_a_failure_in_a_late_fold_withdraws_the_earlier_ones():
    fits = []

    class Fragile(Scorecard):
        def probabilities(self, values):
            fits.append(self)
            return super().probabilities(values) * (np.nan if len(fits) == 2 else 1)

    row = league(loans(), {"fragile": Fragile()}).loc["fragile"]
    assert len(fits) >= 2 and np.isnan(row.auc) and not row.within_noise
    assert "not finite" in row.failure


def test_a_policy_brings_its_cutoff_and_its_population():
    train, test = loans(3000).split(0.5, "test")
    assert evaluate_split(Scorecard(), train, test, Policy(cutoff=0))["approval_rate"] == 1
    shifted = evaluate_split(Scorecard(), train, test, Policy(log_odds_shift=-2))
    assert shifted["bad_rate"] == pytest.approx(expit(np.log(test.bad.sum() / (~test.bad).sum()) - 2))
    assert shifted["mean_pd"] == pytest.approx(shifted["bad_rate"], rel=0.15)


def test_minimum_error_adds_the_default_states_together():
    probabilities = np.array([[0.5, 0.3, 0.2], [0.4, 0.35, 0.25], [0.4, 0.25, 0.35]])
    assert minimum_error(probabilities, [[0, 3, 9], [1, 0, 4], [2, 1, 0]]).tolist() == [0, 1, 2]


def test_what_cannot_be_compared_is_refused():
    data = loans(100)
    with pytest.raises(DataError, match="class 1 has 2"):
        league(replace(data, labels=(np.arange(100) < 2) * 1), {})
    with pytest.raises(DataError, match="Too few accounts"):
        league(replace(data, keys=data.keys % 2), {})
    with pytest.raises(ValueError, match="at least 2 folds"):
        league(data, {}, folds=1)
    with pytest.raises(ValueError, match="3 columns"):
        league(loans(100, states=3), {}, Policy())
    with pytest.raises(ValueError, match="belong to yardsticks"):
        league(data, {"random_forest": Chaid()}, yardsticks=True)


@pytest.mark.parametrize("name", YARDSTICKS)
def test_a_yardstick_works_alone_on_a_frame_but_is_never_saved(name):
    frame, bad = german()
    test = frame.index % 10 < 3
    model = Yardstick(name).fit(frame[~test], bad[~test])
    assert metrics.roc_auc_score(bad[test], model.predict_proba(frame[test])[:, 1]) > 0.68
    with pytest.raises(TypeError, match="only for comparison"):
        model.to_dict()
