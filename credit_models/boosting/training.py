"""Grow boosters with XGBoost, and choose their settings on held-out training rows.

Every booster grows on one thread, because XGBoost's sums depend on how rows are shared among threads.
"""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import ceil
from typing import Any, Self

import numpy as np
import xgboost
from joblib import Parallel, cpu_count, delayed

from credit_models.boosting.chain import Settings
from credit_models.boosting.layout import MAX_BINS
from credit_models.errors import DataError

log = logging.getLogger(__name__)
FOLDS = 5
MAX_TREES = 1500
# All of them are within the kernels' limits. Each level about triples the cost of reasons.
DEPTHS = (2, 3, 4, 5)
# The L2 penalty on leaf values, and the least sum of p (1 - p) in a leaf.
PENALTIES = ((5.0, 1.0), (50.0, 5.0))
SEARCH_ROWS = 200_000
# Folds take turns as the held-out part until this many rows of the rarer outcome have been held out.
_ENOUGH_HELD_OUT = 2000
# The search takes steps this many times as long as the final fit's, and so needs fewer trees.
_STRIDE = 3
# Each candidate under trial holds its own copy of the rows.
_MAX_THREADS = 4
_ROUNDS_PER_CHECK = 5
_PATIENCE = 30
# A deeper model must cut the held-out loss by this share for each level that it adds.
_COST_OF_A_LEVEL = 0.001


@dataclass(frozen=True)
class Problem:
    """Rows with a yes-or-no outcome. `trends` holds 1, -1 or 0 by column, as XGBoost takes constraints.

    The penalties are sized for `weights` on the scale of `TrainingSet.fit_weights`.
    """

    matrix: np.ndarray
    outcome: np.ndarray
    weights: np.ndarray
    categorical: Sequence[bool]
    trends: Sequence[int]
    seed: int

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, matrix=self.matrix[rows], outcome=self.outcome[rows], weights=self.weights[rows])

    def quantised(self, like: xgboost.DMatrix | None = None) -> xgboost.DMatrix:
        return xgboost.QuantileDMatrix(
            self.matrix,
            self.outcome,
            weight=self.weights,
            feature_types=["c" if categorical else "q" for categorical in self.categorical],
            enable_categorical=True,
            max_bin=MAX_BINS,
            ref=like,
            nthread=1,
        )

    def parameters(self, settings: Settings) -> dict[str, Any]:
        parameters = {
            "objective": "binary:logistic",
            "max_depth": settings.depth,
            "learning_rate": settings.learning_rate,
            "reg_lambda": settings.l2,
            "min_child_weight": settings.min_leaf_weight,
            "subsample": settings.row_share,
            "colsample_bynode": settings.column_share,
            "max_bin": MAX_BINS,
            "seed": self.seed,
            # Boosters that take turns on a thread share its random stream.
            "seed_per_iteration": True,
            "nthread": 1,
        }
        if any(self.trends):
            parameters["monotone_constraints"] = tuple(self.trends)
        return parameters


def grow(problem: Problem, settings: Settings) -> dict[str, Any]:
    """The booster, in XGBoost's JSON format."""
    booster = xgboost.train(problem.parameters(settings), problem.quantised(), settings.trees)
    return json.loads(booster.save_raw("json"))


def choose_settings(
    problem: Problem, draws: np.ndarray, *, trees: int | None, depth: int | None, learning_rate: float
) -> Settings:
    """The settings that do best on held-out rows, given `TrainingSet.draws`. None is left to the search."""
    most = Settings(trees or MAX_TREES, depth or 0, learning_rate, *PENALTIES[0])
    if trees and depth:
        return most
    candidates = [
        replace(most, depth=levels, l2=l2, min_leaf_weight=weight)
        for levels, (l2, weight) in product([depth] if depth else DEPTHS, PENALTIES)
    ]
    # A rare outcome keeps all its rows in the search, and weighs as little as it did.
    sizes = np.bincount(problem.outcome)
    kept = np.maximum(SEARCH_ROWS / sizes.sum(), FOLDS * _ENOUGH_HELD_OUT / sizes).clip(max=1)
    shares = kept[problem.outcome.astype(np.intp)]
    sampled = draws < shares
    sample = replace(problem, weights=problem.weights / shares * sampled.mean()).take(sampled)
    trials = []
    for trial in Parallel(min(cpu_count(), _MAX_THREADS), require="sharedmem", return_as="generator")(
        delayed(_try)(sample, (draws / shares)[sampled], candidate, stop_early=not trees)
        for candidate in candidates
    ):
        trials.append(trial)
        # The final fit is one step more.
        log.info(
            "Tried %d of %d settings",
            len(trials),
            len(candidates),
            extra={"progress": (len(trials), len(candidates) + 1)},
        )
    _, best = min(trials, key=lambda trial: trial[0] * (1 + _COST_OF_A_LEVEL * trial[1].depth))
    if trees or sampled.all():
        return best
    # More rows bear more trees.
    return _try(problem, draws, replace(best, trees=MAX_TREES), stop_early=True)[1]


def _try(problem: Problem, draws: np.ndarray, most: Settings, *, stop_early: bool) -> tuple[float, Settings]:
    """The held-out log loss, and the settings with the number of trees that reached it."""
    quick = replace(most, learning_rate=min(1.0, most.learning_rate * _STRIDE))
    stride = quick.learning_rate / most.learning_rate
    folds = _folds(problem, draws, quick)
    best_loss, best_rounds, last = np.inf, 0, ceil(most.trees / stride)
    for rounds in range(1, last + 1):
        for fold in folds:
            fold.booster.update(fold.rest, rounds)
        if rounds == last or (stop_early and rounds % _ROUNDS_PER_CHECK == 0):
            loss = sum(fold.loss() for fold in folds)
            if loss < best_loss:
                best_loss, best_rounds = loss, rounds
            elif rounds - best_rounds >= _PATIENCE:
                break
    return best_loss, replace(most, trees=min(most.trees, ceil(best_rounds * stride)))


class _Fold:
    def __init__(self, problem: Problem, inside: np.ndarray, settings: Settings) -> None:
        self.rest = problem.take(~inside).quantised()
        self.held = problem.take(inside).quantised(like=self.rest)
        self.signs, self.weights = np.where(problem.outcome[inside], -1.0, 1.0), problem.weights[inside]
        self.booster = xgboost.Booster(problem.parameters(settings), [self.rest, self.held])

    def loss(self) -> float:
        margins = self.booster.predict(self.held, output_margin=True, validate_features=False)
        return float((self.weights * np.logaddexp(0, self.signs * margins)).sum())


def _folds(problem: Problem, draws: np.ndarray, settings: Settings) -> list[_Fold]:
    numbers = (draws * FOLDS).astype(np.intp)
    usable = [
        number for number in np.unique(numbers) if len(np.unique(problem.outcome[numbers != number])) > 1
    ]
    if not usable:
        raise DataError("Choosing the settings needs several accounts of each class. Set trees and depth.")
    wanted = ceil(_ENOUGH_HELD_OUT * FOLDS / np.bincount(problem.outcome).min())
    return [_Fold(problem, numbers == number, settings) for number in usable[:wanted]]
