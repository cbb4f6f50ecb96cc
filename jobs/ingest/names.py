"""The columns that Scorehouse adds to rows. They start with two underscores, clear of users' own."""

KEY = "__key"
CAUSE = "__cause"
RAW = "__raw"
# A row's piece of the input, and its place in that piece.
PIECE, PLACE = "__piece", "__place"
LABEL = "__label"
WEIGHT = "__weight"
DATE = "__date"
HOLDOUT = "__holdout"
RESERVED = (KEY, CAUSE, RAW, PIECE, PLACE, LABEL, WEIGHT, DATE, HOLDOUT, "__lgd", "__exposure")


def quoted(name: str) -> str:
    """A column's name in Spark SQL."""
    return "`" + name.replace("`", "``") + "`"
