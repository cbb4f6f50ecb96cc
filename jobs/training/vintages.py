"""The features and the score in each period of a dated history."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from credit_models.metrics import auc_with_error
from credit_models.scoring.scorer import Outcomes, Scorer
from credit_models.stability import as_rows, stability_index, stability_noise
from credit_models.validation.observations import Observations
from credit_models.validation.significance import auc_interval
from credit_models.validation.vintages import counts_by_vintage, vintage_sizes, vintage_table, vintages_of
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.ingest.names import DATE
from scorehouse.jobs.training.data import TrainingData
from scorehouse.jobs.training.evaluation import population_weights
from scorehouse.jobs.warehouse.manifest import Manifest


def vintage_tables(
    config: Config, data: TrainingData, manifest: Manifest, scorer: Scorer, outcomes: Mapping[str, Outcomes]
) -> dict[str, pd.DataFrame]:
    """The rows of `model_vintages` and `model_score_vintages`."""
    if not config.history.date:
        return {"model_vintages": pd.DataFrame(), "model_score_vintages": pd.DataFrame()}
    samples, chance = data.parts, config.monitoring.chance
    vintage, names = vintages_of(np.concatenate([each.frame[DATE].to_numpy() for each in samples.values()]))
    bad, weights, loans, keys = (
        np.concatenate([getattr(each.data, name) for each in samples.values()])
        for name in ("bad", "weights", "observed", "keys")
    )
    observations = Observations.of(loans, keys)
    as_counted = weights * np.where(bad, _bad_weight_in_profile(config, data, manifest), 1)
    sizes = vintage_sizes(observations, bad, as_counted, vintage, len(names))
    by_feature = []
    for position, feature in enumerate(data.train.data.features):
        training = data.profile.by_feature[feature.name].binned
        column = np.concatenate([each.data.values[:, position] for each in samples.values()])
        counts = counts_by_vintage(training, column, bad, as_counted, vintage, len(names))
        by_feature.append(vintage_table(training, counts, sizes, names, chance))

    scored = pd.concat(
        pd.DataFrame(
            {
                "holdout_share": part == "holdout",
                "mean_score": outcomes[part].score,
                "mean_pd": outcomes[part].pd,
                "bad_rate": sample.data.bad,
                "weight": population_weights(scorer, sample.data),
            }
        )
        for part, sample in samples.items()
    )
    by_score = [
        {"vintage": name, **_score_figures(scored[own], observations[own], manifest, chance)}
        for place, name in enumerate(names)
        for own in [vintage == place]
    ]
    return {
        "model_vintages": pd.concat(by_feature, ignore_index=True),
        "model_score_vintages": pd.DataFrame(by_score).assign(accounts=np.bincount(vintage, weights)),
    }


def _bad_weight_in_profile(config: Config, data: TrainingData, manifest: Manifest) -> float:
    """An import weights its sample to the population, but features are compared with the history as it is."""
    if not (config.population_bad_rate and "imported" in manifest.settings):
        return 1.0
    counts, rate = next(iter(data.profile.by_feature.values())).train, config.population_bad_rate
    return float(counts.bads.sum() / counts.goods.sum() * (1 - rate) / rate)


def _score_figures(
    rows: pd.DataFrame, observations: Observations, manifest: Manifest, chance: float
) -> dict[str, float]:
    """`rows` has weights, and each other column is named for its weighted mean."""
    weights, baseline = rows["weight"].to_numpy(), manifest.score_baseline
    auc, error = auc_with_error(
        rows["bad_rate"].to_numpy(), rows["mean_pd"].to_numpy(), weights, observations
    )
    ranges = np.bincount(np.searchsorted(baseline.cuts, rows["mean_score"]), weights, len(baseline.weights))
    expected = as_rows(np.array(baseline.weights), manifest.metrics["train"]["effective_rows"] or 0.0)
    actual = as_rows(ranges, observations.effective_size(weights))
    return {
        "loans": observations.loans.sum(),
        **{name: np.average(rows[name], weights=weights) for name in rows.columns.drop("weight")},
        **dict(zip(("auc", "auc_low", "auc_high"), (auc, *auc_interval(auc, error)), strict=True)),
        "psi": stability_index(expected, actual),
        "noise": stability_noise(expected, actual, chance),
    }
