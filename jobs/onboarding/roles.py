"""What a column's name suggests about its role."""

import re

from credit_models.age import name_words

_ACCOUNT = r"^(account|acct|loan|contract|application|facility) ?(id|key|no|num|number|ref)$"
_ROW_NUMBER = r"^(un+amed( 0)?|index|no|nr|row|(row|line|s|sl|sr|serial) ?(id|no|num|number))?$"
_KEY = rf"(^| )(id|key|uuid|guid)$|^id |^(customer|member|client) ?(id|no|num|number|ref)$|{_ACCOUNT}|{_ROW_NUMBER}"
# The bases that the US Equal Credit Opportunity and Fair Housing Acts prohibit. Age has a rule of its own.
_BASES = {
    "race or colour": r"race(cd|code)?|racial|ethnic\w*|skin ?(colou?r|tone)|^((applicant|borrower) )?colou?r$"
    r"|complexion|hispanic|latin[oax]|asian|caucasian|african american|native american|^(is )?(black|white)$"
    r"|(is|race) (black|white)|minority|indigenous|aboriginal|trib(e|al)|caste",
    "religion": r"religio\w*|(?<!good )faith|creed|church|christian|catholic|muslim|jewish|hindu|buddhist|sikh",
    "national origin": r"nationality|national ?origin|(country|place) ?of ?(birth|origin)|birth ?(country|place)"
    r"|(native|origin) ?country|ancestry|citizen\w*|foreign(er|born)?|(im)?migra(nt|tion status)|immigration"
    r"|visa status|(native|first|primary|preferred|home) ?language|^language$|mother ?tongue",
    "sex": r"sex\w*|(trans)?gender\w*|(fe)?male|wom[ae]n|lgbt\w*|salutation|pregnan\w*|maternity",
    "marital or familial status": r"marital\w*|marriage|(un)?married|divorced?|widow(ed|er)?|(has|with) spouse"
    r"|(personal|family|familial|civil|relationship) ?status|single parent",
    "public assistance": r"(public|social|state|gov(t|ernment)?) ?(assist\w*|aid|benefits?)|welfare|food ?stamps?"
    r"|(housing|unemployment|on|receives) benefits?|benefits? (recipient|claimant)|social ?security (income|benefits?)"
    r"|snap (benefits?|recipient)|(on|receives) snap|^snap$|tanf|afdc|wic|ssd?i|medicaid|section 8|universal credit",
    "disability": r"disab\w*|handicap\w*",
    "the exercise of consumer rights": r"ccpa|exercised? (\w+ )?rights?",
}
_PROTECTED = rf"\b({'|'.join(_BASES.values())})\b"
_OUTCOME = (
    r"\b(recover\w*|settle\w*|charge[d]? ?off|writ(e|ten) ?off|total (pymnt|payments?|rec|received|paid|repaid)"
    r"|(payments?|amount|principal|interest) (received|repaid)|last (pymnt|credit pull|fico)|next pymnt"
    r"|out prncp|hardship|deferr(al|ed)|deferment|forbear\w*|payment plan|restructur\w*|loss|lgd|default date)\b"
)


def looks_like_key(name: str) -> bool:
    return bool(re.search(_KEY, name_words(name)))


def looks_like_account(name: str) -> bool:
    return bool(re.search(_ACCOUNT, name_words(name)))


def looks_like_row_number(name: str) -> bool:
    return bool(re.search(_ROW_NUMBER, name_words(name)))


def looks_protected(name: str) -> bool:
    return bool(re.search(_PROTECTED, name_words(name)))


def looks_like_outcome(name: str) -> bool:
    return bool(re.search(_OUTCOME, name_words(name)))


def looks_like_postcode(name: str) -> bool:
    return bool(re.search(r"\b(zip|zipcode|postcode|post(al)? code|postal)\b", name_words(name)))


def looks_like_date(name: str) -> bool:
    """For dates stored as plain numbers, such as `issue_year` or a spreadsheet's day numbers."""
    return bool(
        re.search(
            r"(^date$|(?<!to) date$|^date of |^(issue|origination|application|vintage) year$|^year$)",
            name_words(name),
        )
    )
