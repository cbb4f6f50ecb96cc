"""CHAID, and a neural network on its leaves, on German credit."""

from collections.abc import Iterator

import numpy as np

from benchmarks.studies.example import Example, Finding
from credit_models.estimator import CreditModel
from credit_models.training_set import TrainingSet

TITLE = "4. CHAID and its hybrid"
CONFIGS = ("chaid_german",)
# Each fold makes one of the study's 90/10 splits.
_FOLDS = 10


def findings(example: Example) -> Iterator[Finding]:
    rows = example.all_rows
    fold_of_row = rows.folds(_FOLDS, "study")
    splits = [(rows.take(fold_of_row != fold), rows.take(fold_of_row == fold)) for fold in range(_FOLDS)]
    trees, hybrids, extended = (
        [example.model(kind, **options).fit_encoded(train) for train, _ in splits]
        for kind, options in (("chaid", {}), ("chaid_nn", {}), ("chaid_nn", {"original_features": True}))
    )
    whole = example.model("chaid").fit_encoded(rows).describe()
    leaves = [len(tree.describe()["Leaves"]) for tree in trees]
    yield Finding("Leaves", f"{len(whole['Leaves'])} on all rows; {min(leaves)} to {max(leaves)} on 90%", "9")
    root = whole["Splits"].iloc[0]
    yield Finding("First split", f"{root.feature}, {root.branches} ways", "checking, 4 ways")

    for name, models, published in (
        ("Tree", trees, ("74.3%", "72.3%")),
        ("Hybrid", hybrids, ("74.5%", "78%")),
        ("Hybrid with original features", extended, ("", "")),
    ):
        train, test = np.array(
            [[_accuracy(model, part) for part in split] for model, split in zip(models, splits, strict=True)]
        ).T
        yield Finding(f"{name}: training accuracy", f"{train.mean():.1%}", published[0])
        yield Finding(
            f"{name}: test accuracy",
            f"{test.mean():.1%} ({test.min():.0%} to {test.max():.0%})",
            published[1],
        )
    gaps = [
        np.abs(_pds(tree, test) - _pds(hybrid, test)).max()
        for tree, hybrid, (_, test) in zip(trees, hybrids, splits, strict=True)
    ]
    yield Finding("Largest gap in PD, hybrid to tree", f"{max(gaps):.5f}")
    yield Finding("Accuracy of approving everyone", f"{1 - rows.bad.mean():.1%}")


def _pds(model: CreditModel, rows: TrainingSet) -> np.ndarray:
    return model.probabilities(rows.select(model.features_).values)[:, 1]


def _accuracy(model: CreditModel, rows: TrainingSet) -> float:
    return float(np.mean((_pds(model, rows) > 0.5) == rows.bad))
