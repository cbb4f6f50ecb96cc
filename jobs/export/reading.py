"""The reader's rules as portable SQL, from the same patterns and words.

The export cannot know how its table stores a column, so every value goes through text. That also turns a
float32 0.1 into the 0.1 that the cuts were learned on.
"""

import unicodedata
from collections.abc import Collection, Iterable
from functools import cache

from credit_models.features import FALSE_WORDS, TRUE_WORDS, USUAL_WIDTHS, ZERO_FRACTION, plain_letters
from scorehouse.jobs.config.data import ColumnType
from scorehouse.jobs.expressions.dialects import string, strings
from scorehouse.jobs.ingest.notation import NUMBER_PATTERNS, NUMBER_REWRITES
from scorehouse.jobs.ingest.values import NUMBER_WORDS, SPACES

WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
_PLAIN_NUMBER = r"^[+-]?(\d+[.]?\d*|[.]\d+)([eE][+-]?\d+)?$"
# PostgreSQL cannot try a cast, so it must be given only days that exist.
_REAL_DATE = (
    "^([0-9]{4}-((0?[1-9]|1[0-2])-(0?[1-9]|1[0-9]|2[0-8])|(0?[13-9]|1[0-2])-(29|30)|(0?[13578]|1[02])-31)"
    "|([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-0?2-29)$"
)
SWAPPED_MARKS = str.maketrans(",.", ".,")


def matches(sql: str, pattern: str) -> str:
    # PostgreSQL's \d would take the digits of other scripts too.
    ascii_digits = pattern.replace(r"\d", "[0-9]")
    return f"REGEXP_MATCHES({sql}, {string(ascii_digits)})"


def replaced(sql: str, pattern: str, replacement: str) -> str:
    """`replacement` names groups as Spark does: $1."""
    with_backslashes = replacement.replace("$", "\\")
    return f"REGEXP_REPLACE({sql}, {string(pattern)}, {string(with_backslashes)}, 'g')"


def _stored_as(source: str, types: str) -> str:
    return matches(f"LOWER(TYPEOF({source}))", f"^({types})")


def stored_as_text(source: str) -> str:
    return _stored_as(source, "text|string|varchar|char|enum")


def stored_as_fraction(source: str) -> str:
    return _stored_as(source, "double|float|real|decimal|numeric")


def too_many(count: str) -> str:
    """Whether more values would be left out than a drafted suite lets the pipeline reject."""
    return f"100 * {count} > (SELECT COUNT(*) FROM portfolio)"


def as_text(source: str, *, plain_wholes: bool, booleans: tuple[str, str] | None = None) -> str:
    """A stored value as trimmed text, and NaN as null.

    With `plain_wholes`, a whole number has no fraction or exponent. `booleans` are the words for a stored true
    and false.
    """
    text, fractional = f"CAST({source} AS TEXT)", stored_as_fraction(source)
    trimmed = f"TRIM({text}, {string(SPACES)})"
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
        iso = replaced(text, "[ Tt].*", "")
        return f"TRY_CAST(CASE WHEN {matches(iso, _REAL_DATE)} THEN {iso} END AS DATE)"
    if wanted == "text":
        return text
    if wanted == "category":
        return _label(text)
    word = _fold(_label(text), ())
    return (
        f"CASE WHEN {word} IN ({strings(TRUE_WORDS)}) THEN 'true' "
        f"WHEN {word} IN ({strings(FALSE_WORDS)}) THEN 'false' END"
    )


def _bare(text: str) -> str:
    for pattern, replacement in NUMBER_REWRITES:
        text = replaced(text, pattern, replacement)
    return text


def is_number(text: str, decimal: str) -> str:
    return matches(_bare(text), NUMBER_PATTERNS[decimal])


def _number(text: str) -> str:
    words = " ".join(f"WHEN {string(word)} THEN {string(value)}" for word, value in NUMBER_WORDS.items())
    return (
        f"TRY_CAST(CASE WHEN {matches(text, _PLAIN_NUMBER)} THEN {text} "
        f"WHEN {is_number(text, '.')} THEN REPLACE(REPLACE({_bare(text)}, ',', ''), '%', 'e-2') "
        f"ELSE CASE LOWER({text}) {words} END END AS DOUBLE)"
    )


def _label(text: str) -> str:
    return replaced(text, ZERO_FRACTION, "$1")


def stripped(label: str) -> str:
    """Without the white space of any kind at its ends, which the model ignores, and null if that is all."""
    return f"NULLIF(TRIM({label}, {string(WHITE_SPACE)}), '')"


def category_key(text: str, keys: Collection[str]) -> str:
    """`stripped` text in the form in which it equals one of these `folded` keys, if it is that category."""
    letters = set("".join(keys))
    accented = {
        each: apart for each in sorted(letters) if (apart := unicodedata.normalize("NFD", each)) != each
    }
    if wide := usual_widths(letters):
        text = f"TRANSLATE({text}, {string(''.join(wide))}, {string(''.join(wide.values()))})"
    text = _fold(_label(text), [*keys, *accented.values()])
    for whole, apart in sorted(accented.items(), key=lambda each: -len(each[1])):
        text = f"REPLACE({text}, {string(apart)}, {string(whole)})"
    return text


def usual_widths(letters: Collection[str]) -> dict[str, str]:
    """The full-width forms of these lower-case letters, in either case, each with its usual one."""
    return {chr(odd): chr(usual) for odd, usual in USUAL_WIDTHS.items() if chr(usual).lower() in letters}


def folded(text: str) -> str:
    return _lower(plain_letters(text))


def _lower(text: str) -> str:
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
    return {each: _lower(each) for each in characters if _lower(each) != each}
