"""What an applicant is told of each feature, which depends on the kind of value that it held."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from credit_models.features import UNSEEN, Feature
from credit_models.scoring.reasons import entrant, ranked


def readable_name(name: str) -> str:
    """`MonthlyIncome` and `monthly_income` are both `monthly income`. An acronym keeps its capitals."""
    starts = r"(?<=[a-z\d])(?=[A-Z])|(?<=[a-z]{2})(?=\d)|(?<=[A-Z])(?=[A-Z][a-z]{2})"
    words = re.sub(rf"{starts}|_|(?<!\d)\.|\.(?!\d)", " ", name).split()
    return " ".join(word if word.isupper() and len(word) > 1 else word.lower() for word in words) or name


@dataclass(frozen=True)
class FeatureWording:
    """Positions in the texts. `stand_in` serves a number's special codes, or a category that is unseen.

    `sources` are the positions of the features from which this one is derived.
    """

    feature: Feature
    ordinary: int
    missing: int
    stand_in: int
    sources: tuple[int, ...]


@dataclass(frozen=True)
class Wording:
    """`texts` are distinct. `features` has an entry for each of the model's, in the same order."""

    texts: tuple[str, ...]
    features: tuple[FeatureWording, ...]

    @classmethod
    def of(
        cls,
        features: Sequence[Feature],
        reasons: Mapping[str, str],
        missing_reasons: Mapping[str, str],
        derived_from: Mapping[str, Sequence[str]],
    ) -> Self:
        """All are by feature name. `reasons` speak of an ordinary value, so nothing else is given them."""
        names, found = [feature.name for feature in features], dict[str, tuple[int, str]]()

        def place(text: str) -> int:
            return found.setdefault(" ".join(text.casefold().split()), (len(found), text))[0]

        worded = []
        for name, feature in zip(names, features, strict=True):
            subject, given = readable_name(name), missing_reasons.get(name)
            absent = "Could not work out" if name in derived_from else "No information on"
            ordinary, missing = place(reasons[name]), place(given or f"{absent} {subject}")
            if feature.categorical:
                stand_in = place(f"Unrecognised value for {subject}")
            else:
                stand_in = (
                    place(given or f"No figure on record for {subject}") if feature.special_codes else missing
                )
            read = [names.index(each) for each in derived_from.get(name, ()) if each in names and not given]
            worded.append(FeatureWording(feature, ordinary, missing, stand_in, tuple(read)))
        return cls(tuple(text for _, text in found.values()), tuple(worded))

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

        for each, found, contribution in zip(self.features, cases, contributions.T, strict=True):
            tagged = entrant(contribution, each.ordinary)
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
