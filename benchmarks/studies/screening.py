"""The family-farm study's fuzzy Bayes screening, on LendingClub loans because the farm data is private."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import recall_score

from benchmarks.studies.example import Example, Finding
from credit_models.fuzzy.screening import screen
from credit_models.metrics import auc_with_error
from scorehouse.jobs.training.screen import index_groups

TITLE = "5. Fuzzy Bayes screening"
CONFIGS = ("fuzzy_lendingclub",)


def findings(example: Example) -> Iterator[Finding]:
    train, test = example.train, example.holdout
    sizes = np.bincount(example.all_rows.labels)
    yield Finding("Non-default / low / high", " / ".join(f"{size:,}" for size in sizes), "1,586 / 190 / 38")
    screening = screen(train, example.model(), groups=index_groups(example.config))
    indices = screening.indices
    yield Finding("Features kept", f"{len(screening.kept)} of {len(indices)}", "16 of 44")
    clear = indices["feature"][indices["difference"] > indices["difference_spread"]]
    yield Finding("With d_j above its spread", ", ".join(clear) or "none")
    yield Finding(
        "A, all features",
        f"{screening.with_all.accuracy:.3f} ± {screening.with_all.accuracy_spread:.3f}",
        "0.85",
    )
    yield Finding("High-versus-low AUC, all features", f"{screening.with_all.high_versus_low_auc:.3f}")

    # The folds chose the features, so the holdout judges them.
    kept = [feature for feature in train.features if feature.name in screening.kept]
    model = example.model(calibrate=False).fit_encoded(train.select(kept))
    scores = np.log(model.probabilities(test.select(model.features_).values)) - model.log_prior_
    accuracy = recall_score(test.labels, scores.argmax(axis=1), average="macro")
    yield Finding("A, kept features, on the holdout", f"{accuracy:.3f}")
    severity = (scores[:, 2] - scores[:, 1])[test.bad]
    auc, error = auc_with_error(test.labels[test.bad] == 2, severity, test.weights[test.bad])
    yield Finding("High-versus-low AUC, kept features, on the holdout", f"{auc:.3f} ± {error:.3f}", "0.586")
    yield Finding("Plain accuracy of predicting no default", f"{sizes[0] / sizes.sum():.3f}")
