"""What a column's name suggests about its role, and a target value's about its meaning."""

import re

_KEY = (
    r"(^| )(id|key|uuid|guid)$|^id |^(account|acct|loan|customer|contract|application) (no|num|number|ref)$"
)
_KEY += r"|^(un+amed( 0)?|index|row( number| no)?|(account|loan|customer|member)id)$"
_PROTECTED = (
    r"\b(sex|gender|race|racial|ethnic\w*|religio\w*|marital|marriage|married|personal status|nationality"
    r"|national origin|citizen\w*|foreign|disab\w*|pregnan\w*|sexual)\b"
)
_OUTCOME = (
    r"\b(recover\w*|settle\w*|charge[d]? ?off|writ(e|ten) ?off|total (pymnt|payments?|rec|received|paid|repaid)"
    r"|(payments?|amount|principal|interest) (received|repaid)|last (pymnt|credit pull|fico)|next pymnt"
    r"|out prncp|hardship|loss|lgd|default date)\b"
)


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def looks_like_key(name: str) -> bool:
    return bool(re.search(_KEY, _words(name)))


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
    words = _words(value)
    if re.search(r"\b(fully paid|paid (off|in full)|(?<!not )repaid)$|^(paid|good)$", words):
        return None if "not fully" in words or "not paid" in words else "good"
    return "undecided" if re.fullmatch("current|open|issued|active|pending|in grace period", words) else None
