import numpy as np
import pytest

from credit_models.age import is_elderly, looks_like_age, require_ages, reveals_age
from credit_models.errors import DataError
from credit_models.features import UNSEEN, Feature


def test_a_persons_age_is_found_by_name():
    ages = ["age", "AGE", "customer_age", "age_years", "Age in years", "Age (years)", "ApplicantAge"]
    ages += [
        "person_age",
        "age_of_borrower",
        "age_band",
        "age_at_application",
        "num__age",
        "co-applicant age",
    ]
    ages += [
        "age_at_loan",
        "age_at_disbursal",
        "AGE_AT_LOAN_START_DATE",
        "borrowerage",
        "farmer_age",
        "Alter",
    ]
    others = [
        "age_at_purchase",
        "student_loan_age",
        "alternative",
        "account_age",
        "age_of_vehicle",
        "mortgage",
        "NumberOfTime30-59DaysPastDueNotWorse",
        "wage",
    ]
    others += ["AverageMInFile", "loan_age", "Credit_History_Age", "OWN_CAR_AGE", "agent", "age_of_account"]
    assert [name for name in ages + others if looks_like_age(name)] == ages


def test_other_forms_of_age_are_found_by_name():
    forms = ["DAYS_BIRTH", "birth_year", "DOB", "age_in_months", "log_age", "age_scaled"]
    others = ["age", "country_of_birth", "account_age_months", "days_late", "adobe"]
    assert [name for name in forms + others if reveals_age(name)] == forms


def test_a_band_that_reaches_62_is_elderly():
    younger = ["<25", "25-34", "under 62", "[50, 62)", "50s", "61", "up to 30", "from 30 to 40", "unknown"]
    elderly = ["55-64", "62", "60+", ">55", "over 50", "60s", "(50, 62]", "50 and older", "(55.0, inf]"]
    feature = Feature("age", categorical=True, categories=(*younger, *elderly))
    found = is_elderly(feature, np.arange(len(feature.categories), dtype=float))
    assert np.array(feature.categories)[found].tolist() == elderly
    assert is_elderly(feature, np.array([UNSEEN, np.nan])).tolist() == [True, False]


def test_a_special_code_is_no_age():
    ages = np.array([61.9, 62, 999, np.nan])
    assert is_elderly(Feature("age", special_codes=(999,)), ages).tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    ("feature", "column", "found"),
    [
        (Feature("age"), [-1.2, 0.1, 1.5], "values around 0.1"),
        (Feature("age"), [9000, 15000, 24000], "values around 15000"),
        (Feature("age", categorical=True, categories=("18-30", "senior")), [0, 1], "'senior'"),
        (Feature("age", categorical=True, categories=("1", "2", "3")), [0, 1, 2], "values around 2"),
    ],
)
def test_an_age_that_is_not_in_years_is_refused(feature, column, found):
    with pytest.raises(DataError, match=found):
        require_ages(feature, np.array(column, dtype=float))
