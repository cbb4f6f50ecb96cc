"""From the classic regression's points to the finished card."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from credit_models.scorecard.card import Card
from credit_models.scorecard.characteristic import Characteristic
from credit_models.scorecard.diagnostics import redundant_blocks
from credit_models.scorecard.joint import Block, JointFit
from credit_models.scorecard.link import Link, is_bent, with_curve
from credit_models.scorecard.pairs import Pair, find_pairs
from credit_models.scorecard.rounding import whole_points
from credit_models.scorecard.selection import balancing_shift
from credit_models.scoring.policy import Scaling
from credit_models.training_set import TrainingSet

# Log-odds that differ by no more than these make no difference: between neighbours, and as a feature's spread.
_SAME_BIN, _FLAT_FEATURE = 0.035, 0.015
# A pair's cells were picked from many for how well they fit, so cross-validation counts their optimism twice.
_PAIR_CHARGE = 2.0
# The curve and the points are fitted in turn, the points by so many of Newton's steps.
_ROUNDS, _STEPS_A_ROUND = 4, 2
_NO_DIFFERENCE = "its points make no difference beside the others"


@dataclass
class Draft:
    """A card in the making, and the rows that it is fitted on. `dropped` says why a feature has left it.

    A `curved` card's sums are `margin` log-odds under those that would give the bad rate on a straight scale.
    """

    data: TrainingSet
    scaling: Scaling
    own: list[Characteristic]
    forced: set[str]
    pairs: list[Pair] = field(default_factory=list)
    dropped: dict[str, str] = field(default_factory=dict)
    penalties: dict[str, float] = field(default_factory=dict)
    curved: bool = False
    margin: float = 0.0

    def __post_init__(self) -> None:
        self._take(self.own)
        self._weights = self.data.fit_weights

    def fit_jointly(self, shrinkage: float | None) -> None:
        """Fit, take out what makes no difference, and fit what is left."""
        self._fit = self._new_fit()
        self.penalties["features"] = shrinkage or self._fit.best_penalty(*self._start())
        self._solve()
        self._mark_redundant_features()
        if self._simplify(_SAME_BIN * self.scaling.factor):
            self._fit = self._new_fit()
            self._solve()

    def add_pairs(self, most: int, spare: list[Characteristic]) -> None:
        """A `spare` feature joins the card if a pair needs it. Under the classic regression, no own points move."""
        self._take(self.own + spare)
        self._fit = self._new_fit()
        chance = expit(self._fit.log_odds(*self._start()))
        self.pairs = find_pairs(self.own, self._fit.blocks, self._rows, chance, most)
        self._take([each for each in self.own if each.slope or each.bins.feature.name in self._needed])
        self._fit = self._new_fit()
        if self.pairs:
            blocks, joint = zip(self.own, self._fit.blocks, strict=True), "features" in self.penalties
            own = [block if joint and each.slope else _held(block) for each, block in blocks]
            self._fit = JointFit([*own, *(pair.block for pair in self.pairs)], self._fit.good, self._weights)
            settled = self._by_block()[: len(self.own)]
            self.penalties["pairs"] = self._fit.best_penalty(*self._start(), settled, _PAIR_CHARGE)
            self._solve()

    def is_bent(self) -> bool:
        """Whether a straight scale misses the bad rates at some level of risk."""
        return is_bent(self._fit.log_odds(*self._start()), self._fit.good, self._weights)

    def bend(self) -> None:
        """Fit the points through a curve."""
        fit, (intercept, values) = self._fit, self._start()
        sums = fit.log_odds(intercept, values)
        for _ in range(_ROUNDS):
            fit.through(link := Link.fit(sums, fit.good, fit.weights))
            intercept, values = fit.solve(intercept, values, self._by_block(), _STEPS_A_ROUND)
            sums = fit.log_odds(intercept, values)
        # Any multiple of the points would do. With this one, the straight scale is nearest for most applicants.
        stretch, level = np.polyfit(sums, link(sums)[0], 1, w=np.sqrt(fit.weights))
        self._adopt([stretch * each for each in values])
        self.curved, self.margin = True, self._start()[0] - stretch * intercept - level
        self._simplify(_SAME_BIN * self.scaling.factor)

    def finish(self, whole: bool) -> Card:
        """Apply the rules, round, and set the base points so that the mean PD is the bad rate."""
        self._centre()
        self.own = [each.with_gaps_filled() for each in self.own]
        if whole:
            self._drop_flat_features()
        # What the elderly gain comes out of the base points.
        self.own = [each.with_age_rule(whole=False) for each in self.own]
        if whole:
            self._round()
        base, scaling = round(self._balanced()[0], 0 if whole else 9), self.scaling
        if self.curved:
            scaling = with_curve(
                scaling, base + self._card().sums(self._rows.values), self.data.bad, self._weights
            )
        # A rule for blanks moves nobody else's PD. The age rule follows, so that no blank can outrank the elderly.
        self.own = [each.with_missing_rule().with_age_rule(whole) for each in self.own]
        if whole:
            self.own = [each.merged(0) for each in self.own]
        terms = (*(each.term() for each in self.own), *(pair.with_missing_rules() for pair in self.pairs))
        return Card(round(base) if whole else base, terms, scaling, whole)

    def verdict(self, name: str) -> dict[str, Any]:
        """What has changed since this candidate was selected, or was not."""
        if name in self.dropped:
            return {"kept": False, "why": self.dropped[name]}
        spare = any(each.bins.feature.name == name and not each.slope for each in self.own)
        return (
            {"kept": True, "why": "it has points only in a pair"} if spare and name not in self.forced else {}
        )

    def _take(self, own: list[Characteristic]) -> None:
        places = {feature.name: at for at, feature in enumerate(self.data.features)}
        self.own = sorted(own, key=lambda each: places[each.bins.feature.name])
        self._rows = self.data.select([each.bins.feature for each in self.own])

    @property
    def _needed(self) -> set[str]:
        return self.forced | {feature.name for pair in self.pairs for feature in pair.term.features}

    def _new_fit(self) -> JointFit:
        columns = zip(self.own, self._rows.values.T, strict=True)
        blocks = [each.block(column, self.scaling.factor) for each, column in columns]
        return JointFit(blocks, 1.0 - self.data.bad, self._weights)

    def _by_block(self) -> list[float]:
        kinds = ["features"] * len(self.own) + ["pairs"] * len(self.pairs)
        return [self.penalties.get(kind, 0.0) for kind in kinds]

    def _points(self) -> list[np.ndarray]:
        return [*(each.points for each in self.own), *(pair.term.points for pair in self.pairs)]

    def _start(self) -> tuple[float, list[np.ndarray]]:
        values = [each / self.scaling.factor for each in self._points()]
        return -balancing_shift(-self._fit.log_odds(0.0, values), self.data.bad, self._weights), values

    def _solve(self) -> None:
        self._adopt(self._fit.solve(*self._start(), self._by_block())[1])

    def _adopt(self, log_odds: list[np.ndarray]) -> None:
        points = (self.scaling.factor * each for each in log_odds)
        self.own = [each.with_points(next(points)) for each in self.own]
        self.pairs = [pair.with_points(next(points)) for pair in self.pairs]

    def _centre(self) -> None:
        """A joint fit leaves each term's level to chance. But 0, which unseen values get, must be the average's."""
        factor, odds = self.scaling.factor, logit(np.average(self.data.bad, weights=self.data.weights))
        for at, each in enumerate(self.own if "features" in self.penalties else ()):
            if (weights := each.counts.pooled.totals * each.trusted).any():
                shift = balancing_shift(
                    odds - each.points / factor, np.full(len(weights), expit(odds)), weights
                )
                self.own[at] = each.with_points(each.points - factor * shift * each.trusted)
        self.pairs = [pair.centred() for pair in self.pairs]

    def _mark_redundant_features(self) -> None:
        names, (intercept, values) = [each.bins.feature.name for each in self.own], self._start()
        flat, forced = np.concatenate([[intercept], *values]), [name in self.forced for name in names]
        for at, p_value in redundant_blocks(self._fit, flat, forced).items():
            self.dropped[names[at]] = f"{_NO_DIFFERENCE} (p = {p_value:.2g})"

    def _simplify(self, within: float) -> bool:
        before = [len(each.bins) for each in self.own]
        self.own = [each.merged(within) for each in self.own]
        self._drop_flat_features()
        return before != [len(each.bins) for each in self.own]

    def _drop_flat_features(self, spread: float = _FLAT_FEATURE) -> None:
        """Those whose points hardly vary between applicants, and nowhere by much."""
        needed = self._needed
        for each in self.own:
            points, totals = each.points / self.scaling.factor, each.counts.totals
            flat = np.cov(points, aweights=totals, ddof=0) <= spread**2 + 1e-12
            if flat and np.ptp(points[totals > 0]) <= 15 * spread and each.bins.feature.name not in needed:
                self.dropped.setdefault(each.bins.feature.name, _NO_DIFFERENCE)
        if any(each.bins.feature.name in self.dropped for each in self.own):
            self._take([each for each in self.own if each.bins.feature.name not in self.dropped])

    def _card(self) -> Card:
        terms = (*(each.term() for each in self.own), *(pair.term for pair in self.pairs))
        return Card(0, terms, self.scaling, whole=False)

    def _balanced(self) -> tuple[float, list[np.ndarray]]:
        """The base points at which the mean PD is the bad rate; and for each term, how much that turns on each cell."""
        card = self._card()
        log_odds = card.log_odds(self._rows.values)
        shift = balancing_shift(log_odds, self.data.bad, self.data.weights) + self.margin
        chance = expit(log_odds + shift)
        spread = self.data.weights * chance * (1 - chance)
        cells = zip(card.terms, card.cells(self._rows.values), strict=True)
        return -self.scaling.factor * shift, [
            np.bincount(own, spread, len(term.points)) for term, own in cells
        ]

    def _round(self) -> None:
        base, weights = self._balanced()
        rounded = whole_points(base, self._points(), weights)
        self.pairs = [
            pair.with_points(each) for pair, each in zip(self.pairs, rounded[len(self.own) :], strict=True)
        ]
        self.pairs = [pair for pair in self.pairs if pair.term.points.any()]
        self.own = [
            replace(each, points=own).with_age_rule(True)
            for each, own in zip(self.own, rounded, strict=False)
        ]
        self._drop_flat_features(0)


def _held(block: Block) -> Block:
    return replace(block, free=np.zeros_like(block.free), orders=block.orders[:0])
