"""The portable twin of `jobs.sources.values`.

The export cannot know how its table stores a column, so every value goes through text. That also turns a
float32 0.1 into the 0.1 that the cuts were learned on.
"""

from collections.abc import Collection, Iterable
from functools import cache

from jobs.config.data import ColumnType
from jobs.export.dialects import string, strings
from jobs.sources.notation import ISO_DATE, NUMBER_PATTERNS, NUMBER_REWRITES
from jobs.sources.values import FALSE_WORDS, TRUE_WORDS

_SPACES = " \t\u00a0"
_PLAIN_NUMBER = r"^[+-]?(\d+[.]?\d*|[.]\d+)([eE][+-]?\d+)?$"
SWAPPED_MARKS = str.maketrans(",.", ".,")


def _matches(sql: str, pattern: str) -> str:
    # PostgreSQL's \d would take the digits of other scripts too.
    ascii_digits = pattern.replace(r"\d", "[0-9]")
    return f"REGEXP_MATCHES({sql}, {string(ascii_digits)})"


def _replaced(sql: str, pattern: str, replacement: str) -> str:
    """`replacement` names groups as Spark does: $1."""
    with_backslashes = replacement.replace("$", "\\")
    return f"REGEXP_REPLACE({sql}, {string(pattern)}, {string(with_backslashes)}, 'g')"


def _stored_as(source: str, types: str) -> str:
    return _matches(f"LOWER(TYPEOF({source}))", f"^({types})")


def as_text(
    source: str, *, plain_wholes: bool, booleans: tuple[str, str] | None = None, decimal_comma: bool = False
) -> str:
    """A stored value as trimmed text, and NaN as null.

    With `plain_wholes`, a whole number has no fraction or exponent. `booleans` are the words for a stored true
    and false. With `decimal_comma`, stored text has its commas and points swapped.
    """
    text, fractional = f"CAST({source} AS TEXT)", _stored_as(source, "double|float|real|decimal|numeric")
    trimmed = f"TRIM({text}, {string(_SPACES)})"
    cases = [f"WHEN LOWER({text}) = 'nan' AND {fractional} THEN NULL"]
    if plain_wholes:
        value = f"TRY_CAST({text} AS DOUBLE)"
        cases.append(
            f"WHEN {fractional} THEN CASE WHEN {value} = FLOOR({value}) AND ABS({value}) < 1e37 "
            f"THEN CAST(TRY_CAST({text} AS DECIMAL(38, 0)) AS TEXT) ELSE {text} END"
        )
    if booleans:
        true, false = map(string, booleans)
        cases.append(
            f"WHEN LOWER(TYPEOF({source})) = 'boolean' "
            f"THEN CASE {text} WHEN 'true' THEN {true} WHEN 'false' THEN {false} END"
        )
    if decimal_comma:
        cases.append(
            f"WHEN {_stored_as(source, 'text|string|varchar|char')} THEN TRANSLATE({trimmed}, ',.', '.,')"
        )
    return f"CASE {' '.join(cases)} ELSE {trimmed} END"


def present(text: str, missing_values: Iterable[str]) -> str:
    """The text, or null if it is any spelling of missing."""
    spellings = dict.fromkeys(["", *(folded(value.strip()) for value in missing_values)])
    # DuckDB would make a join of each long IN list, and a join for every column is slow to start.
    return f"CASE WHEN NOT LIST_CONTAINS([{strings(spellings)}], {_fold(text, spellings)}) THEN {text} END"


def typed(text: str, wanted: ColumnType) -> str:
    """`present` text as a double, a date or text, and null if it cannot be read."""
    if wanted == "numeric":
        return _number(text)
    if wanted == "date":
        iso = _replaced(_replaced(text, "[ T].*", ""), "^([0-9]{4})([0-9]{2})([0-9]{2})$", "$1-$2-$3")
        return f"TRY_CAST(CASE WHEN {_matches(iso, ISO_DATE)} THEN {iso} END AS DATE)"
    if wanted == "text":
        return text
    if wanted == "category":
        return _label(text)
    word = _fold(_label(text), ())
    return (
        f"CASE WHEN {word} IN ({strings(TRUE_WORDS)}) THEN 'true' "
        f"WHEN {word} IN ({strings(FALSE_WORDS)}) THEN 'false' END"
    )


def _number(text: str) -> str:
    bare = text
    for pattern, replacement in NUMBER_REWRITES:
        bare = _replaced(bare, pattern, replacement)
    return (
        f"TRY_CAST(CASE WHEN {_matches(text, _PLAIN_NUMBER)} THEN {text} "
        f"WHEN {_matches(bare, NUMBER_PATTERNS['.'])} THEN REPLACE(REPLACE({bare}, ',', ''), '%', 'e-2') "
        f"WHEN LOWER({text}) IN ('inf', 'infinity', '-inf', '-infinity') THEN {text} "
        f"WHEN LOWER({text}) IN ('true', 'yes') THEN '1' WHEN LOWER({text}) IN ('false', 'no') THEN '0' "
        "END AS DOUBLE)"
    )


def _label(text: str) -> str:
    return _replaced(text, "^([+-]?[0-9]+)[.,]0+$", "$1")


def stripped(label: str) -> str:
    """Without the white space of any kind at its ends, which the model ignores, and null if that is all."""
    return f"NULLIF(TRIM({label}, {string(''.join(filter(str.isspace, map(chr, range(0x3001)))))}), '')"


def category_key(text: str, keys: Collection[str]) -> str:
    """`stripped` text in the form in which it equals one of these `folded` keys, if it is that category."""
    return _fold(_label(text), keys)


def folded(text: str) -> str:
    return text.lower().replace("\u03c2", "\u03c3")


def _fold(text: str, keys: Collection[str]) -> str:
    """Engines and locales disagree on the lower case of letters beyond ASCII, so those that matter are listed."""
    letters = set("".join(keys))
    if "\u0307" in letters:
        text = f"REPLACE({text}, '\u0130', 'i\u0307')"
    if not "".join(letters).isascii():
        pairs = {upper: lower for upper, lower in _foldings().items() if lower in letters}
        if pairs:
            text = f"TRANSLATE({text}, {string(''.join(pairs))}, {string(''.join(pairs.values()))})"
    return f"LOWER({text})"


@cache
def _foldings() -> dict[str, str]:
    characters = map(chr, range(128, 0x10000))
    return {each: folded(each) for each in characters if folded(each) != each}
