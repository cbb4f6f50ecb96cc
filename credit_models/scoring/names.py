"""A column's name as words."""

import re

# What lenders' files commonly shorten. One that has two usual meanings, such as `rec`, counts only in a phrase.
_SHORT_FOR = {
    "account": "acct",
    "accounts": "acc accs accts",
    "address": "addr",
    "amount": "amt amnt",
    "application": "appl",
    "average": "avg",
    "balance": "bal",
    "category": "cat",
    "charge-off": "chargeoff",
    "count": "cnt",
    "credit": "cr cred",
    "current": "cur curr",
    "customer": "cust",
    "days past due": "dpd",
    "debt-to-income ratio": "dti",
    "delinquency": "delq delinq dlq",
    "derogatory record": "derog",
    "employment": "emp empl",
    "history": "hist",
    "income": "inc",
    "inquiries": "inq inqs",
    "enquiries": "enq enqs",
    "instalment": "inst instl",
    "interest": "int",
    "limit": "lim lmt",
    "loan-to-value ratio": "ltv",
    "maximum": "max",
    "minimum": "min",
    "months": "mth mths mnth mnths mos",
    "mortgage": "mort mtg",
    "number of": "num nbr",
    "payment": "pmt pymt pymnt",
    "payment-to-income ratio": "pti",
    "percentage": "pct perc",
    "previous": "prev",
    "principal": "prncp",
    "revolving": "revol",
    "total": "tot",
    "transactions": "txn txns",
    "utilisation": "util",
    "years": "yr yrs",
}
_IN_FULL = {short: full for full, shorts in _SHORT_FOR.items() for short in shorts.split()}
_PHRASES = {
    r"\bpub(lic)? rec\b": "public records",
    r"\bm (since|in)\b": r"months \1",
    r"\blast 1 ?m\b": "last month",
    r"\b(last \d+) ?m\b": r"\1 months",
    r"\bminimum since\b": "minutes since",
    r"\bw (?=[a-z]{3})": "with ",
    r"\bof of\b": "of",
    r"\bnever delinquency\b": "never delinquent",
}


def readable_name(name: str) -> str:
    """`MonthlyIncome` and `monthly_income` are both `monthly income`. An acronym keeps its capitals."""
    starts = r"(?<=[a-z\d])(?=[A-Z])|(?<=[a-z]{2})(?=\d)|(?<=[A-Z])(?=[A-Z][a-z]{2})"
    words = re.sub(rf"{starts}|_|(?<!\d)\.|\.(?!\d)", " ", name).split()
    return " ".join(word if word.isupper() and len(word) > 1 else word.lower() for word in words) or name


def spelled_out(name: str) -> str:
    """With abbreviations in full: `revol_bal` is `revolving balance`."""
    # In a name that is all capitals, they mark no acronym.
    name = re.sub(r"(?<=[A-Z])(?=(In|Of|To|On|At)[A-Z])", "_", name)
    plain = readable_name(name.lower() if name.isupper() and re.search(r"[A-Z]{5}|[_ ]", name) else name)
    words = re.sub(r"(?<=\d)(?=[a-z]{3})", " ", plain)
    text = re.sub(r"[^\s/]+", lambda word: _IN_FULL.get(word[0].lower(), word[0]), words)
    for short, full in _PHRASES.items():
        text = re.sub(short, full, text)
    return text or name
