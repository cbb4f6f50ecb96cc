"""The columns that Scorehouse adds to rows. They start with two underscores, clear of users' own."""

KEY = "__key"
CAUSE = "__cause"
RAW = "__raw"
# A row's piece of the input times PIECE_STEP, plus its place in that piece.
PLACE, PIECE_STEP = "__place", 1 << 36
LABEL = "__label"
WEIGHT = "__weight"
DATE = "__date"
HOLDOUT = "__holdout"
# Whether a filter keeps the row, and the cause of one that `portfolio.filter` does not.
KEPT, OUT_OF_SCOPE = "__kept", "out of scope"
# Of snapshots: a number for the row's account, whether it lacks a snapshot that a window needs, and its first date.
ACCOUNT, SHORT_PAST, FIRST_DATE = "__account", "__short_past", "__first_date"
# Why a row of the history is not in use, or null.
LEFT_OUT = "__left_out"
_IN_PASSING = ("lgd", "exposure", "value", "kept", "loss", "shared", "hash", "draw", "account", "first_date")
RESERVED = (KEY, CAUSE, RAW, PLACE, LABEL, WEIGHT, DATE, HOLDOUT, *(f"__{name}" for name in _IN_PASSING))


def rule_column(position: int) -> str:
    """Where rows say whether a rule holds."""
    return f"__rule {position}"
