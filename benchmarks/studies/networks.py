"""The Bayesian classifiers of Li Xusheng's thesis, on German and Australian credit."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.studies.example import Example, Finding
from credit_models.comparison.league import compare_models
from credit_models.comparison.yardsticks import Yardstick
from credit_models.estimator import CreditModel

TITLE = "3. Bayesian classifiers"
CONFIGS = ("bayes_german", "bayes_australian")
_KINDS = ("naive_bayes", "tan", "tamn", "fan", "lda_nb", "kda_nb")
_ATTRIBUTES = {"continuous": "rank_normal", "discretised": "discretised"}


def findings(german: Example, australian: Example) -> Iterator[Finding]:
    yield Finding("Key to AUC", "continuous / discretised")
    yield Finding("Key to cost", "by minimum error, to minimum risk")
    for name, example in (("German", german), ("Australian", australian)):
        tables = {
            kind: _ten_folds(
                example,
                {
                    form: example.model(kind, numeric=numeric, calibrate=False)
                    for form, numeric in _ATTRIBUTES.items()
                },
            )
            for kind in _KINDS
        }
        tables["neural network"] = _ten_folds(example, {"continuous": Yardstick("neural_network")})
        for kind, table in tables.items():
            aucs = " / ".join(f"{auc:.3f}" for auc in table["auc"])
            first = table.loc["continuous"]
            yield Finding(
                f"{name}: {kind}", f"AUC {aucs}, cost {first.min_error_cost:.3f} to {first.cost:.3f}"
            )
        beaten = pd.concat(tables).query("not within_noise").index.get_level_values(1)
        yield Finding(
            f"{name}: continuous better / worse beyond noise",
            f"{sum(beaten == 'discretised')} / {sum(beaten == 'continuous')} of {len(_KINDS)} kinds",
        )
        continuous = pd.concat(tables).xs("continuous", level=1)
        cheaper = (continuous["cost"] < continuous["min_error_cost"]).sum()
        yield Finding(
            f"{name}: minimum risk costs less", f"for {cheaper} of {len(continuous)} models", "it does"
        )


def _ten_folds(example: Example, models: dict[str, CreditModel]) -> pd.DataFrame:
    """The folds depend on the rows alone, so every call has the same ones."""
    table = compare_models(example.all_rows, models, example.policy, folds=10, repeats=1, yardsticks=False)
    if failures := [cause for cause in table["failure"] if cause]:
        raise RuntimeError(failures[0])
    return table.set_index("model").loc[list(models)]
