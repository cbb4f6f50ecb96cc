"""Translated expressions, with the kind of value that Spark gives each."""

from dataclasses import dataclass
from typing import Literal

# Numbers of every kind are computed as doubles. A `flag` is a boolean column, which holds 'true' or 'false'.
# A `logarithm` may differ from Spark's in its last digit, so nothing more is computed from one.
Kind = Literal["double", "integer", "decimal", "logarithm", "text", "flag", "date", "boolean", "null"]
NUMBERS: tuple[Kind, ...] = ("double", "decimal", "integer")
TEXTS: tuple[Kind, ...] = ("text", "flag")


class Untranslatable(Exception):
    """Another engine might not give Spark's result. The message says for what."""


@dataclass(frozen=True)
class Term:
    sql: str
    kind: Kind

    @property
    def truth(self) -> "Term":
        """As a condition, which a boolean column can stand for."""
        return Term(f"CAST({self} AS BOOLEAN)", "boolean") if self.kind == "flag" else self.of("boolean")

    def __str__(self) -> str:
        return self.sql

    def of(self, *kinds: Kind) -> "Term":
        if self.kind not in (*kinds, "null"):
            raise Untranslatable(f"it takes a value of the kind {self.kind} as {kinds[0]}")
        return self


def common_kind(*terms: Term) -> Kind:
    """The kind to which Spark brings these values to compare them or choose among them."""
    kinds = {term.kind for term in terms} - {"null"}
    if "logarithm" in kinds:
        raise Untranslatable("it computes further with a logarithm, whose last digit differs between engines")
    for family in (NUMBERS, TEXTS, ("date",), ("boolean",)):
        if kinds <= set(family):
            return next((kind for kind in family if kind in kinds), "null")
    raise Untranslatable(f"it mixes values of the kinds {' and '.join(sorted(kinds))}")
