"""Signs that a column has broken: blank, unseen, collapsed to one value, or in another unit.

A downturn moves many accounts a little, and leaves a column's blanks, vocabulary and order of magnitude alone.
So each sign needs a large share of the rows, and a change far beyond chance. A rule turns on a few rows, so
for the values that it reads, the change alone is enough.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np
from scipy.stats import hypergeom

from credit_models.binning.bins import number_label
from credit_models.features import UNSEEN, Feature
from credit_models.integrity.distribution import RARE, Distribution, Watched
from credit_models.integrity.magnitudes import Magnitudes

_LARGE_SHARE, _MOST = 0.2, 0.5
# A share that falls to a tenth has vanished, and one that grows fivefold has surged.
_VANISHED, _SURGED = 0.1, 5
_NOTICEABLE_SHARE = 0.05
_OTHER_MAGNITUDE, _FAR_MAGNITUDE = 3, 10
_CHANCE = 1e-6
_UNITS = {12: "months and years", 100: "cents, or per cent and fractions", 1e3: "thousands", 1e6: "millions"}


@dataclass(frozen=True)
class Breakage:
    """`before` and `now` are the same figure, as text."""

    figure: str
    before: str
    now: str
    likely_cause: str


def find_breakage(feature: Feature, before: Distribution, now: Distribution) -> Breakage | None:
    """The first sign, if there is one. A categorical `feature` has the model's vocabulary, if the model reads it."""
    pair = _Pair(feature if isinstance(feature, Watched) else Watched(**asdict(feature)), before, now)
    signs = (pair.blank(), pair.unseen(), pair.replaced(), pair.collapsed(), pair.rescaled(), pair.silenced())
    return next((breakage for sign in signs for breakage in sign), None)


def _beyond_chance(before: float, rows_before: float, now: float, rows_now: float) -> bool:
    """Fisher's exact test of a rise in a share."""
    hits_before, hits_now = round(before * rows_before), round(now * rows_now)
    rows = round(rows_before) + round(rows_now)
    return bool(
        hypergeom.sf(hits_now - 1, rows, min(hits_before + hits_now, rows), round(rows_now)) < _CHANCE
    )


def _share(figure: str, before: float, now: float, likely_cause: str) -> Breakage:
    return Breakage(f"the share {figure}", f"{before:.1%}", f"{now:.1%}", likely_cause)


@dataclass(frozen=True)
class _Pair:
    feature: Watched
    before: Distribution
    now: Distribution

    def _rose(self, before: float, now: float) -> bool:
        return _beyond_chance(before, self.before.rows, now, self.now.rows)

    def _took_over(self, before: float, now: float, gain: float) -> bool:
        """Whether a share gained this much, or left next to nothing of the rest."""
        return (now - before > gain or 1 - now < _VANISHED * (1 - before)) and self._rose(before, now)

    def _vanished(self, had: float, left: float) -> bool:
        return left < _VANISHED * had and self._rose(1 - had, 1 - left)

    def _unseen_in(self, side: Distribution) -> dict[str, float]:
        feature, shares = self.feature, side.categories.items()
        if feature.categories:
            return {key: share for key, share in shares if feature.code_of(key) == UNSEEN}
        known = {*self.before.categories, *feature.named, RARE}
        return {key: share for key, share in shares if key not in known}

    @property
    def _was_constant(self) -> bool:
        """A column with one value for all, such as the month, may move on to another."""
        common = (share for key, share in self.before.categories.items() if key != RARE)
        return max([0, *self.before.single_values.values(), *common]) > 1 - 1e-9

    @property
    def _may_move_on(self) -> bool:
        feature = self.feature
        return self._was_constant and feature.categorical and not (feature.categories or feature.decides)

    def blank(self) -> Iterator[Breakage]:
        if self._took_over(self.before.missing, self.now.missing, _LARGE_SHARE):
            yield _share("missing", self.before.missing, self.now.missing, "a feed or a join has failed")

    def unseen(self) -> Iterator[Breakage]:
        if self._may_move_on:
            return
        # What is new may have been among the rare.
        before = sum(self._unseen_in(self.before).values()) + self.before.categories.get(RARE, 0)
        now = self._unseen_in(self.now)
        if self._took_over(before, sum(now.values()), _LARGE_SHARE):
            examples = ", ".join(map(repr, sorted(now, key=now.__getitem__, reverse=True)[:3]))
            cause = f"its categories were renamed or recoded, as in {examples}"
            figure = "that training never saw" if self.feature.categories else "in new categories"
            yield _share(figure, before, sum(now.values()), cause)

    def _values(self) -> dict[str, tuple[float, float]]:
        """Each single value that the drop has, with its share before and now."""
        now = self.now
        numbers = {
            number_label(v): (self.before.share_of(v), share) for v, share in now.single_values.items()
        }
        named = {
            repr(key): (self.before.categories.get(key, 0), share)
            for key, share in now.categories.items()
            if key != RARE
        }
        return numbers | named

    def replaced(self) -> Iterator[Breakage]:
        """A blank, code or category that has vanished, while something else took its rows."""
        before, now = self.before, self.now
        if self._may_move_on:
            return
        blank = {"blank": (before.missing, now.missing)}
        if self.feature.categorical:
            gone = {
                repr(key): (share, now.categories.get(key, 0))
                for key, share in before.categories.items()
                if key != RARE
            }
            come = {repr(key): (before.categories.get(key, 0), s) for key, s in self._unseen_in(now).items()}
        else:
            codes = {0, *self.feature.special_codes} & before.single_values.keys()
            gone = {
                number_label(code): (before.single_values[code], now.share_of(code)) for code in sorted(codes)
            }
            come = self._values()
        heir, (was, has) = max((blank | come).items(), key=lambda each: each[1][1] - each[1][0])
        for name, (had, left) in (blank | gone).items():
            vanished = (had >= _NOTICEABLE_SHARE or self.feature.decides) and self._vanished(had, left)
            if vanished and had / 2 < has - was < 2 * had and self._rose(was, has):
                yield _share(f"that is {name}", had, left, f"it is now written as {heir}")

    def collapsed(self) -> Iterator[Breakage]:
        if self._was_constant:
            return
        cause = "a default value stands in for the real ones"
        # Blanks aside, since a feed that fills a column may leave them as they were.
        present_before, present_now = 1 - self.before.missing, 1 - self.now.missing
        for name, (before, now) in self._values().items():
            surged = not self.feature.categorical and now > _SURGED * before
            alone = present_now - now < _VANISHED * (present_before - before) and now > before
            if self._took_over(before, now, _LARGE_SHARE if surged else _MOST) or (
                alone and self._rose(1 - present_before + before, 1 - present_now + now)
            ):
                exact = self.feature.categorical or not before or float(name) in self.before.single_values
                bound = f"{'' if exact else 'at most '}{before:.1%}"
                yield Breakage(f"the share that is {name}", bound, f"{now:.1%}", cause)

    def silenced(self) -> Iterator[Breakage]:
        """A value that a rule looks for has vanished, wherever its rows went."""
        before, now = self.before, self.now
        shares = {
            repr(key): (before.categories.get(key, 0), now.categories.get(key, 0))
            for key in sorted(self.feature.named)
        } | {
            number_label(each): (before.single_values.get(each, 0), now.share_of(each))
            for each in self.feature.named_numbers
        }
        for name, (had, left) in shares.items():
            if self._vanished(had, left):
                yield _share(
                    f"that is {name}", had, left, "it is coded anew, and a decision rule looks for it"
                )

    def rescaled(self) -> Iterator[Breakage]:
        """Amounts of another order of magnitude, or of the other sign."""
        before, now = (Magnitudes.of(self.feature, side) for side in (self.before, self.now))
        if before is None or now is None:
            return
        # One branch's accounts may be few, but they land far off, where next to none lay.
        for factor, share, surge in (
            (_OTHER_MAGNITUDE, _LARGE_SHARE, 1),
            (_FAR_MAGNITUDE, _NOTICEABLE_SHARE, _SURGED),
        ):
            for word, (_, was), (has, _) in (
                ("larger", before.above(before.largest), now.above(before.largest * factor)),
                ("smaller", before.below(before.smallest), now.below(before.smallest / factor)),
            ):
                moved = (has - was) * (has > surge * was)
                worst = moved.argmax()
                if moved[worst] > share and _beyond_chance(was[worst], before.rows, has[worst], now.rows):
                    yield _in_another_unit(before, now, word, moved[worst])
        for word, most, least in zip(
            ("negative", "positive"), before.with_sign()[1], now.with_sign()[0], strict=True
        ):
            if least - most > _MOST and _beyond_chance(most, before.rows, least, now.rows):
                yield _share(f"of its amounts that is {word}", most, least, "its sign was reversed")


def _in_another_unit(before: Magnitudes, now: Magnitudes, word: str, moved: float) -> Breakage:
    ratios = now.quartiles / before.quartiles
    ratios = ratios if word == "larger" else 1 / ratios
    cause = f"at least {moved:.0%} of its values are in another unit, which makes them {word}"
    if ratios.min() > _OTHER_MAGNITUDE:
        factor = float(np.median(ratios))
        units = [f", as with {name}" for size, name in _UNITS.items() if 2 / 3 < factor / size < 3 / 2]
        cause = (
            f"another unit, which makes its values about {_rounded(factor, 2)} times {word}{''.join(units)}"
        )
    was, now_is = (" to ".join(_rounded(end, 3) for end in side.quartiles[::2]) for side in (before, now))
    return Breakage("the middle half of its amounts", was, now_is, cause)


def _rounded(number: float, digits: int) -> str:
    return f"{float(f'{number:.{digits}g}'):,.12g}"
