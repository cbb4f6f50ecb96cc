"""All that can be said of one feature."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from credit_models.features import Feature
from credit_models.scoring.names import spelled_out

if TYPE_CHECKING:
    from credit_models.scoring.harm import Harm


_UNIT = r"(?:number of )?(?:minutes|hours|days|weeks|months|years|time)"
_SINCE = re.compile(rf"{_UNIT} since (.+)")
_TIME_SPENT = re.compile(rf"((?:average |total )?){_UNIT} ((?:in|at|on(?! time)) \D+|employed)")
_LENGTH = r"(?:\D+ )?(?<!long )(?<!short )(?:term|tenure|tenor|duration|length)"
_DURATION = re.compile(rf"({_LENGTH}|(?:duration|length) of \D+?)(?: (?:in )?{_UNIT})?")


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _amount(subject: str) -> tuple[str, str, str]:
    """The subject, then what is said of too low a value and of too high a one."""
    return subject, f"{subject} too low", f"{subject} too high"


def _time(subject: str) -> tuple[str, str, str] | None:
    """The same for a subject that is a length of time."""
    if since := _SINCE.fullmatch(subject):
        event = re.sub(r"^(most recent|recent|latest)\b", "last", since[1])
        return f"time since {event}", f"{event} too recent", f"time since {event} too long"
    if spent := _TIME_SPENT.fullmatch(subject):
        subject = f"{spent[1]}time {spent[2]}"
    elif duration := _DURATION.fullmatch(subject):
        subject = duration[1]
    else:
        return None
    return subject, f"{subject} too short", f"{subject} too long"


def may_be_no_time(values: np.ndarray) -> bool:
    """Whether ordinary values may count backwards, or have a heap at 0 that stands for `never`."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return False
    return bool(distinct[0] < 0 or (distinct[0] == 0 and counts[0] > 2 * counts[1:].max()))


def for_missing(subject: str, *, derived: bool) -> str:
    return f"{'Could not work out' if derived else 'No information on'} {subject}"


@dataclass(frozen=True)
class Phrases:
    """`text` serves an ordinary value, unless that is over `pivot` and there is a text for `above`.

    `stand_in` serves a number's special codes, or a category that is unseen. With `own_missing`, a derived
    feature keeps its `missing` text even where the cause is a blank in another feature.
    The `safest` value is never a reason.
    """

    text: str
    missing: str
    stand_in: str
    own_missing: bool = False
    above: str | None = None
    pivot: float = 0.0
    code: str | None = None
    missing_code: str | None = None
    safest: float | None = None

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
        literal: bool = False,
    ) -> Self:
        """Without a `text`, the name in words and the way that the value hurt. `may_name` allows a category's.

        A `literal` value is high or low even if its name is that of a length of time.
        """
        subject = spelled_out(feature.name)
        title = _capitalised(subject)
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
        named, too_low, too_high = _amount(subject) if literal else _time(subject) or _amount(subject)
        # A count or an amount may be 0, which reports nothing. Some files give 0 months since an event that never
        # happened, so it is the time that is reported, not the event.
        is_reported = harm.any_value and _SINCE.fullmatch(subject)
        vague = f"reported {named}" if is_reported else f"{named} in a higher-risk range"
        low, high = (
            _capitalised(too_low if harm.low else vague),
            _capitalised(too_high if harm.high else vague),
        )
        if (harm.low and harm.high) or harm.in_part:
            return replace(phrases, text=low, above=high, pivot=harm.pivot)
        return replace(phrases, text=low if harm.low else high)
