"""SM-XGBoost (Zong 2025) on German credit: its ablation and yardsticks, with its own label and with default."""

from collections.abc import Iterator
from itertools import product

import pandas as pd

from benchmarks.studies.example import Example, Finding
from credit_models.comparison.trial import evaluate_split
from credit_models.comparison.yardsticks import YARDSTICKS, Yardstick
from credit_models.estimator import CreditModel
from credit_models.metrics import auc_with_error

TITLE = "2. SM-XGBoost"
CONFIGS = ("sm_xgboost_loan_size", "sm_xgboost_default")
_SPLITS = 10
_PROPOSED = "label coding, SMOTEENN"
_CONFUSION = ["goods_approved", "goods_refused", "bads_approved", "bads_refused"]
_PUBLISHED = {"accuracy": "0.760", "precision": "0.836", "recall": "0.647", "f1": "0.729"}


def findings(loan_size: Example, default: Example) -> Iterator[Finding]:
    by_size, by_default = (
        {name: _on_splits(example, model) for name, model in _entrants(example).items()}
        for example in (loan_size, default)
    )
    proposed = by_size[_PROPOSED]
    confusion = "/".join(f"{count:.0f}" for count in proposed[_CONFUSION].mean())
    yield Finding("Loan size: TN/FP/FN/TP", confusion, "131/19/53/97")
    for name, published in _PUBLISHED.items():
        yield Finding(
            f"Loan size: {name.replace('f1', 'F1')}",
            f"{proposed[name].mean():.3f} ± {proposed[name].std():.3f}",
            published,
        )
    for label, results in (("Loan size", by_size), ("Default", by_default)):
        for name, figures in results.items():
            mean = figures.mean()
            yield Finding(
                f"{label}: {name}", f"AUC {mean.auc:.3f}, accuracy {mean.accuracy:.3f}, F1 {mean.f1:.3f}"
            )

    raw, calibrated = by_default[_PROPOSED].mean(), _on_splits(default, default.model()).mean()
    yield Finding(
        "Default: mean PD raw / calibrated / bad rate",
        f"{raw.mean_pd:.3f} / {calibrated.mean_pd:.3f} / {raw.bad_rate:.3f}",
    )
    sizes, outcomes = loan_size.all_rows, default.all_rows
    large = pd.Series(sizes.labels, sizes.keys)[outcomes.keys].to_numpy()
    auc, _ = auc_with_error(outcomes.bad, large, outcomes.weights)
    yield Finding("AUC of the loan-size label for default", f"{auc:.3f}")


def _entrants(example: Example) -> dict[str, CreditModel]:
    ablation = {
        f"{coding.replace('_', '-')} coding{', SMOTEENN' if resample else ''}": example.model(
            coding=coding, resample=resample, calibrate=False
        )
        for resample, coding in product((True, False), ("label", "one_hot"))
    }
    return ablation | {name.replace("_", " "): Yardstick(name) for name in YARDSTICKS}


def _on_splits(example: Example, model: CreditModel) -> pd.DataFrame:
    """A row per stratified split. One split of 300 test rows would be mostly noise."""
    rows, share = example.all_rows, example.config.holdout.share
    return pd.DataFrame(
        evaluate_split(model, *rows.split(share, f"study {seed}"), example.policy) for seed in range(_SPLITS)
    )
