"""Make sure that the first of a target's sorted labels is the good outcome.

scikit-learn's metrics take probabilities in sorted order, and a lender takes the second column for the PD.
No order of the columns serves both when the labels sort the other way, so such labels are refused.
"""

import re

import numpy as np

from credit_models.age import name_words
from credit_models.errors import DataError

_DEFAULT = (
    r"(bad|default|delinquen|charge|writ(e|ten) ?off|loss|late\b|arrears|past due|fail|poor|risky|fraud)"
)
_REPAID = r"(good|paid|repaid|current|performing|approve|accept|creditworthy|ok\b)"
_NOT = r"\b(no|non|not|un|never) ?"
# Labels that say nothing are believed if the first holds this share, as goods do. Few rows cannot tell.
_CLEAR_MAJORITY, _ROWS_TO_TELL = 0.6, 100


def require_good_first(classes: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
    """`classes` are the sorted labels, and `labels` each row's position among them."""
    names = classes.tolist()
    if len(names) < 2 or names[0] == 0:
        return
    ranks = [_severity(str(name)) for name in names]
    known = [rank for rank in ranks if rank is not None]
    share = np.average(labels == 0, weights=weights)
    if ranks[0] or 0 in ranks[1:] or known != sorted(known):
        doubt = "they do not run from good to worst"
    elif not known and share < _CLEAR_MAJORITY and len(labels) >= _ROWS_TO_TELL:
        doubt = f"{names[0]!r} holds only {share:.0%} of the loans, so it may not be the good one"
    else:
        return
    raise DataError(
        f"The labels sort as {names}, and {doubt}. Give y as 0 for good and 1 for a default, "
        "or for three states as 0, 1 for a low loss and 2 for a high one."
    )


def _severity(label: str) -> int | None:
    """0 for good and more for worse, where the label says so in words."""
    words = name_words(label)
    if re.search(_NOT + _DEFAULT, words):
        return 0
    if re.search(r"\b(high|severe)\b", words):
        return 3
    if re.search(r"\b(low|mild)\b", words):
        return 0 if "risk" in words else 1
    if re.search(rf"\b{_DEFAULT}|{_NOT}{_REPAID}", words):
        return 2
    return 0 if re.search(rf"\b{_REPAID}", words) else None
