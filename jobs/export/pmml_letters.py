"""Functions that give text the spelling in which the pipeline matches it. PMML has none for Unicode's forms."""

import unicodedata
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from credit_models.features import ZERO_FRACTION
from scorehouse.jobs.export.formulas import Formula, Ref, Test, call, ladder
from scorehouse.jobs.export.pmml_text import element, expression, typed
from scorehouse.jobs.export.reading import WHITE_SPACE, usual_widths

# Parsers limit how deep elements may nest, so a function makes this many replacements at most.
_AT_A_TIME = 16
_TEXT = Ref("text")
_SPACE = "[\\s" + "".join(each for each in WHITE_SPACE if not each.isascii()) + "]*"


class Letters:
    """Only the letters of `words` matter, since a text with any other equals none of them."""

    def __init__(self, words: Iterable[str]) -> None:
        self._letters = set(
            unicodedata.normalize("NFC", "".join(f"{w}{w.lower()}{w.upper()}" for w in words))
        )
        self._bodies: dict[str, Formula] = {}

    @property
    def functions(self) -> list[Element]:
        """Those that have been used."""
        kind = typed(True)
        return [
            element(
                "DefineFunction",
                element("ParameterField", name=_TEXT.name, **kind),
                expression(body),
                name=name,
                **kind,
            )
            for name, body in self._bodies.items()
        ]

    def tidied(self, text: Formula) -> Formula:
        """As the reader leaves it, with one spelling of spaces and accents."""
        apart = {unicodedata.normalize("NFD", each): each for each in sorted(self._letters)}
        longest_first = sorted(apart.items(), key=lambda each: -len(each[0]))
        changes = [("\u00a0", " "), *((old, new) for old, new in longest_first if old != new)]
        return call("trimBlanks", self._if_odd("tidied", changes, text))

    def key(self, text: Formula) -> Formula:
        """As a model matches it, which is the form that `reading.folded` gives."""
        changes = [
            (f"(?s)^{_SPACE}(.*?){_SPACE}$", "$1"),
            *((odd, "\\" * (usual in "\\$") + usual) for odd, usual in usual_widths(self._letters).items()),
            (ZERO_FRACTION, "$1"),
        ]
        lower = call("lowercase", self._if_odd("plain", changes, text))
        return call("replace", lower, "\u03c2", "\u03c3") if "\u03a3" in self._letters else lower

    def _if_odd(self, name: str, changes: list[tuple[str, str]], text: Formula) -> Formula:
        changed: Formula = _TEXT
        for start in range(0, len(changes), _AT_A_TIME):
            body: Formula = _TEXT
            for pattern, replacement in changes[start : start + _AT_A_TIME]:
                body = call("replace", body, pattern, replacement)
            self._bodies[part := f"{name}_{start // _AT_A_TIME + 1}"] = body
            changed = call(part, changed)
        self._bodies[name] = ladder(
            [(Test(call("replace", _TEXT, "[^ -~]", "?"), "=", (_TEXT,)), _TEXT)], changed
        )
        return call(name, text)
