"""Repeated stratified cross-validation, and its league table."""

import warnings
from collections.abc import Callable, Mapping
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from credit_models.comparison.noise import LEVEL, margin, paired_p_value
from credit_models.comparison.trial import MINIMUM_ERROR, Costs, Trial, as_policy, run_trial, summarise
from credit_models.comparison.yardsticks import YARDSTICKS, Yardstick
from credit_models.errors import DataError
from credit_models.estimator import CreditModel
from credit_models.scoring.policy import Policy
from credit_models.training_set import TrainingSet

# Called after each fit with the fits done, the fits in all, and the model's name.
Progress = Callable[[int, int, str], object]
_MAX_THREADS = 4
_DECISIONS = (
    *("cost", "accuracy", "precision", "recall", "f1", "approval_rate"),
    *("goods_approved", "goods_refused", "bads_approved", "bads_refused"),
)
COLUMNS = (
    *("model", "yardstick", "auc", "auc_low", "auc_high", "auc_gap", "p_value", "within_noise"),
    *("gini", "ks", "brier", "mean_pd", "bad_rate"),
    *_DECISIONS,
    *(MINIMUM_ERROR + name for name in _DECISIONS),
    *("fit_seconds", "failure"),
)


def compare_models(
    data: TrainingSet,
    models: Mapping[str, CreditModel],
    costs: Costs = None,
    *,
    folds: int = 5,
    repeats: int = 2,
    yardsticks: bool = True,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """A row of COLUMNS per model, best AUC first. A model that fails comes last, with only its `failure`."""
    policy = as_policy(costs, data.n_classes)
    standard = {name: Yardstick(name) for name in YARDSTICKS if yardsticks}
    if clash := sorted(standard.keys() & models.keys()):
        raise ValueError(f"These names belong to yardsticks; choose others: {clash}.")
    entrants = {**models, **standard}
    assignments = _assign_folds(data, folds, repeats)
    trials: dict[str, list[Trial]] = {name: [] for name in entrants}
    failures: dict[str, str] = {}

    def attempt(name: str, held_out: np.ndarray) -> tuple[str, Trial | Exception | None]:
        try:
            if name in failures:
                return name, None
            return name, run_trial(entrants[name], data.take(~held_out), data.take(held_out), policy)
        except Exception as error:
            return name, error

    # The heavy fits release the interpreter's lock. Each holds its own copy of the rows.
    fits = Parallel(min(cpu_count(), _MAX_THREADS), require="sharedmem", return_as="generator")
    with threadpool_limits(1, user_api="blas"), warnings.catch_warnings():
        # Filters are shared by all threads, so one fit's own would not hold.
        warnings.simplefilter("ignore", ConvergenceWarning)
        work = product(assignments, range(folds), entrants)
        outcomes = fits(delayed(attempt)(name, fold_of_row == fold) for fold_of_row, fold, name in work)
        for done, (name, outcome) in enumerate(outcomes, start=1):
            if name not in failures and isinstance(outcome, Trial):
                trials[name].append(outcome)
            elif name not in failures:
                # Its other folds go too: a mean over the easy ones would flatter it.
                del trials[name]
                failures[name] = f"{type(outcome).__name__}: " * (not isinstance(outcome, DataError)) + str(
                    outcome
                )
            if progress:
                progress(done, folds * repeats * len(entrants), name)
    rows = _standings(trials, policy, folds, repeats)
    rows += [{"model": name, "within_noise": False, "failure": cause} for name, cause in failures.items()]
    table = pd.DataFrame(rows, columns=list(COLUMNS))
    return table.assign(yardstick=[isinstance(entrants[name], Yardstick) for name in table["model"]])


def _assign_folds(data: TrainingSet, folds: int, repeats: int) -> list[np.ndarray]:
    if folds < 2 or repeats < 1:
        raise ValueError(f"A comparison needs at least 2 folds and 1 repeat, not {folds} and {repeats}.")
    data.require_rows_per_class(folds, f"A comparison on {folds} folds")
    assignments = [data.folds(folds, f"compare {repeat}") for repeat in range(repeats)]
    for fold_of_row in assignments:
        if not np.bincount(2 * fold_of_row + data.bad, data.weights, minlength=2 * folds).all():
            raise DataError(
                f"Too few accounts to put goods and bads in each of {folds} folds. Use fewer folds."
            )
    return assignments


def _standings(
    trials: Mapping[str, list[Trial]], policy: Policy, folds: int, repeats: int
) -> list[dict[str, object]]:
    aucs = {name: np.array([trial.ranking["auc"] for trial in own]) for name, own in trials.items()}
    ranked = sorted(aucs, key=lambda name: -aucs[name].mean())
    rows = []
    for name in ranked:
        own, best = aucs[name], aucs[ranked[0]]
        p_value, half_width = paired_p_value(own, best, folds), margin(own, folds)
        rows.append(
            {
                "model": name,
                "auc_low": max(own.mean() - half_width, 0.0),
                "auc_high": min(own.mean() + half_width, 1.0),
                "auc_gap": best.mean() - own.mean(),
                "p_value": p_value,
                "within_noise": p_value >= LEVEL,
                "failure": "",
                **summarise(trials[name], policy, repeats),
            }
        )
    return rows
