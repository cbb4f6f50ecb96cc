"""Fit the points of all bins together, shrunk towards a prior, and keeping given orders among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit

# The penalties that are tried. Beside one, a bin is believed by half where its loans' p (1 - p) add up to as much.
_PENALTIES = 10 ** np.arange(0.5, 4.1, 0.25)
_TOLERANCE, _MOST_STEPS = 1e-4, 50
# The curvature costs most, and hardly changes over steps smaller than this.
_SMALL_STEP = 0.3


@dataclass(frozen=True)
class Block:
    """One term's cells. Figures are log-odds of being good, and a cell that is not `free` stays at its `prior`.

    `cells` has each row's. In each row of `orders`, the first cell may not get more than the second. `pull` is how
    far a cell's prior moved for each good that it holds beyond those expected, which is 0 if it was not fitted.
    """

    cells: np.ndarray
    prior: np.ndarray
    free: np.ndarray
    orders: np.ndarray
    pull: np.ndarray


class JointFit:
    """Penalised logistic regression by Newton's method, with a column for the intercept and one for each free cell.

    A `link` gives the log-odds that each row's sum stands for, and their slope. Without one, they are the sum.
    """

    def __init__(self, blocks: Sequence[Block], good: np.ndarray, weights: np.ndarray) -> None:
        self.blocks, self.good, self.weights = blocks, good, weights
        self._starts = np.cumsum([1, *(len(block.prior) for block in blocks)])
        self.free = np.concatenate([[True], *(block.free for block in blocks)])
        self._block_of = np.repeat(np.arange(-1, len(blocks)), np.diff([0, *self._starts]))[self.free]
        self.prior = np.concatenate([[0.0], *(block.prior for block in blocks)])
        orders = (block.orders + start for block, start in zip(blocks, self._starts, strict=False))
        self._orders = np.concatenate([np.empty((0, 2), np.intp), *orders])
        self.through(None)

    def through(self, link: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]] | None) -> None:
        self._link = link
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def _linked(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
        return self._link(sums) if self._link else (sums, 1.0)

    def log_odds(self, intercept: float, values: Sequence[np.ndarray]) -> np.ndarray:
        total = np.full(len(self.good), intercept)
        for block, own in zip(self.blocks, values, strict=True):
            total += own.take(block.cells)
        return total

    def apart(self, flat: np.ndarray) -> tuple[float, list[np.ndarray]]:
        return float(flat[0]), np.split(flat, self._starts)[1:-1]

    def sums(self, amounts: np.ndarray) -> np.ndarray:
        by_cell = (np.bincount(block.cells, amounts, len(block.prior)) for block in self.blocks)
        return np.concatenate([[amounts.sum()], *by_cell])

    def ridge(self, penalties: Sequence[float]) -> np.ndarray:
        """Each column's penalty, from each block's."""
        return np.array([0, *penalties])[self._block_of + 1]

    def rises(self) -> np.ndarray:
        """A row for each order. Its product with all the values is negative where that is broken."""
        rises, rows = np.zeros((len(self._orders), len(self.prior))), np.arange(len(self._orders))
        rises[rows, self._orders[:, 0]], rises[rows, self._orders[:, 1]] = -1, 1
        return rises

    def levelled(self, flat: np.ndarray) -> np.ndarray:
        """Cells that the orders hold level must be exactly so, or rounding could part them the wrong way."""
        low, high = self._orders.T
        while (broken := flat[low] > flat[high]).any():
            np.minimum.at(flat, low[broken], flat[high[broken]])
        return flat

    def curvature(self, flat: np.ndarray) -> np.ndarray:
        return self._slope_and_curvature(flat, self.log_odds(*self.apart(flat)))[1]

    def _slope_and_curvature(self, flat: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_odds, rise = self._linked(sums)
        chance = expit(log_odds)
        if self._last is None or np.abs(flat - self._last[0]).max() > _SMALL_STEP:
            spread = self.weights * rise**2 * chance * (1 - chance)
            upper = np.diag(own := self.sums(spread))
            upper[0] = own
            spans = [slice(*ends) for ends in zip(self._starts, self._starts[1:], strict=False)]
            for (first, rows), (second, columns) in combinations(zip(self.blocks, spans, strict=True), 2):
                shape = len(first.prior), len(second.prior)
                both = np.bincount(first.cells * shape[1] + second.cells, spread, shape[0] * shape[1])
                upper[rows, columns] = both.reshape(shape)
            self._last = flat, (upper + np.triu(upper, 1).T)[np.ix_(self.free, self.free)]
        return self.sums(self.weights * rise * (self.good - chance))[self.free], self._last[1]

    def best_penalty(
        self, intercept: float, values: Sequence[np.ndarray], settled: Sequence[float] = (), charge: float = 1
    ) -> float:
        """The penalty of least leave-one-out loss, for the blocks after those whose penalties are `settled`.

        Near `values`, where those blocks are at their priors, the loss is quadratic. So what leaving each loan out
        would do, to the prior as well, has a closed form, which needs no folds and no more passes over the rows.
        Cells that were picked for how well they fit flatter themselves more, and are charged `charge` times for it.
        """
        flat = np.concatenate([[intercept], *values])
        slope, curvature = self._slope_and_curvature(flat, self.log_odds(intercept, values))
        own = self._block_of >= len(settled)
        if not own.any():
            return float(_PENALTIES[-1])
        others = curvature[np.ix_(~own, ~own)] + np.diag(np.array([0, *settled])[self._block_of[~own] + 1])
        across = curvature[np.ix_(own, ~own)]
        sizes, axes = np.linalg.eigh(curvature[np.ix_(own, own)] - across @ np.linalg.solve(others, across.T))
        pull = np.concatenate([[0.0], *(block.pull for block in self.blocks)])[self.free][own] @ axes**2
        sizes, penalty = sizes.clip(0), _PENALTIES[:, None]
        gain = (slope[own] @ axes) ** 2 * (sizes + 2 * penalty) / (2 * (sizes + penalty) ** 2)
        optimism = sizes / (sizes + penalty) * (1 + penalty * pull)
        return float(_PENALTIES[(gain - charge * optimism).sum(axis=1).argmax()])

    def solve(
        self,
        intercept: float,
        values: Sequence[np.ndarray],
        penalties: Sequence[float],
        steps: int = _MOST_STEPS,
    ) -> tuple[float, list[np.ndarray]]:
        """The intercept and each block's values, from a start that keeps the orders."""
        flat, free = np.concatenate([[intercept], *values]), self.free
        ridge, rises = self.ridge(penalties), self.rises()

        def loss_at(tried: np.ndarray) -> tuple[float, np.ndarray]:
            log_odds = self._linked(sums := self.log_odds(*self.apart(tried)))[0]
            misfit = np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0) - self.good * log_odds
            return self.weights @ misfit + ridge @ (tried - self.prior)[free] ** 2 / 2, sums

        loss, sums = loss_at(flat)
        for _ in range(steps):
            slope, curvature = self._slope_and_curvature(flat, sums)
            step = np.zeros(len(flat))
            slope -= ridge * (flat - self.prior)[free]
            step[free] = _newton_step(slope, curvature + np.diag(ridge), rises[:, free], rises @ flat)
            while np.abs(step).max() > _TOLERANCE and (found := loss_at(flat + step))[0] > loss:
                step /= 2
            flat = flat + step
            if np.abs(step).max() <= _TOLERANCE:
                break
            loss, sums = found
        return self.apart(self.levelled(flat))


def _newton_step(slope: np.ndarray, curvature: np.ndarray, rises: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The step to the top of the quadratic, among those with `room + rises @ step` nowhere under 0.

    That is a least-distance problem, which Lawson and Hanson solve by non-negative least squares. Only the orders
    that a step has broken enter it.
    """
    factor = cho_factor(curvature, lower=True, check_finite=False)
    best = step = cho_solve(factor, slope, check_finite=False)
    held = np.zeros(len(room), dtype=bool)
    while (broken := ~held & (room + rises @ step < -1e-10)).any():
        held |= broken
        normals = solve_triangular(factor[0], rises[held].T, lower=True, check_finite=False)
        system = np.vstack([normals, -(room[held].clip(0) + rises[held] @ best)])
        target = np.append(np.zeros(len(slope)), 1.0)
        residual = system @ nnls(system, target, maxiter=20 * held.sum())[0] - target
        step = best - solve_triangular(factor[0], residual[:-1] / residual[-1], lower=True, trans="T")
    return step
