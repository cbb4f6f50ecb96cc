"""The bins of highest IV under limits on count, size and trend, by dynamic programming."""

from dataclasses import dataclass

import numpy as np

from credit_models.binning.evidence import Evidence
from credit_models.binning.rules import BinningRule
from credit_models.binning.statistics import woe_and_iv

# The directions in which the bad rate moves, in turn. 0 is either.
_PHASES = {"ascending": (1,), "descending": (-1,), "peak": (1, -1), "valley": (-1, 1), "none": (0,)}
# The searches behind each trend that leaves the direction open.
_TRIED = {"auto": ("peak", "valley"), "monotonic": ("ascending", "descending")}
# A turn always fits at least as well, so it must earn its place: twice the log-likelihood that it gains
# must exceed this. Searching a few hundred pre-bins of pure noise seldom gains as much.
_TURN_EVIDENCE = 15.0


@dataclass(frozen=True)
class _Segments:
    """The IV and bad rate of the bin from pre-bin i up to pre-bin j, at [i, j]. Forbidden bins have IV -inf."""

    iv: np.ndarray
    rate: np.ndarray


def optimal_starts(prebins: Evidence, rule: BinningRule) -> list[int]:
    """The pre-bins at which the second and later bins start."""
    segments = _segments(prebins, rule)
    if segments.iv[0, -1] == -np.inf:
        return []
    trends = _TRIED.get(rule.trend, (rule.trend,))
    tables = {_PHASES[trend]: _solve(segments, _PHASES[trend], rule.max_bins) for trend in trends}

    def best_within(count: int) -> list[int]:
        solutions = [_trace_back(best[:count], segments.rate, phases) for phases, best in tables.items()]
        return max(solutions, key=lambda solution: solution[0])[1]

    if rule.trend != "auto":
        return best_within(2)
    # The first phase of a peak is the ascending search, and that of a valley the descending one.
    monotonic, turning = best_within(1), best_within(2)
    gain = prebins.merged(turning).deviance - prebins.merged(monotonic).deviance
    return turning if gain > _TURN_EVIDENCE else monotonic


def _segments(prebins: Evidence, rule: BinningRule) -> _Segments:
    spans = prebins.spans()
    allowed = rule.big_enough(spans)
    iv = woe_and_iv(spans.goods, spans.bads, prebins.all_goods, prebins.all_bads)[1]
    # Rounding error must not pass for a trend between equal rates.
    return _Segments(np.where(allowed, iv, -np.inf), np.where(allowed, spans.rates.round(12), 0.0))


def _solve(segments: _Segments, phases: tuple[int, ...], max_bins: int) -> np.ndarray:
    """`best[phase, k, i, j]` is the highest IV of k + 1 bins over the first j pre-bins, the last from pre-bin i."""
    end = len(segments.iv) - 1
    best = np.full((len(phases), min(max_bins, end), end + 1, end + 1), -np.inf)
    best[0, 0, 0] = segments.iv[0]
    # A first column of -inf serves the bins that no earlier one may precede.
    leading = np.full((best.shape[1] - 1, end + 1), -np.inf)
    allowed = segments.iv > -np.inf
    for start in np.flatnonzero(allowed.any(axis=0) & allowed.any(axis=1)):
        before, after = segments.rate[:start, start], segments.rate[start, start + 1 :]
        reachable = best[0, :-1, :start, start]
        for phase, direction in enumerate(phases):
            if phase:
                reachable = np.maximum(reachable, best[phase, :-1, :start, start])
            ranks = direction * before
            order = ranks.argsort()
            np.maximum.accumulate(reachable.take(order, axis=1), axis=1, out=leading[:, 1 : start + 1])
            usable = ranks[order].searchsorted(direction * after) if direction else [start]
            best[phase, 1:, start, start + 1 :] = (
                leading.take(usable, axis=1) + segments.iv[start, start + 1 :]
            )
    return best


def _trace_back(best: np.ndarray, rate: np.ndarray, phases: tuple[int, ...]) -> tuple[float, list[int]]:
    stop = best.shape[-1] - 1
    final = best[..., stop].swapaxes(0, 1)
    # Rounding must not buy an extra bin, so take the fewest bins that reach the best IV.
    count, phase, start = map(int, np.argwhere(final >= final.max() - 1e-12)[0])
    starts = []
    for earlier in range(count - 1, -1, -1):
        starts.append(start)
        direction = phases[phase]
        follows = (direction * rate[:, start] < direction * rate[start, stop]) | (direction == 0)
        options = np.where(follows, best[: phase + 1, earlier, :, start], -np.inf)
        stop = start
        phase, start = map(int, np.unravel_index(options.argmax(), options.shape))
    return float(final.max()), starts[::-1]
