"""Column names on Spark frames. Ours start with two underscores, clear of users' own."""

from pyspark.sql import Column
from pyspark.sql import functions as F

KEY = "__key"
SOURCE_FILE = "__source_file"
CAUSE = "__cause"
RAW = "__raw"
LABEL = "__label"
WEIGHT = "__weight"
DATE = "__date"
HOLDOUT = "__holdout"


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def column(name: str) -> Column:
    """The column of exactly this name, dots and backticks included."""
    return F.col(quoted(name))


def literal(text: str) -> str:
    """`text` as a string in Spark SQL."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def spark_path(path: object) -> str:
    """A path for Spark to read, which would otherwise take brackets and stars in it for a pattern."""
    return "file:" + "".join("\\" + char if char in "\\[]{}*?" else char for char in str(path))
