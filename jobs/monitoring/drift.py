"""A date's scores and inputs against its model's training rows."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from credit_models.binning.bins import Bins
from credit_models.features import Feature
from credit_models.stability import as_rows, herfindahl, stability_noise, stability_terms
from credit_models.validation.disclosure import public_labels
from credit_models.validation.score_shift import mean_shift, points_by_bin_of_card
from credit_models.validation.vintages import training_rows
from scorehouse.jobs.config.oversight import Monitoring
from scorehouse.jobs.gate.distributions import bad_weight_of
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.manifest import Manifest
from scorehouse.jobs.warehouse.tables import SCORE, drift_name


def drift_tables(
    version: ModelVersion, by_score: pd.DataFrame, by_feature: Mapping[str, np.ndarray], marks: Monitoring
) -> dict[str, pd.DataFrame]:
    """The rows of `drift_bins`, `drift`, `drift_points`, `grade_mix` and `date_summary`."""
    cuts = version.manifest.score_baseline.cuts
    compared = by_score if by_score["in_default"].all() else by_score[~by_score["in_default"]]
    ranges = np.bincount(np.searchsorted(cuts, compared["score"]), compared["accounts"], len(cuts) + 1)
    actuals = {SCORE: ranges, **by_feature}
    indices, by_bin = [], []
    points, trained = _points_by_bin(version), version.manifest.score_baseline.mean
    shifts = (
        {}
        if trained is None
        else {SCORE: np.average(compared["score"], weights=compared["accounts"]) - trained}
    )
    for name, (labels, expected) in _baselines(version).items():
        if name not in actuals or not actuals[name].any():
            continue
        actual = actuals[name]
        terms, noise = stability_terms(expected, actual), stability_noise(expected, actual, marks.chance)
        indices.append((name, terms.sum(), marks.drift_status(terms.sum(), noise), noise))
        by_bin.append(_shares(expected, actual).assign(feature=name, bin=labels, psi=terms))
        if name in points:
            shifts[name] = mean_shift(points[name], expected, actual)
    drift = pd.DataFrame(indices, columns=["feature", "psi", "status", "noise"])
    mix = _grade_mix(version, compared)
    return {
        "drift_bins": pd.concat(by_bin, ignore_index=True),
        "drift": drift.assign(model_version=version.manifest.version),
        "drift_points": pd.DataFrame(list(shifts.items()), columns=["feature", "points"]),
        "grade_mix": mix,
        "date_summary": _summary(version, by_score, compared, mix, marks),
    }


def _points_by_bin(version: ModelVersion) -> dict[str, np.ndarray]:
    """Of the versions that stored none, only a scorecard has them without its training rows."""
    manifest, scorer = version.manifest, version.scorer
    points = {name: np.array(each) for name, each in manifest.score_baseline.bin_points.items()}
    if not points and scorer.card:
        own_bins = [term.bins[0] for term in scorer.card.terms]
        points = {
            counts.bins.feature.name: each
            for counts, each in zip(scorer.baseline, points_by_bin_of_card(scorer), strict=True)
            if counts.bins in own_bins
        }
    return {drift_name(name): each for name, each in points.items()}


def _baselines(version: ModelVersion) -> dict[str, tuple[list[str], np.ndarray]]:
    """The labels and training counts of the bins of the score and of each feature."""
    manifest = version.manifest
    ranges = Bins(Feature(SCORE), tuple(manifest.score_baseline.cuts), whole=True)
    baselines = {
        SCORE: (ranges.labels[ranges.ordinary], _scored_rows(manifest, manifest.score_baseline.weights))
    }
    # Against a history that oversamples bads, every ordinary drop would look as if it had drifted.
    bad_weight = bad_weight_of(version)
    for counts in version.scorer.baseline:
        name = counts.bins.feature.name
        labels = public_labels(counts.bins, manifest.rare_categories.get(name, ()))
        baselines[drift_name(name)] = (
            labels,
            _no_more_than_observed(manifest, training_rows(counts, bad_weight)),
        )
    return baselines


def _scored_rows(manifest: Manifest, weights: Sequence[float]) -> np.ndarray:
    """Weights of the training rows that were scored, as counts of the equal loans that they are worth."""
    size = manifest.metrics.get("train", {}).get("effective_rows")
    return as_rows(np.array(weights), size) if size else _no_more_than_observed(manifest, np.array(weights))


def _no_more_than_observed(manifest: Manifest, counts: np.ndarray) -> np.ndarray:
    """Versions that stored only weights can claim more loans than their history had rows."""
    if manifest.settings.get("history", {}).get("weight_is_count"):
        return counts
    return as_rows(counts, min(counts.sum(), manifest.rows.get("train", np.inf)))


def _shares(expected: np.ndarray, actual: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "position": range(len(actual)),
            "accounts": actual,
            "share": actual / actual.sum(),
            "training_share": expected / expected.sum(),
        }
    )


def _grade_mix(version: ModelVersion, by_score: pd.DataFrame) -> pd.DataFrame:
    trained = pd.Series(version.manifest.score_baseline.grades)
    now = by_score.groupby("grade")[["accounts", "pd"]].sum().reindex(trained.index, fill_value=0)
    return _shares(trained.to_numpy(), now["accounts"].to_numpy()).assign(
        grade=trained.index, mean_pd=(now["pd"] / now["accounts"]).to_numpy()
    )


def _summary(
    version: ModelVersion,
    by_score: pd.DataFrame,
    compared: pd.DataFrame,
    mix: pd.DataFrame,
    marks: Monitoring,
) -> pd.DataFrame:
    accounts = by_score["accounts"]
    now, trained = herfindahl(mix["share"].to_numpy()), herfindahl(mix["training_share"].to_numpy())
    # A handful of accounts is always concentrated, so the mix must also have moved by more than chance.
    by_grade = list(version.manifest.score_baseline.grades.values())
    counts = _scored_rows(version.manifest, by_grade), mix["accounts"].to_numpy()
    moved = stability_terms(*counts).sum() > stability_noise(*counts, marks.chance)
    summary = {
        "model_version": version.manifest.version,
        "accounts": accounts.sum(),
        "mean_pd": compared["pd"].sum() / compared["accounts"].sum(),
        "mean_score": np.average(compared["score"], weights=compared["accounts"]),
        "approval_rate": accounts[by_score["decision"] == "approve"].sum() / accounts.sum(),
        "expected_loss": by_score["loss"].sum(min_count=1),
        "herfindahl": now,
        "training_herfindahl": trained,
        "concentration_status": marks.concentration_status(now - trained) if moved else "ok",
    }
    return pd.DataFrame([summary])
