"""What must hold for every kind of model."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from credit_models.binning.binner import bin_counts
from credit_models.binning.counts import Counts
from credit_models.binning.prebins import fine_classing
from credit_models.binning.rules import BinningRule
from credit_models.errors import DataError
from credit_models.kinds import KINDS, model_class
from credit_models.scoring.policy import Policy
from credit_models.scoring.scorer import Scorer

pytestmark = pytest.mark.parametrize("kind", KINDS)
# The search for the trees' size still runs, in a tenth of the rounds.
QUICK = {"xgboost": {"learning_rate": 0.3}, "sm_xgboost": {"trees": 30}, "kda_nb": {"landmarks": 100}}


def applicants(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": random.lognormal(8, 1, rows),
            "late": random.poisson(0.5, rows).astype(float),
            "home": random.choice(["own", "rent", "other"], rows),
            "noise": random.normal(size=rows),
            "constant": 1.0,
            "empty": np.nan,
        }
    )
    risk = -1.8 - 0.9 * (np.log(frame.income) - 8) + 0.8 * frame.late + 0.9 * (frame.home == "rent")
    bad = (random.random(rows) < expit(risk)).astype(int)
    frame.loc[random.random(rows) < 0.1, "income"] = np.nan
    frame.loc[random.random(rows) < 0.03, "late"] = 98
    frame.loc[random.random(rows) < 0.05, "home"] = None
    return frame, bad


def awkward_applicants():
    frame, _ = applicants(300, seed=2)
    frame.loc[0] = [np.nan, np.nan, None, np.nan, np.nan, np.nan]
    frame.loc[1] = [np.inf, -5, "boat", -np.inf, 7, 3]
    frame.loc[2] = [1e300, 1e9, " RENT ", 0, 1, np.nan]
    return frame


def unfitted(kind, **options):
    return model_class(kind)(**QUICK.get(kind, {}), **options)


@cache
def fitted(kind):
    frame, bad = applicants(2500, seed=0)
    model = unfitted(kind, special_codes={"late": [98]}).fit(frame, bad)
    weights, rule, baseline = np.ones(len(frame)), BinningRule(), []
    for feature, column in zip(model.features_, model.encode(frame).T, strict=True):
        fine = Counts.of(fine_classing(feature, column, weights, rule), column, bad.to_numpy(), weights, 2)
        baseline.append(bin_counts(fine, rule))
    return Scorer(model, Policy(), tuple(baseline))


def results(scorer, frame):
    outcomes, reasons, flags = scorer.explained_outcomes(scorer.model.encode(frame))
    columns = {name: getattr(outcomes, name) for name in ("pd", "score", "grade", "decision")}
    return pd.DataFrame({**columns, "reasons": list(map(tuple, reasons)), "flags": flags}, index=frame.index)


def test_learns_calibrated_risk(kind):
    frame, bad = applicants(4000, seed=1)
    default = results(fitted(kind), frame).pd
    assert roc_auc_score(bad, default) > 0.68
    assert default.mean() == pytest.approx(bad.mean(), rel=0.12)


def test_a_score_does_not_depend_on_its_batch(kind):
    frame = awkward_applicants()
    shuffled = frame.sample(frac=1, random_state=0)
    batches = [frame.iloc[[0]], frame.iloc[[1]], *(shuffled.drop([0, 1]).iloc[i::7] for i in range(7))]
    in_batches = pd.concat([results(fitted(kind), batch) for batch in batches]).sort_index()
    pd.testing.assert_frame_equal(in_batches, results(fitted(kind), frame), rtol=1e-12, atol=0)


def test_score_agrees_with_pd(kind):
    frame = awkward_applicants()
    scored = results(fitted(kind), frame)
    assert scored.pd.between(0, 1, inclusive="neither").all()
    points = 487.1229 + 28.8539 * np.log((1 - scored.pd) / scored.pd)
    assert np.abs(scored.score - points.clip(0, 999)).max() <= 0.501
    assert scored.pd.to_numpy() == pytest.approx(fitted(kind).model.predict_proba(frame)[:, 1], abs=2e-6)


def test_save_and_load_is_exact(kind):
    loaded = Scorer.from_dict(json.loads(json.dumps(fitted(kind).to_dict(), allow_nan=False)))
    frame = awkward_applicants()
    pd.testing.assert_frame_equal(results(loaded, frame), results(fitted(kind), frame), check_exact=True)
    assert loaded.describe().keys() == fitted(kind).describe().keys()


def test_contributions_point_towards_risk(kind):
    frame, _ = applicants(2000, seed=3)
    contributions = fitted(kind).model.contributions(frame)
    assert np.isfinite(fitted(kind).model.contributions(awkward_applicants())).all(axis=None)
    assert (
        contributions.income[frame.income < 1000].mean()
        > 0
        > contributions.income[frame.income > 9000].mean()
    )


def test_works_in_a_pipeline_and_refits_identically(kind):
    frame, bad = applicants(2500, seed=0)
    pipeline = make_pipeline(FunctionTransformer(), unfitted(kind, special_codes={"late": [98]}))
    assert (pipeline.fit(frame, bad).predict_proba(frame) == fitted(kind).model.predict_proba(frame)).all()


def test_three_states(kind):
    frame, bad = applicants(2500, seed=0)
    states = bad * np.where(frame.noise > 0, 2, 1)
    if kind == "scorecard":
        with pytest.raises(DataError, match="three states"):
            model_class(kind)().fit(frame, states)
        return
    probabilities = unfitted(kind).fit(frame, states).predict_proba(frame)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.mean(axis=0) == pytest.approx(np.bincount(states) / len(states), abs=0.04)
    assert roc_auc_score(states[bad == 1] == 2, (probabilities[:, 2] / probabilities[:, 1])[bad == 1]) > 0.8


def test_one_class_is_refused(kind):
    frame, bad = applicants(100, seed=0)
    with pytest.raises(DataError, match="one class"):
        model_class(kind)().fit(frame, bad * 0)
