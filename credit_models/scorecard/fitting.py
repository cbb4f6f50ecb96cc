"""From the classic regression's points to the finished card."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from credit_models.scorecard.card import Card
from credit_models.scorecard.characteristic import Characteristic
from credit_models.scorecard.joint import Block, JointFit
from credit_models.scorecard.pairs import Pair, find_pairs
from credit_models.scorecard.rounding import whole_points
from credit_models.scorecard.selection import balancing_shift
from credit_models.scoring.policy import Scaling
from credit_models.training_set import TrainingSet

# Log-odds that differ by no more than these make no difference: between neighbours, and as a feature's spread.
_SAME_BIN, _FLAT_FEATURE = 0.035, 0.015
_PAIR_CHARGE = 2.0


@dataclass
class Draft:
    """A card in the making, and the rows that it is fitted on. `dropped` says why a feature has left it."""

    data: TrainingSet
    scaling: Scaling
    own: list[Characteristic]
    forced: set[str]
    pairs: list[Pair] = field(default_factory=list)
    dropped: dict[str, str] = field(default_factory=dict)
    penalties: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._rows = self.data.select([each.bins.feature for each in self.own])
        self._weights = self.data.fit_weights

    def fit_jointly(self, shrinkage: float | None) -> None:
        """Fit, take out what makes no difference, and fit what is left."""
        fit = self._joint_fit()
        start = self._start(fit)
        penalty = self.penalties["features"] = fit.best_penalty(*start) if shrinkage is None else shrinkage
        self._adopt(fit.solve(*start, [penalty] * len(self.own))[1])
        if self._simplify(_SAME_BIN * self.scaling.factor):
            fit = self._joint_fit()
            self._adopt(fit.solve(*self._start(fit), [penalty] * len(self.own))[1])

    def add_pairs(self, most: int) -> None:
        """Under the classic regression, the features' own points stay as they are."""
        joint = "features" in self.penalties
        fit = self._joint_fit()
        self.pairs = find_pairs(
            self.own, fit.blocks, self._rows, expit(fit.log_odds(*self._start(fit))), most
        )
        if not self.pairs:
            return
        own = fit.blocks if joint else [_held(block) for block in fit.blocks]
        fit = JointFit([*own, *(pair.block for pair in self.pairs)], ~self.data.bad, self._weights)
        start, settled = self._start(fit), [self.penalties.get("features", 1.0)] * len(own)
        self.penalties["pairs"] = fit.best_penalty(*start, settled, _PAIR_CHARGE)
        values = fit.solve(*start, settled + [self.penalties["pairs"]] * len(self.pairs))[1]
        if joint:
            self._adopt(values[: len(own)])
        found = zip(self.pairs, values[len(own) :], strict=True)
        self.pairs = [pair.with_points(self.scaling.factor * each) for pair, each in found]

    def finish(self, whole: bool) -> Card:
        """Apply the rules, round, and set the base points so that the mean PD is the bad rate."""
        if whole:
            self._drop_flat_features()
        # What the elderly gain comes out of the base points.
        self.own = [each.with_age_rule(whole=False) for each in self.own]
        if whole:
            self._round()
        base = self._balanced()[0]
        # A rule for blanks moves nobody else's PD. The age rule follows, so that no blank can outrank the elderly.
        self.own = [each.with_missing_rule().with_age_rule(whole) for each in self.own]
        if whole:
            self.own = [each.merged(0) for each in self.own]
        terms = (*(each.term() for each in self.own), *(pair.with_missing_rules() for pair in self.pairs))
        return Card(round(base) if whole else base, terms, self.scaling, whole)

    def _joint_fit(self) -> JointFit:
        blocks = [
            each.block(column, self.scaling.factor)
            for each, column in zip(self.own, self._rows.values.T, strict=True)
        ]
        return JointFit(blocks, ~self.data.bad, self._weights)

    def _start(self, fit: JointFit) -> tuple[float, list[np.ndarray]]:
        points = [*(each.points for each in self.own), *(pair.term.points for pair in self.pairs)]
        values = [each / self.scaling.factor for each in points]
        return -balancing_shift(-fit.log_odds(0.0, values), self.data.bad, self._weights), values

    def _adopt(self, values: list[np.ndarray]) -> None:
        self.own = [
            each.with_points(self.scaling.factor * own) for each, own in zip(self.own, values, strict=True)
        ]

    def _simplify(self, within: float) -> bool:
        before = [len(each.bins) for each in self.own]
        self.own = [each.merged(within) for each in self.own]
        self._drop_flat_features()
        return before != [len(each.bins) for each in self.own]

    def _drop_flat_features(self, spread: float = _FLAT_FEATURE) -> None:
        """Those whose points hardly vary between applicants, and nowhere by much."""
        needed = self.forced | {feature.name for pair in self.pairs for feature in pair.term.features}
        for each in self.own:
            points, totals = each.points / self.scaling.factor, each.counts.totals
            flat = np.cov(points, aweights=totals, ddof=0) <= spread**2 + 1e-12
            if flat and np.ptp(points[totals > 0]) <= 15 * spread and each.bins.feature.name not in needed:
                self.dropped[each.bins.feature.name] = "its points make no difference beside the others"
        if any(each.bins.feature.name in self.dropped for each in self.own):
            self.own = [each for each in self.own if each.bins.feature.name not in self.dropped]
            self._rows = self.data.select([each.bins.feature for each in self.own])

    def _balanced(self) -> tuple[float, list[np.ndarray]]:
        """The base points at which the mean PD is the bad rate; and for each term, how much that turns on each cell."""
        terms = (*(each.term() for each in self.own), *(pair.term for pair in self.pairs))
        card = Card(0, terms, self.scaling, whole=False)
        log_odds = card.log_odds(self._rows.values)
        shift = balancing_shift(log_odds, self.data.bad, self.data.weights)
        chance = expit(log_odds + shift)
        spread = self.data.weights * chance * (1 - chance)
        cells = zip(terms, card.cells(self._rows.values), strict=True)
        return -self.scaling.factor * shift, [
            np.bincount(own, spread, len(term.points)) for term, own in cells
        ]

    def _round(self) -> None:
        base, weights = self._balanced()
        exact = [*(each.points for each in self.own), *(pair.term.points for pair in self.pairs)]
        rounded = whole_points(base, exact, weights)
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
