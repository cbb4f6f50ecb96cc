"""What each row of a points table says: its features, its bin and its points."""

import math
import re
from dataclasses import dataclass

from credit_models.features import FALSE_WORDS
from credit_models.scorecard.card import TIMES
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.reasons import Reason
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.importing.bin_labels import (
    Numbers,
    decimal_mark,
    is_missing,
    is_other,
    number_in,
    numbers_in,
    sides_of,
)
from scorehouse.jobs.importing.outside import column_named, no_such_columns
from scorehouse.jobs.importing.sheets import BASE, Row, Sheet

Columns = tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    """`labels` has one for each of its term's columns, and `numbers` what each holds if that column is numeric."""

    row: Row
    labels: tuple[str, ...]
    numbers: tuple[Numbers | None, ...]
    points: float


def read_entries(sheet: Sheet, config: Config) -> tuple[float | None, dict[Columns, list[Entry]]]:
    """The base points, and each term's rows."""
    named = {row["feature"]: _columns(config, row["feature"]) for row in sheet.rows}
    bases = [
        row
        for row in sheet.rows
        if (not named[row["feature"]] and re.fullmatch(BASE, row["feature"].lower()))
        or (re.fullmatch(BASE, row["bin"].lower()) and (not row["feature"] or " " in row["bin"]))
    ]
    rows = [row for row in sheet.rows if row not in bases]
    if absent := list(dict.fromkeys(row["feature"] for row in rows if not named[row["feature"]])):
        raise no_such_columns(config, absent)
    if len(bases) > 1 or not rows:
        raise UsageError(
            f"{bases[-1].place}: a table has one row of base points at most, and a row for each bin."
        )
    numeric = [
        row for row in rows if any(config.columns[name].type == "numeric" for name in named[row["feature"]])
    ]
    typed = [_statements(row)[0] for row in numeric if not row["definition"]]
    points = [row["points"] for row in sheet.rows]
    marks = decimal_mark([*typed, *points], sheet.delimiter), decimal_mark([*points, *typed], "")
    if marks[0] is None and typed:
        raise UsageError(
            "Its numbers, such as 10.000 or 1,500, can be read in two ways. Write thousands with no mark."
        )
    mark = marks[0] or ("," if any("," in each for each in points) else ".")
    terms: dict[Columns, list[Entry]] = {}
    for row in rows:
        columns = named[row["feature"]]
        terms.setdefault(columns, []).append(_entry(row, columns, config, mark))
    return _points(bases[0], mark) if bases else None, terms


def _columns(config: Config, name: str) -> Columns:
    if column := column_named(config, name):
        return (column,)
    pair = [column_named(config, each) for each in re.split(rf"{TIMES}| [x*] ", name)]
    return tuple(filter(None, pair)) if len(set(pair)) == 2 == len(pair) and all(pair) else ()


def _points(row: Row, mark: str) -> float:
    try:
        if math.isfinite(points := number_in(row["points"], mark)):
            return points
    except ValueError:
        pass
    found = f"{row['points']!r} is no number of points" if row["points"] else "it has no points"
    raise UsageError(f"{row.place} ({row['feature']}, {row['bin']}): {found}.")


def _statements(row: Row) -> list[str]:
    """Each way in which the row says what its bin holds, the most exact first."""
    low, high = (row[f"{end}_included"].lower() not in FALSE_WORDS for end in ("low", "high"))
    ends = f"{'[' if low else '('}{row['from'] or '-inf'}; {row['to'] or 'inf'}{']' if high else ')'}"
    return list(filter(None, [row["definition"], row["bin"], ends * bool(row["from"] or row["to"])])) or [""]


def _entry(row: Row, columns: Columns, config: Config, mark: str) -> Entry:
    if not (statement := _statements(row)[0]):
        raise UsageError(f"{row.place} ({row['feature']}) has no bin. For missing values, write `missing`.")
    labels = sides_of(statement) if len(columns) == 2 else [statement]
    if len(labels) != len(columns):
        raise UsageError(f"{row.place}: the bin of a pair is two labels joined by ` & `, not {statement!r}.")
    numbers: list[Numbers | None] = []
    for side, (name, label) in enumerate(zip(columns, labels, strict=True)):
        if config.columns[name].type != "numeric":
            numbers.append(None)
            continue
        readings = [_reading(label, name, "." if row["definition"] else mark)]
        if len(columns) == 1:
            # A label may be a mere name beside its bounds.
            readings += (
                _reading(each, name, "." if row["definition"] else mark) for each in _statements(row)[1:]
            )
        elif row["definition"] and len(named := sides_of(row["bin"])) == 2:
            readings.append(_reading(named[side], name, "."))
        if not (found := list(filter(None, readings))):
            raise UsageError(
                f"{row.place}: {label!r} is no range of the number {name!r}. Write `up to 25`, `over 25 to 30`, "
                "`25 to under 30`, `30 or more`, `special -9` or `missing`; or make the column a `category`."
            )
        _require_agreement(row, found)
        numbers.append(found[0])
    return Entry(row, tuple(labels), tuple(numbers), _points(row, mark))


def _reading(label: str, name: str, mark: str) -> Numbers | None:
    try:
        return numbers_in(label, name, mark)
    except ValueError:
        return None


def _require_agreement(row: Row, readings: list[Numbers]) -> None:
    """An exported row says its range thrice, and whoever edits one of them must not be ignored."""
    spans = [each.spans[0] for each in readings if len(each.spans) == 1]
    # Bounds with no word on their ends leave that to the label.
    exact = bool(row["definition"] or row["low_included"] or row["high_included"])

    def agree(first: tuple[float, bool], second: tuple[float, bool], inward: int) -> bool:
        if not (math.isfinite(first[0]) and math.isfinite(second[0])):
            return True
        if math.isclose(first[0], second[0], rel_tol=1e-9, abs_tol=1e-300):
            return first[1] == second[1] or not exact
        # Of whole numbers, `over 25` is `26 or more`.
        return first[0] % 1 == 0 and first[0] + inward * first[1] == second[0] + inward * second[1]

    if not all(
        agree((each.low, each.low_open), (spans[0].low, spans[0].low_open), 1)
        and agree((each.high, each.high_open), (spans[0].high, spans[0].high_open), -1)
        for each in spans
    ):
        raise UsageError(
            f"{row.place} ({row['feature']}) gives its bin in ways that disagree: {'; '.join(_statements(row))}. "
            "Correct them, or leave only one."
        )


def reason_in(entries: list[Entry]) -> Reason:
    """A feature's wording, where the table has one text for all its ordinary bins."""

    def sole(heading: str, own: list[Entry]) -> str | None:
        texts = {each.row[heading] for each in own} - {""}
        return texts.pop() if len(texts) == 1 else None

    blank = [each for each in entries if is_missing(each.labels[0])]
    usual = [
        each
        for each in entries
        if each not in blank and not is_other(each.labels[0]) and not each.labels[0].startswith("special")
    ]
    return Reason(
        text=sole("reason", usual),
        code=sole("reason_code", usual),
        missing=sole("reason", blank),
        missing_code=sole("reason_code", blank),
    )
