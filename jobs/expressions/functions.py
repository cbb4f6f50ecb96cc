"""Spark's numeric and date functions, with ANSI mode off, in SQL that every engine computes alike."""

from decimal import Decimal

from scorehouse.jobs.expressions.dialects import double, number
from scorehouse.jobs.expressions.terms import NUMBERS, Kind, Term, Untranslatable, common_kind

NAN = double("'NaN'")


def arithmetic(left: Term, sign: str, right: Term) -> Term:
    kind = common_kind(left.of(*NUMBERS), right.of(*NUMBERS))
    if kind == "decimal":
        raise Untranslatable("Spark computes it in decimals, not doubles; write a number such as 0.5 as 0.5D")
    if sign == "/":
        return Term(f"({left} / NULLIF({right}, 0))", "double")
    return Term(f"({left} {sign} {right})", kind)


def divided_by_decimal(whole: Term, divisor: str) -> Term:
    """As in `datediff(a, b) / 365.25`, which Spark rounds to six places or more."""
    _, digits, exponent = Decimal(divisor).as_tuple()
    places = max(6, max(len(digits), -int(exponent)) + 1)
    if places - int(exponent) > 10:
        raise Untranslatable(f"Spark divides by {divisor} in decimals; write {divisor}D")
    # Both sides are whole, so a quotient that ends in exactly a half comes out as one.
    scaled = f"({whole} * 1e{places - int(exponent)} / NULLIF({''.join(map(str, digits))}, 0))"
    return Term(f"(SIGN({whole}) * {double(f'FLOOR(ABS({scaled}) + 5e-1)')} / 1e{places})", "decimal")


def rounded(value: Term, places: int) -> Term:
    """Spark rounds the number as it is printed, with halves away from zero."""
    if not 0 <= places <= 10:
        raise Untranslatable("it rounds to fewer than 0 or more than 10 places")
    exact = f"ROUND(TRY_CAST(CAST({value.of(*NUMBERS)} AS TEXT) AS DECIMAL(38, 20)), {places})"
    result = double(f"CAST({exact} AS TEXT)")
    return Term(f"CASE WHEN ABS({value}) < 1e17 THEN {result} ELSE {value} END", value.kind)


def whole(value: Term, function: str | None, bits: int) -> Term:
    """FLOOR, CEIL or, without a function, truncation. NaN gives 0, and the result stops at the type's ends."""
    value.of(*NUMBERS)
    low, high = number(-(2 ** (bits - 1))), number(2 ** (bits - 1) - 1)
    result = f"{function}({value})" if function else f"SIGN({value}) * FLOOR(ABS({value}))"
    cases = f"WHEN {value} = {NAN} THEN 0 WHEN {value} < {low} THEN {low} WHEN {value} > {high} THEN {high}"
    kind: Kind = "decimal" if function and value.kind == "decimal" else "integer"
    return Term(double(f"CASE {cases} ELSE {result} END"), kind)


def square_root(value: Term) -> Term:
    return Term(f"CASE WHEN {value.of(*NUMBERS)} < 0 THEN {NAN} ELSE SQRT({value}) END", "double")


def logarithm(value: Term, base: float | None = None) -> Term:
    to_base = f" / LN({double(number(base))})" if base else ""
    return Term(f"CASE WHEN {value.of(*NUMBERS)} > 0 THEN LN({value}){to_base} END", "logarithm")


def date_part(part: str, day: Term) -> Term:
    return Term(double(f"EXTRACT({part} FROM {day.of('date')})"), "integer")


def days_between(end: Term, start: Term) -> Term:
    return Term(double(f"CAST({end.of('date')} - {start.of('date')} AS INT)"), "integer")


def months_between(end: Term, start: Term) -> Term:
    """Whole between two months' last days. Otherwise a month has 31 days, and the result 8 places."""
    years, months, days = (
        f"({date_part(part, end)} - {date_part(part, start)})" for part in ("YEAR", "MONTH", "DAY")
    )
    month_ends = " AND ".join(f"EXTRACT(DAY FROM {day} + 1) = 1" for day in (end, start))
    in_months = f"{years} * 12 + {months}"
    to_places = double(f"FLOOR(({in_months} + {days} / 31) * 1e8 + 5e-1)")
    return Term(f"CASE WHEN {month_ends} THEN {in_months} ELSE {to_places} / 1e8 END", "double")
