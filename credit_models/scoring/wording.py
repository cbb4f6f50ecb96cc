"""What an applicant is told of each feature, which depends on the kind of value that it held."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from credit_models.binning.bins import MISSING_BIN, Bins
from credit_models.features import UNSEEN, Feature
from credit_models.scoring.names import readable_name
from credit_models.scoring.phrases import Phrases
from credit_models.scoring.reasons import entrant, ranked
from credit_models.scoring.rules import APPROVE, Rule


@dataclass(frozen=True)
class FeatureWording:
    """Where in the texts a feature's `Phrases` are. `sources` are the positions of those that it is derived from."""

    feature: Feature
    ordinary: int
    missing: int
    stand_in: int
    sources: tuple[int, ...]
    above: int
    pivot: float
    safest: float | None

    def cases(self) -> dict[str, int]:
        """Each kind of value, in words, with its text."""
        feature, cases = self.feature, {"a value": self.ordinary}
        if self.above != self.ordinary:
            sides = feature.categories if feature.categorical else ("a low value", "a high value")
            cases = dict(zip(sides, (self.ordinary, self.above), strict=True))
        cases["a missing value"] = self.missing
        if feature.categorical or feature.special_codes:
            cases["an unseen category" if feature.categorical else "a special code"] = self.stand_in
        return cases


@dataclass(frozen=True)
class Wording:
    """`texts` are distinct, and each has an entry in `codes`. `features` follow the model's order.

    `rules` has by name the positions of each rule's reason, and of its `unknown_reason`.
    """

    texts: tuple[str, ...]
    codes: tuple[str | None, ...]
    features: tuple[FeatureWording, ...]
    rules: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        features: Sequence[Feature],
        reasons: Mapping[str, str],
        missing_reasons: Mapping[str, str],
        derived_from: Mapping[str, Sequence[str]],
    ) -> Self:
        """From texts by feature name. `reasons` speak of an ordinary value, so nothing else is given them."""
        phrases = {
            name: Phrases.around(
                each, readable_name(name), reasons[name], missing_reasons.get(name), name in derived_from
            )
            for each in features
            for name in [each.name]
        }
        return cls.of_phrases(features, phrases, derived_from)

    @classmethod
    def of_phrases(
        cls,
        features: Sequence[Feature],
        phrases: Mapping[str, Phrases],
        derived_from: Mapping[str, Sequence[str]],
    ) -> Self:
        names, found = [feature.name for feature in features], dict[str, tuple[int, str]]()
        codes = dict[int, str | None]()

        def place(text: str, code: str | None) -> int:
            position = found.setdefault(_folded(text), (len(found), text))[0]
            codes[position] = codes.get(position) or code
            return position

        worded = []
        for feature in features:
            own = phrases[feature.name]
            ordinary, above = place(own.text, own.code), place(own.above or own.text, own.code)
            missing = place(own.missing, own.missing_code)
            stand_in = place(own.stand_in, own.code if feature.categorical else own.missing_code)
            sources = () if own.own_missing else derived_from.get(feature.name, ())
            read = tuple(names.index(each) for each in sources if each in names)
            worded.append(
                FeatureWording(feature, ordinary, missing, stand_in, read, above, own.pivot, own.safest)
            )
        return cls(tuple(text for _, text in found.values()), tuple(codes.values()), tuple(worded))

    def with_rules(self, rules: Sequence[Rule]) -> Self:
        texts, codes = list(self.texts), list(self.codes)
        positions = {_folded(text): position for position, text in enumerate(texts)}

        def place(text: str, code: str | None) -> int:
            if (position := positions.setdefault(_folded(text), len(texts))) == len(texts):
                texts.append(text)
                codes.append(None)
            codes[position] = codes[position] or code
            return position

        placed = {}
        for rule in rules:
            own = place(rule.reason, rule.code)
            placed[rule.name] = own, own if rule.then == APPROVE else place(rule.unknown_reason, None)
        return replace(self, texts=tuple(texts), codes=tuple(codes), rules=placed)

    def by_bin(self, position: int, bins: Bins) -> list[int]:
        """The text of each bin of the feature at this position."""
        worded = self.features[position]
        texts = [worded.stand_in] * len(bins)
        texts[MISSING_BIN] = worded.missing
        lowest = [group[0] for group in bins.groups] if bins.feature.categorical else [-np.inf, *bins.cuts]
        texts[bins.ordinary] = [worded.above if low >= worded.pivot else worded.ordinary for low in lowest]
        return texts

    def texts_for(self, values: np.ndarray) -> list[str]:
        """Each feature's wording for one row of encoded values."""
        cases = (self._cases(each, values[None, :], position) for position, each in enumerate(self.features))
        return [
            self.texts[[each.ordinary, *found][-1]] for each, found in zip(self.features, cases, strict=True)
        ]

    def top_reasons(self, values: np.ndarray, contributions: np.ndarray) -> np.ndarray:
        """Rows by REASON_COUNT: distinct positions in `texts`, each ranked by its worst feature, then NO_REASON."""
        return ranked(self._entrants(values, np.asarray(contributions, dtype=np.float64)), len(values))

    def _cases(self, worded: FeatureWording, values: np.ndarray, position: int) -> dict[int, np.ndarray]:
        """The rows of each text that replaces the ordinary one in some row. No row is under two."""
        column, cases = values[:, position], dict[int, np.ndarray]()

        def add(text: int, rows: np.ndarray) -> None:
            if text != worded.ordinary and rows.any():
                cases[text] = cases[text] | rows if text in cases else rows

        missing = np.isnan(column)
        for source in worded.sources:
            # The applicant can act on the value that was left blank, not on a ratio made from it.
            blank = missing & np.isnan(values[:, source])
            add(self.features[source].missing, blank)
            missing ^= blank
        add(worded.missing, missing)
        for code in (UNSEEN,) if worded.feature.categorical else worded.feature.special_codes:
            add(worded.stand_in, column == code)
        if worded.above != worded.ordinary:
            above = column > worded.pivot
            for code in worded.feature.special_codes:
                above &= column != code
            add(worded.above, above)
        return cases

    def _entrants(self, values: np.ndarray, contributions: np.ndarray) -> Iterator[np.ndarray]:
        """One for each feature, and one for each text that several features give."""
        cases = [self._cases(each, values, position) for position, each in enumerate(self.features)]
        givers = Counter(
            text for each, found in zip(self.features, cases, strict=True) for text in (each.ordinary, *found)
        )
        shared: dict[int, np.ndarray] = {}

        def share(text: int, tagged: np.ndarray) -> None:
            shared[text] = np.maximum(shared[text], tagged, out=tagged) if text in shared else tagged

        for each, found, column, risk in zip(self.features, cases, values.T, contributions.T, strict=True):
            tagged = entrant(risk if each.safest is None else risk * (column != each.safest), each.ordinary)
            for text, rows in found.items():
                if not (adverse := rows & (tagged > 0)).any():
                    continue
                if givers[text] == givers[each.ordinary] == 1:
                    tagged -= adverse * np.int16(text - each.ordinary)
                else:
                    share(text, (tagged - (text - each.ordinary)) * adverse)
                    tagged *= ~adverse
            if givers[each.ordinary] == 1:
                yield tagged
            else:
                share(each.ordinary, tagged)
        yield from shared.values()


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
