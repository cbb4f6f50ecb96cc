"""What a bin holds, from its label: ours, or as people and other scorecard tools write them."""

import ast
import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

_NUMBER = r"[+-]?(?:inf(?:inity)?|(?:\d+(?:[.,]\d+)*|[.]\d+)(?:e[+-]?\d+)?(?: ?%|k)?)"
_OVER, _FROM = r">|over|above|more than|greater than", r">=|from|at least|between"
_UNDER, _UP_TO = r"<|under|below|less than|fewer than", r"<=|up to|at most"
_AND_MORE = r"\+|plus|(?:or|and|&) (?:more|over|above|higher|older|greater|up)"
_AND_LESS = r"(?:or|and|&) (?:less|fewer|under|below|lower|younger)"
_SIGNS = {"\u2264": "<=", "\u2265": ">=", "=<": "<=", "=>": ">=", "\u221e": "inf"} | dict.fromkeys(
    "\u2212\u2013\u2014", "-"
)
_UNITS = r"[$\u00a3\u20ac\u00a5]|(?<![a-z])(?:years?(?: old)?|yrs?|months?|days?|times?|pts?|points?)\b"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_GROUPED = {mark: rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" for mark in ",."}
_MISSING = (
    r"\(?(missing( values?)?|null|blank|empty|nan|n/?a|no (value|data|information)|not (given|stated))\)?"
)
_OTHER = r"\(?(unseen|else|otherwise|(all|any) others?( values?)?|(every|any)thing else|others?)\)?"


def is_missing(word: str) -> bool:
    return bool(re.fullmatch(_MISSING, word.strip().lower()))


def is_other(word: str) -> bool:
    return bool(re.fullmatch(_OTHER, word.strip().lower()))


@dataclass(frozen=True, order=True)
class Span:
    """`step` is the unit of the last digit that its ends were written to."""

    low: float = -math.inf
    low_open: bool = False
    high: float = math.inf
    high_open: bool = False
    step: float = field(default=1.0, compare=False)

    def __contains__(self, value: float) -> bool:
        above = value > self.low if self.low_open else value >= self.low
        return above and (value < self.high if self.high_open else value <= self.high)


@dataclass
class Numbers:
    """With `any_special`, it holds the special codes that the config gives its column."""

    spans: list[Span] = field(default_factory=list)
    specials: list[float] = field(default_factory=list)
    any_special: bool = False
    missing: bool = False
    other: bool = False


def tidy(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower()
    for sign, plain in _SIGNS.items():
        text = text.replace(sign, plain)
    return " ".join(re.sub(r"(?<=\d)[ '](?=\d{3}(?!\d))", "", re.sub(_UNITS, "", text)).split())


def periods_in(text: str) -> set[str]:
    words = {"years": "years?|yrs?", "months": "months?|mths?", "days": "days?"}
    return {unit for unit, own in words.items() if re.search(rf"(?<![a-z])({own})(?![a-z])", text.lower())}


def decimal_mark(texts: Iterable[str], delimiter: str) -> str | None:
    """None if numbers such as 10.000 could be read in two ways."""
    # Within brackets, a lone comma parts the ends.
    plain = (
        each if ";" in each or each[:1] not in "[(" else each.replace(",", " ") for each in map(tidy, texts)
    )
    numbers = [number for each in plain for number in re.findall(r"\d+(?:[.,]\d+)+", each)]
    for mark in ".,":
        if any(
            each.count(mark) == 1
            and re.search(rf"[{mark}]\d+$", each)
            and not re.fullmatch(_GROUPED[mark], each)
            for each in numbers
        ):
            return mark
    return None if numbers and delimiter == ";" else "."


def number_in(text: str, mark: str) -> float:
    """Raises ValueError."""
    return _number(tidy(text).replace(" ", ""), mark)[0]


def _number(text: str, mark: str, percent: bool = False) -> tuple[float, float]:
    """The value, and the unit of its last digit."""
    if not re.fullmatch(_NUMBER, text):
        raise ValueError(text)
    if "inf" in text:
        return float(text), math.inf
    digits, grouping = text.rstrip(" %k"), "," if mark == "." else "."
    if grouping in digits:
        if not re.fullmatch(rf"[+-]?{_GROUPED[grouping]}([{mark}]\d+)?", digits):
            raise ValueError(text)
        digits = digits.replace(grouping, "")
    if digits.count(mark) > 1:
        raise ValueError(text)
    value = Decimal(digits.replace(mark, ".")).scaleb(-2 if percent or "%" in text else 0)
    step = 10.0 ** min(int(value.as_tuple().exponent), 0)
    return float(value.scaleb(3 * text.endswith("k"))), step


def numbers_in(label: str, feature: str, mark: str) -> Numbers:
    """Raises ValueError."""
    text, held = tidy(label), Numbers()
    text = (
        re.sub(rf"(?<![a-z])({re.escape(tidy(feature) or 'x')}|x|value)(?![a-z])", "x", text)
        if re.search("[<>=]", text)
        else text
    )
    joints = rf"%,%|;|\||, |(?!{_AND_MORE}|{_AND_LESS})\bor\b"
    whole = _span(text, mark) is not None
    for piece in [text] if whole else re.split(rf"(?:{joints})(?![^\[(]*[\])])", text):
        piece = piece.strip()
        if is_missing(piece):
            held.missing = True
        elif is_other(piece):
            held.other = True
        elif re.fullmatch(r"special( (codes?|values?))?", piece):
            held.any_special = True
        elif code := re.fullmatch(rf"special(?: code| value)?:? ?({_NUMBER})", piece):
            held.specials.append(_number(code[1], mark)[0])
        elif (span := _span(piece, mark)) and (span.low < span.high or span.low in span):
            held.spans.append(span)
        else:
            raise ValueError(label)
    return held


def _span(text: str, mark: str) -> Span | None:
    if re.search(r"\d|^low\b.+\bhigh$", text):
        text = re.sub(r"\bhigh$", "inf", re.sub(r"^low\b", "-inf", text))

    def span(low: str, low_open: object, high: str, high_open: object) -> Span | None:
        try:
            (start, first), (end, second) = (
                _number(low or "-inf", mark, "%" in high),
                _number(high or "inf", mark),
            )
        except ValueError:
            return None
        return Span(start, bool(low_open), end, bool(high_open), min(first, second))

    if text in ("any number", "any", "all"):
        return Span()
    if ends := re.fullmatch(r"([\[(\]])(.*)([\])\[])", text):
        parts = next(
            (parts for joint in (";", ", ", ",", " to ", " - ") if len(parts := ends[2].split(joint)) == 2),
            None,
        )
        return span(parts[0].strip(), ends[1] != "[", parts[1].strip(), ends[3] != "]") if parts else None
    if found := re.fullmatch(rf"({_NUMBER}) ?<(=?) ?x(?: ?<(=?) ?({_NUMBER}))?", text):
        return span(found[1], not found[2], found[4] or "", found[4] and not found[3])
    text = " ".join(re.sub(r"(?<![a-z])x(?![a-z])", " ", text).split())
    lower, upper = rf"(?:(?:{_FROM}|({_OVER})) ?)", rf"(?:(?:{_UP_TO}|({_UNDER})) ?)"
    for pattern in (
        rf"{lower}?({_NUMBER}) ?(?:to|-|\.\.|through|(?=up to)) ?{upper}?({_NUMBER})",
        rf"{lower}({_NUMBER}) ?(?:and|&|,|but)? ?{upper}({_NUMBER})",
        rf"between ()({_NUMBER}) and ()({_NUMBER})",
        rf"{lower}({_NUMBER})()()",
        rf"()({_NUMBER}) ?(?:{_AND_MORE})()()",
        rf"()(){upper}({_NUMBER})",
        rf"()()()({_NUMBER}) ?(?:{_AND_LESS})",
    ):
        if found := re.fullmatch(pattern, text):
            return span(found[2], found[1], found[4], found[3])
    return (
        span(found[1], False, found[1], False) if (found := re.fullmatch(rf"=* ?({_NUMBER})", text)) else None
    )


def members_in(label: str, joints: str = ",;|") -> list[tuple[str, bool]]:
    """The categories of a group, each with whether it is surely one, and not a word such as `missing`."""
    braced = label.startswith("{") and label.endswith("}")
    if braced or re.fullmatch(rf"\[(\s*({_QUOTED}),?)+\]", label):
        label, joints = label[1:-1], ","
    label = label.replace("%,%", ",")
    pieces = re.findall(rf"\s*(?:({_QUOTED})(?=\s*(?:[{joints}'\"]|$))|([^{joints}]+))", label)
    return [
        (str(ast.literal_eval(quoted)), True) if quoted else (bare.strip(), braced and not is_missing(bare))
        for quoted, bare in pieces
        if quoted or bare.strip()
    ]


def sides_of(label: str) -> list[str]:
    """A pair's two labels."""
    quoted = rf"(?:^|(?<=[{{ ]))(?:{_QUOTED})(?=$|[}},]| &)"
    masked = re.sub(quoted, lambda found: "_" * len(found[0]), label)
    at = masked.find(" & ")
    return [label[:at].strip(), label[at + 3 :].strip()] if masked.count(" & ") == 1 else [label]
