"""The scorecard recipe of the Give Me Some Credit tutorial."""

from collections.abc import Iterator

from benchmarks.studies.example import Example, Finding
from credit_models.comparison.trial import evaluate_split
from credit_models.metrics import ranking_metrics
from credit_models.scorecard.model import Scorecard

TITLE = "1. Give Me Some Credit recipe"
CONFIGS = ("gmsc_recipe",)


def findings(example: Example) -> Iterator[Finding]:
    model, test = example.model().fit_encoded(example.train), example.holdout
    kept = [feature.name for feature in model.model_.features_]
    yield Finding("Variables kept", str(len(kept)), "5")
    dropped = [row for row in model.model_.selection_ if not row["kept"]]
    nearest = max(dropped, key=lambda row: row["iv"])
    yield Finding("Highest IV dropped", f"{nearest['iv']:.3f} ({nearest['feature']})", "under 0.2")

    pds = model.probabilities(test.select(model.features_).values)[:, 1]
    clean = model.cleaning_.passes(test.values, test.labels)
    cleaned = ranking_metrics(test.bad[clean], pds[clean], test.weights[clean])
    full = ranking_metrics(test.bad, pds, test.weights)
    yield Finding(f"AUC on {clean.sum():,} cleaned test rows", _auc(cleaned), "0.85")
    yield Finding(f"AUC on all {len(test):,} test rows", _auc(full))
    yield Finding("Mean PD / bad rate on all", f"{full['mean_pd']:.4f} / {full['bad_rate']:.4f}")
    plain = evaluate_split(Scorecard(), example.train, test)
    yield Finding("AUC on all, default scorecard", f"{plain['auc']:.3f}")


def _auc(figures: dict[str, float]) -> str:
    return f"{figures['auc']:.3f} ± {figures['auc_error']:.3f}"
