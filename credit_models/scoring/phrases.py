"""All that can be said of one feature."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from credit_models.features import Feature
from credit_models.scoring.names import spelled_out

if TYPE_CHECKING:
    from credit_models.scoring.harm import Harm


def for_missing(subject: str, *, derived: bool) -> str:
    return f"{'Could not work out' if derived else 'No information on'} {subject}"


@dataclass(frozen=True)
class Phrases:
    """`text` serves an ordinary value, unless that is over `pivot` and there is a text for `above`.

    `stand_in` serves a number's special codes, or a category that is unseen. With `own_missing`, a derived
    feature keeps its `missing` text even where the cause is a blank in another feature.
    """

    text: str
    missing: str
    stand_in: str
    own_missing: bool = False
    above: str | None = None
    pivot: float = 0.0
    code: str | None = None
    missing_code: str | None = None

    @classmethod
    def around(cls, feature: Feature, subject: str, text: str, missing: str | None, derived: bool) -> Self:
        """With words about `subject` for whatever has none."""
        blank = missing or for_missing(subject, derived=derived)
        if feature.categorical:
            stand_in = f"Unrecognised value for {subject}"
        else:
            stand_in = (missing or f"No figure on record for {subject}") if feature.special_codes else blank
        return cls(text, blank, stand_in, own_missing=bool(missing))

    @classmethod
    def of(
        cls,
        feature: Feature,
        harm: "Harm",
        text: str | None = None,
        missing: str | None = None,
        *,
        derived: bool = False,
        may_name: bool = True,
    ) -> Self:
        """Without a `text`, the name in words and the way that the value hurt. `may_name` allows a category's."""
        subject = spelled_out(feature.name)
        title = subject[:1].upper() + subject[1:]
        phrases = cls.around(feature, subject, text or "", missing, derived)
        if text:
            return phrases
        if feature.categorical and may_name and len(feature.categories) == 2:
            first, second = (
                f"{title}: {({'true': 'yes', 'false': 'no'}).get(each, each)}" for each in feature.categories
            )
            return replace(phrases, text=first, above=second, pivot=0.5)
        if feature.categorical:
            return replace(phrases, text=f"{title} in a higher-risk group")
        vague = (
            f"A figure is on record for {subject}" if harm.any_value else f"{title} in a higher-risk range"
        )
        low, high = f"{title} too low" if harm.low else vague, f"{title} too high" if harm.high else vague
        if (harm.low and harm.high) or harm.in_part:
            return replace(phrases, text=low, above=high, pivot=harm.pivot)
        return replace(phrases, text=low if harm.low else high)
