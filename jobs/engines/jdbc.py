"""What catalogs that reach a database need of us: safe defaults, and errors without their passwords."""

import re
from collections.abc import Mapping
from pathlib import Path

from scorehouse.jobs.config.catalog import SECRET_IN_URL

_DEFAULTS = {
    # A time with no zone would be taken for one in the JVM's, and midnight could fall on the day before.
    "preferTimestampNTZ": "true",
    # PostgreSQL's driver would hold the whole result in memory.
    "fetchsize": "10000",
}
# Spark itself applies this to the URL in its errors and plans.
REDACTION = {"spark.sql.redaction.string.regex": SECRET_IN_URL.pattern}


def jdbc_defaults(properties: Mapping[str, str]) -> dict[str, str]:
    """Those that each JDBC catalog among Spark's properties leaves unsaid."""
    given = set(map(str.lower, properties))
    catalogs = [name for name, value in properties.items() if value.endswith(".JDBCTableCatalog")]
    wanted = {f"{catalog}.{name}": value for catalog in catalogs for name, value in _DEFAULTS.items()}
    return {name: value for name, value in wanted.items() if name.lower() not in given}


def without_passwords(text: str) -> str:
    return SECRET_IN_URL.sub("...", text)


def clear_of_passwords(log: Path) -> None:
    """The JVM writes there itself, and a database's driver may quote its URL."""
    if log.is_file() and SECRET_IN_URL.search(text := log.read_text("utf-8", "replace")):
        log.write_text(without_passwords(text), "utf-8")


def root_cause(report: str) -> str:
    """The database's own words, or else Spark's, from the whole of a Java exception."""
    said = re.findall(r"(?m)\b[\w.]*SQL\w*Exception: (.+)", report) or re.findall(
        r"(?m)^Caused by: (.+)", report
    )
    lines = [line.lstrip(": ") for line in report.splitlines() if not line.startswith("An error occurred")]
    return without_passwords((said or lines)[0]).strip()[:500]
