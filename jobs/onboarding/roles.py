"""What a column's name suggests about its role, and a target value's about its meaning."""

import re

_ACCOUNT = r"^(account|acct|loan|contract|application|facility) ?(id|key|no|num|number|ref)$"
_ROW_NUMBER = r"^(un+amed( 0)?|index|no|nr|row|(row|line|s|sl|sr|serial) ?(id|no|num|number))?$"
_KEY = rf"(^| )(id|key|uuid|guid)$|^id |^(customer|member|client) ?(id|no|num|number|ref)$|{_ACCOUNT}|{_ROW_NUMBER}"
_PROTECTED = (
    r"\b(sex\w*|gender\w*|(fe)?male|race|racial|ethnic\w*|religio\w*|marital\w*|marriage|married"
    r"|(personal|family|civil) ?status|nationality|national origin|(country|place) of birth|birth ?(country|place)"
    r"|citizen\w*|foreign|disab\w*|pregnan\w*)\b"
)
_OUTCOME = (
    r"\b(recover\w*|settle\w*|charge[d]? ?off|writ(e|ten) ?off|total (pymnt|payments?|rec|received|paid|repaid)"
    r"|(payments?|amount|principal|interest) (received|repaid)|last (pymnt|credit pull|fico)|next pymnt"
    r"|out prncp|hardship|loss|lgd|default date)\b"
)


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=[0-9])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def looks_like_key(name: str) -> bool:
    return bool(re.search(_KEY, _words(name)))


def looks_like_account(name: str) -> bool:
    return bool(re.search(_ACCOUNT, _words(name)))


def looks_like_row_number(name: str) -> bool:
    return bool(re.search(_ROW_NUMBER, _words(name)))


def looks_protected(name: str) -> bool:
    return bool(re.search(_PROTECTED, _words(name)))


def looks_like_outcome(name: str) -> bool:
    return bool(re.search(_OUTCOME, _words(name)))


def looks_like_postcode(name: str) -> bool:
    return bool(re.search(r"\b(zip|zipcode|postcode|post(al)? code|postal)\b", _words(name)))


def looks_like_date(name: str) -> bool:
    """For dates stored as plain numbers, such as `issue_year` or a spreadsheet's day numbers."""
    return bool(
        re.search(
            r"(^date$|(?<!to) date$|^date of |^(issue|origination|application|vintage) year$|^year$)",
            _words(name),
        )
    )


def outcome_meaning(value: str) -> str | None:
    """`good` or `undecided`, where a target value says so in plain words."""
    words = _words(value.rpartition(":")[2])
    if re.fullmatch("good|(fully )?(paid|repaid)|(paid|repaid) (off|in full)", words):
        return "good"
    return "undecided" if re.fullmatch("current|open|issued|active|pending|in grace period", words) else None
