"""Find the applicant's age among the columns, and tell the elderly from the younger by it."""

import re

import numpy as np

from credit_models.errors import DataError
from credit_models.features import ELDERLY_FROM, UNSEEN, Feature

_PERSON = (
    "applicant|appl?|borrower|customer|cust|client|clnt|person|member|user|(card|account) ?holder|holder"
    "|debtor|obligor|consumer|individual|buyer|owner|primary|main|current|co|coapplicant|coborrower|s|the|of"
    "|farmer|student|employee|proprietor|guarantor|cosigner"
)
_FORM = r"in|years?|yrs?|x|y|band|group|grp|bucket|bin|range|bracket|cat|category|class|num|\d+"
_MOMENT = (
    "at (loan ?)?(application|origination|app|booking|scoring|issue|issuance|disbursal|disbursement|decision"
    "|approval|opening|start|snapshot|observation)?( date)?"
)
_AGE = (
    "age|âge|età|edad|idade|leeftijd|(lebens)?alter|years old|age(years|yrs|group|band)"
    "|(customer|cust|client|applicant|borrower|person)age"
)
_BIRTH = r"\b(birth(date|day|year)?|dateofbirth|born|dob|yob)\b"
_NOT_A_TIME = r"\b(place|country|city|state|town|region|nation|foreign|abroad|name|certificate)\b"
_NOT_GIVEN = r"unknown|missing|other|n/?a|none|not .*"
# Outside these, a typical value is no borrower's age in years.
_TYPICAL_YEARS = (16, 100)


def name_words(name: str) -> str:
    """A column's name as lower-case words, however it joins them."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=[0-9])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def looks_like_age(name: str) -> bool:
    """Whether the name says a person's age. Any word that could name another thing's age says no."""
    # scikit-learn's ColumnTransformer puts the step's name and two underscores in front.
    words = name_words(name.rpartition("__")[2])
    return bool(re.fullmatch(rf"(({_PERSON}) )*({_AGE})( ({_PERSON}|{_FORM}|{_MOMENT}))*", words))


def reveals_age(name: str) -> bool:
    """Whether the name says a time of birth, or an age in another unit than years."""
    words = name_words(name)
    in_years = re.sub(r"\b(days|months|log|ln|squared|sq|scaled|normali[sz]ed|standardi[sz]ed)\b", "", words)
    born = re.search(_BIRTH, words) and not re.search(_NOT_A_TIME, words)
    return bool(born) or (in_years != words and looks_like_age(in_years))


def is_elderly(feature: Feature, column: np.ndarray) -> np.ndarray:
    """Which encoded ages are, or may be, ELDERLY_FROM or over. A band that reaches that age counts whole."""
    if not feature.categorical:
        return feature.is_ordinary(column) & (column >= ELDERLY_FROM)
    codes = [code for code, label in enumerate(feature.categories) if (_oldest(label) or 0) >= ELDERLY_FROM]
    return np.isin(column, [*codes, UNSEEN])


def require_ages(feature: Feature, column: np.ndarray) -> None:
    """Refuse an age column in which the elderly could not be told."""
    if feature.categorical:
        ends = {label: _oldest(label) for label in feature.categories}
        unread = [label for label, end in ends.items() if end is None]
        unread = [label for label in unread if not re.fullmatch(_NOT_GIVEN, label.lower())]
        found, years = f"the category {unread[0]!r}" if unread else "", [end for end in ends.values() if end]
    else:
        found, years = "", column[feature.is_ordinary(column)].tolist()
    if not found and years and np.isfinite(typical := np.quantile(years, 0.5, method="lower")):
        found = "" if _TYPICAL_YEARS[0] <= typical <= _TYPICAL_YEARS[1] else f"values around {typical:g}"
    if found:
        raise DataError(
            f"{feature.name!r} is taken for the applicant's age, but it holds {found}, so those of "
            f"{ELDERLY_FROM} and over cannot be told. Give it in years, or in bands such as 25-34 and 65+. "
            "If it is no person's age, set `age_column` to the column that is, or to false."
        )


def _oldest(band: str) -> float | None:
    """The highest age in a band such as `25-34`, `under 25`, `60s` or `65+`. None if it has no number."""
    text = band.lower()
    numbers = re.findall(r"\d+(?:\.\d+)?", text)
    if not numbers:
        return None
    end = float(numbers[-1])
    if re.search(r"<(?!=)\s*[\d.]+$|(under|below|less than|younger than)\s*\d|,\s*[\d.]+\)$", text):
        return float(np.nextafter(end, 0))
    if re.search(
        r"(\d\D*(\+|plus|over|above|older|more|up\b|inf)\D*|(>|≥|over|above|older|more|from)\D*[\d.]+\D*)$",
        text,
    ):
        return np.inf
    return end + 9 if re.search(r"0'?s$", text) else end
