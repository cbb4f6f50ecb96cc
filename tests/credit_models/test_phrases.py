"""Wording that nobody wrote."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from credit_models import Scorecard, bin_variable
from credit_models.binning.bins import Bins
from credit_models.errors import DataError
from credit_models.features import Feature
from credit_models.kinds import model_class
from credit_models.scorecard.card import Card, Term
from credit_models.scoring.harm import Harm, harms_in
from credit_models.scoring.names import spelled_out
from credit_models.scoring.phrases import Phrases, may_be_no_time
from credit_models.scoring.wording import Wording


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("revol_bal", "revolving balance"),
        ("inq_last_6mths", "inquiries last 6 months"),
        ("LIMIT_BAL", "limit balance"),
        ("MSinceMostRecentDelq", "months since most recent delinquency"),
        ("num_of_accts", "number of accounts"),
        ("FICOScore", "FICO score"),
        ("FICO", "FICO"),
        ("highest_dpd_last_3m", "highest days past due last 3 months"),
        ("late_last_1m", "late last month"),
        ("_", "_"),
    ],
)
def test_abbreviations_are_spelled_out(name, said):
    assert spelled_out(name) == said


@pytest.mark.parametrize(
    ("risk", "harm"),
    [
        ([-1, 0, 1, 2], Harm(high=True)),
        ([2, 1, -1, -1], Harm(low=True)),
        ([1, -2, -1, 1], Harm(low=True, high=True, pivot=20)),
        ([3, 1, -2, -1], Harm(low=True)),
        ([-5, 2, 1, -1], Harm(low=True)),
        ([0, 0, 0, 0], Harm()),
        ([-30, 4, 1, -1], Harm(low=True)),
        ([-30, 5, 2, 1], Harm(low=True, pivot=30, in_part=True)),
        ([3, 2, 2, 2], Harm(any_value=True)),
        ([5, 1, 1, 5], Harm(any_value=True)),
        ([3, 2, 1, 1], Harm(low=True, pivot=10, any_value=True, in_part=True)),
        ([1, 9, 20, 30], Harm(high=True, pivot=10, any_value=True, in_part=True)),
    ],
)
def test_a_value_hurts_by_its_side_of_the_largest_safe_stretch(risk, harm):
    assert (
        Harm.of(np.array([10.0, 20, 30, 40]), np.arange(4), np.array(risk, float), np.array([1, 9, 9, 9]))
        == harm
    )


@pytest.mark.parametrize("kind", ["scorecard", "chaid"])
def test_each_applicant_is_told_the_way_that_their_own_value_hurt(kind):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(-1, 1, (6000, 3)), columns=["annual_inc", "dti", "loan_amnt"])
    bad = random.random(6000) < expit(-2 * frame.annual_inc + 2 * frame.dti + 4 * frame.loan_amnt**2 - 2)
    model = model_class(kind)().fit(frame, bad)
    features = model.features_
    harms = harms_in(model, model.encode(frame), [Bins(each) for each in features])
    phrases = {each.name: Phrases.of(each, harm) for each, harm in zip(features, harms, strict=True)}
    wording = Wording.of_phrases(features, phrases, {})
    told = [
        set(wording.texts_for(values))
        for values in model.encode(pd.DataFrame([[-0.9, 0.9, -0.95], [-0.9, 0.9, 0.95]], columns=list(frame)))
    ]
    both = {"Annual income too low", "Debt-to-income ratio too high"}
    assert told == [both | {"Loan amount too low"}, both | {"Loan amount too high"}]


def _told(name, cuts, points, loans, values):
    """The first reason of each value, on a card whose `points` and `loans` begin with those of a missing value."""
    bins = Bins(Feature(name), cuts)
    card = Scorecard.of_card(Card(600, (Term((bins,), [*points, 0], goods=[*loans, 0]),)))
    return card.reasons(pd.DataFrame({name: values}))["reason_1"].tolist()


@pytest.mark.parametrize(("top", "said"), [(2, None), (-1, "Income in a higher-risk range")])
def test_a_few_safe_incomes_near_zero_do_not_make_a_modest_one_too_high(top, said):
    points, loans = [8, 18, 9, -5, -2, top], [200, 11, 21, 383, 177, 208]
    told = _told("income", (0.0, 1000.0, 5500.0, 8000.0), points, loans, [3000.0, 6000.0, 20000.0])
    assert told[:2] == ["Income too low"] * 2
    assert told[2] == said if said else pd.isna(told[2])


@pytest.mark.parametrize(
    ("cuts", "points", "loans"), [((), [20, -9], [70, 30]), ((0.5,), [20, -9, -12], [70, 25, 5])]
)
def test_a_card_does_not_report_arrears_of_zero(cuts, points, loans):
    assert _told("months_late", cuts, points, loans, [0.0]) == ["Months late in a higher-risk range"]


def test_deep_arrears_are_too_high_even_where_any_figure_counts_against_an_account():
    told = _told("months_late", (0.0, 1.0), [20, 5, -10, -48], [70, 20, 5, 5], [0.0, 3.0])
    assert told == ["Months late in a higher-risk range", "Months late too high"]


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("term", "Term too short", "Term too long"),
        ("duration_in_months", "Duration too short", "Duration too long"),
        ("yrs_at_addr", "Time at address too short", "Time at address too long"),
        ("MSinceMostRecentDelq", "Last delinquency too recent", "Time since last delinquency too long"),
        ("debt_long_term", "Debt long term too low", "Debt long term too high"),
        ("inq_last_6mths", "Inquiries last 6 months too low", "Inquiries last 6 months too high"),
        ("months_on_time", "Months on time too low", "Months on time too high"),
    ],
)
def test_only_a_length_of_time_is_long_short_or_recent(name, low, high):
    phrases = Phrases.of(Feature(name), Harm(low=True, high=True))
    assert (phrases.text, phrases.above) == (low, high)


@pytest.mark.parametrize(("zeros", "lowest", "doubted"), [(1, 1, False), (9, 1, True), (0, -5, True)])
def test_a_heap_at_zero_or_a_negative_value_may_be_no_time(zeros, lowest, doubted):
    assert may_be_no_time(np.array([0] * zeros + [*range(lowest, 30)])) == doubted


def test_days_that_count_backwards_are_not_called_long():
    assert _told("days_employed", (-400.0,), [0, 9, -9], [0, 5, 5], [-30.0]) == ["Days employed too high"]


def test_a_special_code_is_neither_high_nor_low():
    feature = Feature("bal", special_codes=(999.0,))
    phrases = Phrases.of(feature, Harm(low=True, high=True, pivot=10))
    wording = Wording.of_phrases([feature], {"bal": phrases}, {})
    reasons = wording.top_reasons(np.array([[10], [11], [999], [np.nan]]), np.ones((4, 1)))
    expected = ["Balance too low", "Balance too high", "No figure on record for balance"]
    assert [wording.texts[first] for first in reasons[:, 0]] == [*expected, "No information on balance"]
    assert (reasons[:, 1:] == -1).all()
    by_bin = [wording.texts[each] for each in wording.by_bin(0, Bins(feature, (5.0, 10.0)))]
    assert by_bin[1:5] == [expected[2], expected[0], expected[0], expected[1]]


def test_a_category_is_named_only_if_there_are_two_and_neither_is_rare():
    verified = Feature("inc_verified", categorical=True, categories=("false", "true"))
    phrases = Phrases.of(verified, Harm())
    assert (phrases.text, phrases.above) == ("Income verified: no", "Income verified: yes")
    assert Phrases.of(verified, Harm(), may_name=False).text == "Income verified in a higher-risk group"


@pytest.mark.parametrize("seed", range(20))
def test_moving_a_value_against_the_way_that_a_card_names_gains_points(seed):
    random, features = np.random.default_rng(seed), [Feature(name) for name in "abc"]
    own = [Bins(each, (1.0, 2.0, 3.0)) for each in features]
    terms = [
        Term((bins,), [0, *sorted(random.integers(-20, 20, 4))[:: (-1) ** at], 0])
        for at, bins in enumerate(own)
    ]
    terms += [
        Term((Bins(features[0], (2.0,)), Bins(other, (1.0,))), random.integers(-4, 4, 16))
        for other in features[1:]
    ]
    card, rows = Scorecard.of_card(Card(600, tuple(terms))), pd.DataFrame(product([1.0, 2, 3, 4], repeat=3))
    rows = rows.set_axis(list("abc"), axis=1)
    scores, said = card.credit_score(rows).to_numpy().reshape(4, 4, 4), card.reasons(rows).stack()
    directed = said[said.str.contains(" too ")]
    for (row, _), text in directed.items():
        place, at = list(np.unravel_index(row, scores.shape)), "ABC".index(text[0])
        place[at] = slice(place[at] + 1, None) if text.endswith("low") else slice(place[at])
        assert scores[tuple(place)].max(initial=0) > scores.flat[row], text
    assert len(directed) > len(said) / 4


def test_a_letter_that_stands_for_months_is_not_taken_into_the_next_word():
    names = ("AverageMInFile", "MaxDelq/PublicRecLast12M")
    assert list(map(spelled_out, names)) == [
        "average months in file",
        "maximum delinquency/public records last 12 months",
    ]


def test_labels_are_refused_beside_cuts_that_do_not_rise():
    with pytest.raises(DataError, match="`bins` must rise"):
        bin_variable(
            pd.Series(np.arange(400.0), name="term"), np.arange(400) % 2, bins=[24, 12], labels=list("lms")
        )
