"""Turn a model's raw scores into probabilities of default, using rows that it was not fitted on."""

from abc import abstractmethod
from copy import copy
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import minimize
from scipy.special import expit

from credit_models.safeguards.model import SafeguardedModel
from credit_models.training_set import TrainingSet

# With fewer rows than this in the rarest class, one slice is too noisy and too costly to give up.
CROSS_FIT_BELOW = 1000
FOLDS = 5
MIN_ROWS_PER_CLASS = FOLDS
SLICE_SHARE = 0.25
_CENTRING_ROWS = 20_000
# Further out, a float64 probability rounds to 1.
_MAX_LOG_ODDS = 30.0
_KNOT_SHARES = (0.005, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.995)
_MIN_KNOT_GAP = 0.01
_SLOPE_RANGE = (0.01, 1000.0)
_STIFFNESS = 4.0


@dataclass(frozen=True)
class CalibrationCurve:
    """A smooth, strictly rising map from raw to calibrated log-odds.

    Scores are measured in `scale`s from `centre`. The slope runs linearly between its positive values at
    the knots. Past the end knots there is little evidence, so the curve grows only logarithmically.
    """

    centre: float
    scale: float
    knots: list[float]
    slopes: list[float]
    intercept: float

    @classmethod
    def fit(cls, scores: np.ndarray, outcome: np.ndarray, weights: np.ndarray) -> Self:
        """Maximum likelihood, with a penalty on bends that leaves a straight line where rows are few."""
        totals = np.bincount(outcome, weights, minlength=2)
        # Weighing both outcomes equally puts knots among the defaults too, however rare they are.
        balanced = weights / totals[outcome.astype(np.intp)]
        points = np.quantile(scores, _KNOT_SHARES, weights=balanced, method="inverted_cdf")
        centre = float(np.median(points))
        spread = np.average(np.abs(scores.clip(points[0], points[-1]) - centre), weights=balanced)
        scale = max(float(spread), 1e-3)
        knots = _spaced((points - centre) / scale)
        ramps = _rise((scores - centre) / scale, _ramps(knots, np.eye(len(knots))))
        # Centred, the slopes leave the level to the intercept, which the search finds far easier.
        middle = np.average(ramps, axis=0, weights=balanced)
        ramps -= middle
        # Platt's softened targets keep the slopes finite when the scores separate the outcomes.
        targets = np.where(outcome, (totals[1] + 1) / (totals[1] + 2), 1 / (totals[0] + 2))
        # A bend is a ratio of slopes, so the curve can be steep where raw scores crowd together.
        bends = np.diff(np.eye(len(knots) + 1)[1:], axis=0)
        penalty = _STIFFNESS * bends.T @ bends

        def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
            """`terms` are the intercept and the logarithms of the slopes."""
            slopes = np.exp(terms[1:])
            log_odds = terms[0] + ramps @ slopes
            value = weights @ (np.logaddexp(0, log_odds) - targets * log_odds) + terms @ penalty @ terms / 2
            errors = weights * (expit(log_odds) - targets)
            gradient = np.append(errors.sum(), errors @ ramps * slopes) + penalty @ terms
            return value / totals.min(), gradient / totals.min()

        start = np.append(np.log(totals[1] / totals[0]), np.zeros(len(knots)))
        bounds = [(None, None), *[np.log(_SLOPE_RANGE)] * len(knots)]
        terms = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12}).x
        slopes = np.exp(terms[1:])
        return cls(centre, scale, knots, slopes.tolist(), float(terms[0] - middle @ slopes))

    @cached_property
    def _spline(self) -> BSpline:
        return _ramps(self.knots, np.array(self.slopes))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.intercept + _rise((scores - self.centre) / self.scale, self._spline)


def _spaced(points: np.ndarray) -> list[float]:
    """At least two knots, none of them nearly equal."""
    knots = [float(points[0])]
    for point in points[1:].tolist():
        if point - knots[-1] >= _MIN_KNOT_GAP:
            knots.append(point)
    return knots if len(knots) > 1 else [knots[0] - 1, knots[0] + 1]


def _ramps(knots: list[float], slopes: np.ndarray) -> BSpline:
    return BSpline([knots[0], *knots, knots[-1]], slopes, k=1).antiderivative()


def _rise(scores: np.ndarray, spline: BSpline) -> np.ndarray:
    low, high = spline.t[0], spline.t[-1]
    below, above = np.log1p(np.maximum(low - scores, 0)), np.log1p(np.maximum(scores - high, 0))
    tails = np.multiply.outer(above, spline(high, nu=1)) - np.multiply.outer(below, spline(low, nu=1))
    return spline(scores.clip(low, high)) + tails


def step_log_odds(log_probabilities: np.ndarray) -> np.ndarray:
    """Rows by classes less one: the log-odds of any default, then of a high default against a low one."""
    finite = np.nan_to_num(log_probabilities, nan=np.nan, neginf=np.log(np.finfo(float).tiny))
    worse = np.logaddexp.accumulate(finite[:, :0:-1], axis=1)[:, ::-1]
    return worse - finite[:, :-1]


class CalibratedModel(SafeguardedModel):
    """A kind whose raw probabilities rank applicants well but are not PDs.

    A subclass takes the option `calibrate` and implements the raw methods below, and `describe`. With
    `calibrate=False` the raw model is fitted on all rows and its probabilities are given as they are.
    """

    calibrate: bool = True

    @abstractmethod
    def _fit_raw(self, data: TrainingSet) -> None:
        """Fit afresh. It may narrow `features_`, and is also called on shallow copies, one per fold."""

    @abstractmethod
    def _raw_log_probabilities(self, values: np.ndarray) -> np.ndarray:
        """Rows by classes. Adding a constant to a row changes nothing, so they need no normalising."""

    @abstractmethod
    def _raw_contributions(self, values: np.ndarray) -> np.ndarray:
        """Rows by `features_`: the raw log-odds of default that each adds, from any origin."""

    @abstractmethod
    def _raw_state(self) -> dict[str, Any]:
        """As `_state`. The key `calibration` is taken."""

    @abstractmethod
    def _restore_raw(self, state: dict[str, Any]) -> None: ...

    def _raw_assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Raw log-probabilities and contributions together. Override this to share work between them."""
        return self._raw_log_probabilities(values), self._raw_contributions(values)

    @property
    def _distrusts_thin_values(self) -> bool:
        return self.calibrate

    def _fit(self, data: TrainingSet) -> None:
        self.curves_: list[CalibrationCurve] = []
        if self.calibrate:
            data.require_rows_per_class(MIN_ROWS_PER_CLASS, "Calibration")
            held, steps = self._fit_and_score_unseen(data)
            for step, scores in enumerate(steps.T):
                rows = (held.labels >= step) & (held.weights > 0)
                weights = held.take(rows).fit_weights
                self.curves_.append(CalibrationCurve.fit(scores[rows], held.labels[rows] > step, weights))
        else:
            self._fit_raw(data)
        sample = data.take(data.draws("centring") < _CENTRING_ROWS / len(data)).select(self.features_)
        log_probabilities, contributions = self._raw_assess(sample.values)
        self.mean_contributions_ = np.average(contributions, axis=0, weights=sample.weights)
        self.mean_log_odds_ = float(
            np.average(step_log_odds(log_probabilities)[:, 0], weights=sample.weights)
        )

    def _fit_and_score_unseen(self, data: TrainingSet) -> tuple[TrainingSet, np.ndarray]:
        """Fit the raw model. Give rows, and their scores from a fit that left them out."""
        if np.bincount(data.labels, data.evidence).min() >= CROSS_FIT_BELOW:
            rest, held = data.split(SLICE_SHARE, "calibration")
            held.require_rows_per_class(1, "The calibration slice, which keeps accounts whole,")
            return held, self._score_after_fitting(rest, held)
        folds = data.folds(FOLDS, "calibration")
        steps = np.empty((len(data), data.n_classes - 1))
        for fold in np.unique(folds):
            inside = folds == fold
            steps[inside] = copy(self)._score_after_fitting(data.take(~inside), data.take(inside))
        self._fit_raw(data)
        return data, steps

    def _score_after_fitting(self, rest: TrainingSet, held: TrainingSet) -> np.ndarray:
        rest.require_rows_per_class(1, "With the accounts for calibration set aside, a model")
        self._fit_raw(rest)
        return step_log_odds(self._raw_log_probabilities(held.select(self.features_).values))

    def _calibrated(self, steps: np.ndarray) -> np.ndarray:
        if not self.curves_:
            return steps
        return np.column_stack([curve(scores) for curve, scores in zip(self.curves_, steps.T, strict=True)])

    def _learned_probabilities(self, values: np.ndarray) -> np.ndarray:
        return _class_probabilities(self._calibrated(step_log_odds(self._raw_log_probabilities(values))))

    def _learned_assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_probabilities, contributions = self._raw_assess(values)
        raw = step_log_odds(log_probabilities)
        calibrated = self._calibrated(raw)
        contributions = contributions - self.mean_contributions_
        if self.curves_:
            # The curve's mean slope from the average applicant to this one converts to calibrated log-odds.
            run = raw[:, 0] - self.mean_log_odds_
            rise = calibrated[:, 0] - self.curves_[0](np.array(self.mean_log_odds_))
            contributions *= np.divide(rise, run, out=np.ones(len(run)), where=np.abs(run) > 1e-9)[:, None]
        return _class_probabilities(calibrated), contributions

    def _state(self) -> dict[str, Any]:
        calibration = {
            "curves": [asdict(curve) for curve in self.curves_],
            "mean_contributions": self.mean_contributions_.tolist(),
            "mean_log_odds": self.mean_log_odds_,
        }
        return {**self._raw_state(), "calibration": calibration}

    def _restore(self, state: dict[str, Any]) -> None:
        calibration = state["calibration"]
        self.curves_ = [CalibrationCurve(**curve) for curve in calibration["curves"]]
        self.mean_contributions_ = np.array(calibration["mean_contributions"])
        self.mean_log_odds_ = calibration["mean_log_odds"]
        self._restore_raw(state)


def _class_probabilities(steps: np.ndarray) -> np.ndarray:
    bounded = steps.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    probabilities = np.ones((len(steps), steps.shape[1] + 1))
    probabilities[:, 1:] = np.cumprod(expit(bounded), axis=1)
    probabilities[:, :-1] *= expit(-bounded)
    return probabilities
