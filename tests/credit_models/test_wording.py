import numpy as np
import pytest

from credit_models.features import UNSEEN, Feature
from credit_models.scoring.names import readable_name
from credit_models.scoring.wording import Wording

NAN = np.nan


def told(wording, values, contributions):
    reasons = wording.top_reasons(np.array(values, dtype=float), np.array(contributions, dtype=float))
    return [[wording.texts[each] for each in row if each >= 0] for row in reasons]


def test_one_wording_is_given_once_and_makes_room_for_the_next():
    reasons = {"a": "Late", "b": "late ", "c": "Debt", "d": "Income", "e": "Enquiries", "f": "Housing"}
    wording = Wording.of([Feature(name) for name in reasons], reasons, {}, {})
    assert told(wording, np.zeros((2, 6)), [[5, 6, 4, 3, 2, 1], [-9, 1, 2, 0, 0, 0]]) == [
        ["Late", "Debt", "Income", "Enquiries"],
        ["Debt", "Late"],
    ]


FEATURES = [
    Feature("MonthlyIncome"),
    Feature("debt_ratio"),
    Feature("late", special_codes=(-9.0,)),
    Feature("home", categorical=True, categories=("own", "rent")),
]
REASONS = {"MonthlyIncome": "Low income", "debt_ratio": "Too high", "late": "Often late", "home": "Rents"}


@pytest.mark.parametrize(
    ("given", "values", "expected"),
    [
        ({}, [1, 1, 1, 1], ["Low income", "Too high", "Often late", "Rents"]),
        (
            {},
            [1, NAN, -9, UNSEEN],
            [
                "Low income",
                "Could not work out debt ratio",
                "No figure on record for late",
                "Unrecognised value for home",
            ],
        ),
        (
            {},
            [NAN] * 4,
            ["No information on monthly income", "No information on late", "No information on home"],
        ),
        (
            {"debt_ratio": "No ratio", "late": "No file", "home": "No file"},
            [NAN, NAN, -9, NAN],
            ["No information on monthly income", "No ratio", "No file"],
        ),
        ({"MonthlyIncome": "Undeclared"}, [NAN, NAN, -1, 0], ["Undeclared", "Often late", "Rents"]),
    ],
)
def test_only_an_ordinary_value_gets_the_ordinary_wording(given, values, expected):
    wording = Wording.of(FEATURES, REASONS, given, {"debt_ratio": ["debt", "MonthlyIncome"]})
    assert told(wording, [values], [[4, 3, 2, 1]]) == [expected]
    assert list(dict.fromkeys(wording.texts_for(np.array(values, dtype=float)))) == expected


@pytest.mark.parametrize("seed", range(12))
def test_reasons_are_the_first_four_distinct_of_a_plain_sort(seed):
    random = np.random.default_rng(seed)
    names, pool = list("abcdefghi"), [f"text {number}" for number in range(3 + 5 * seed)]
    reasons, absent = ({name: str(random.choice(pool)) for name in names} for _ in range(2))
    wording = Wording.of([Feature(name, special_codes=(9.0,)) for name in names], reasons, absent, {})
    values, contributions = random.choice([1, 1, 9, NAN], (300, 9)), random.normal(0.3, size=(300, 9))
    expected = []
    for row, added in zip(values, contributions, strict=True):
        texts = [
            (reasons if row[at] == 1 else absent)[names[at]] for at in np.argsort(-added) if added[at] > 0
        ]
        expected.append(list(dict.fromkeys(texts))[:4])
    assert told(wording, values, contributions) == expected


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("NumberOfTime30-59DaysPastDue", "number of time 30-59 days past due"),
        ("FICOScore", "FICO score"),
        ("debt.x", "debt x"),
        ("over_2.5", "over 2.5"),
        ("доход", "доход"),
        ("_", "_"),
    ],
)
def test_names_are_spelled_out(name, said):
    assert readable_name(name) == said
