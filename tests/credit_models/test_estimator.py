"""What `fit` makes of a library user's labels, weights and columns. All kinds share it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from credit_models.bayes.networks import NaiveBayes
from credit_models.errors import DataError
from credit_models.kinds import load_model
from credit_models.scorecard.model import Scorecard

RANDOM = np.random.default_rng(0)
LATE = RANDOM.random(1000) < 0.3
FRAME = pd.DataFrame({"late": LATE})
BAD = RANDOM.random(1000) < np.where(LATE, 0.6, 0.1)


@pytest.mark.parametrize(
    ("good", "bad"),
    [(0, 1), (False, True), (1, 2), (-1, 1), ("no", "yes"), ("Current", "Default"), ("good", "poor")],
)
def test_labels_that_sort_the_good_one_first_give_the_pd_second(good, bad):
    labels = np.where(BAD, bad, good)
    card = Scorecard().fit(FRAME, labels)
    assert card.classes_.tolist() == [good, bad]
    assert roc_auc_score(BAD, card.predict_proba(FRAME)[:, 1]) > 0.7
    assert cross_val_score(Scorecard(), FRAME, labels, scoring="roc_auc", cv=2).min() > 0.7


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        *[("good", "bad"), ("Fully Paid", "Charged Off"), ("non-default", "default"), ("Paid", "Not paid")],
        *[("low risk", "high risk"), ("yes", "no"), (2, 1), (1, -1), ("getilgt", "ausgefallen")],
    ],
)
def test_labels_that_would_invert_the_card_are_refused(good, bad):
    with pytest.raises(DataError, match="0 for good and 1 for a default"):
        Scorecard().fit(FRAME, np.where(BAD, bad, good))


def test_words_are_believed_where_most_loans_are_bad():
    with pytest.raises(DataError, match=r"\['Bad', 'Good'\]"):
        Scorecard().fit(FRAME, np.where(BAD, "Good", "Bad"))
    assert Scorecard().fit(FRAME, np.where(BAD, "Current", "Default")).classes_[0] == "Current"


def test_three_states_must_sort_by_severity():
    with pytest.raises(DataError, match="good to worst"):
        NaiveBayes().fit(FRAME, np.where(BAD, np.where(LATE, "high", "low"), "good"))


def test_weights_that_sum_to_one_give_the_same_card():
    card = Scorecard().fit(FRAME, BAD, np.full(1000, 0.001))
    assert card.predict_proba(FRAME) == pytest.approx(Scorecard().fit(FRAME, BAD).predict_proba(FRAME))
    assert len(card.features_) == 1


def test_counts_are_whole():
    with pytest.raises(ValueError, match="sample_weight"):
        Scorecard().fit(FRAME, BAD, counts=np.full(1000, 0.001))


SPELLINGS = [(True, False), ("yes", "no"), ("Y", "N"), ("1", "0"), (1, 0), (1.0, 0.0)]


@pytest.mark.parametrize("trained", SPELLINGS[:4])
def test_a_boolean_is_read_in_any_spelling(trained):
    card = load_model(Scorecard().fit(pd.DataFrame({"late": np.where(LATE, *trained)}), BAD).to_dict())
    for sent in SPELLINGS:
        default = card.predict_proba(pd.DataFrame({"late": sent}))[:, 1]
        assert default == pytest.approx([BAD[LATE].mean(), BAD[~LATE].mean()], abs=0.01)


def test_a_column_of_ones_and_zeros_takes_booleans_and_refuses_words():
    card = Scorecard().fit(FRAME.astype(int), BAD)
    assert (card.predict_proba(FRAME) == card.predict_proba(FRAME.astype(int))).all()
    with pytest.raises(DataError, match="'late' is numeric"):
        card.predict_proba(pd.DataFrame({"late": ["yes"]}))


def test_letters_among_other_codes_are_not_booleans():
    model = NaiveBayes().fit(pd.DataFrame({"code": RANDOM.choice(list("TFX"), 1000)}), BAD)
    assert model.encode(pd.DataFrame({"code": ["F", "N"]})).ravel().tolist() == [0, -1]


@pytest.mark.parametrize(
    ("named", "ages"), [(None, ["Age"]), ("x7", ["x7"]), (["Age", "x7"], ["Age", "x7"]), (False, [])]
)
def test_the_age_is_found_by_name_unless_it_is_given(named, ages):
    frame = FRAME.assign(Age=40, x7=50, account_age=3)
    model = NaiveBayes(age_column=named).fit(frame, BAD)
    assert [feature.name for feature in model.features_ if feature.is_age] == ages


@pytest.mark.parametrize("column", [{"age": 0.3}, {"DAYS_BIRTH": -15000}])
def test_an_age_that_hides_the_elderly_is_refused(column):
    with pytest.raises(DataError, match="62 and over"):
        NaiveBayes().fit(FRAME.assign(**column), BAD)
    NaiveBayes(age_column=False).fit(FRAME.assign(**column), BAD)
