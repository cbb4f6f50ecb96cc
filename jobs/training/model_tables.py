"""The rows of the tables behind the model report."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd

from credit_models.binning.statistics import weight_of_evidence
from credit_models.scorecard.selection import weighted_correlation
from credit_models.scoring.scorer import Outcomes, Scorer
from credit_models.validation.curves import FALSE_POSITIVE_RATES, cutoff_table, quantile_cuts, roc_curves
from credit_models.validation.disclosure import public_description
from credit_models.validation.fairness import group_table, protected_groups
from credit_models.validation.significance import calibration_by
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.gate.distributions import (
    as_table,
    of_other_columns,
    of_training_rows,
    sampled,
)
from scorehouse.jobs.gate.watched import columns_of
from scorehouse.jobs.training.data import TrainingData
from scorehouse.jobs.training.evaluation import observations_in, population_weights, refusal
from scorehouse.jobs.training.history import PARTS, History
from scorehouse.jobs.training.reasons import reason_table
from scorehouse.jobs.training.roles import feature_roles
from scorehouse.jobs.training.vintages import vintage_tables
from scorehouse.jobs.warehouse.manifest import Manifest
from scorehouse.jobs.warehouse.wording import wording_in

_DECILES = 10
# Enough to fix a correlation to about 0.005.
_CORRELATION_ROWS = 50_000


def measured_part(data: TrainingData) -> str:
    return "holdout" if len(data.holdout.data) else "train"


def model_tables(
    config: Config, data: TrainingData, manifest: Manifest, scorer: Scorer, outcomes: Mapping[str, Outcomes]
) -> dict[str, pd.DataFrame]:
    """Each table's rows, less the version's name, which it gets when it is registered. `outcomes` are by part.

    Some also have `loans`, the number observed, which is not stored. By it a page knows a group too small to show.
    """
    learned = public_description(scorer, manifest.rare_categories)
    return {
        "model_rows": _rows(data.history),
        "model_features": feature_roles(
            config, list(manifest.reasons), learned, imported="imported" in manifest.settings
        ),
        "model_reasons": reason_table(wording_in(manifest, scorer.model.features_)),
        **_performance(config, data, manifest, scorer, outcomes[measured_part(data)]),
        "model_correlations": _correlations(data),
        **vintage_tables(config, data, manifest, scorer, outcomes),
        "model_details": _cells(learned),
        "model_distributions": _distributions(config, data, manifest, scorer),
    }


def _distributions(config: Config, data: TrainingData, manifest: Manifest, scorer: Scorer) -> pd.DataFrame:
    """What the gate compares a first night with."""
    history, training = data.history, data.train.data
    found = of_training_rows(training, population_weights(scorer, training))
    found |= of_other_columns(history.rows, config, manifest, training.features)
    if last := history.last_snapshot:
        read = schema_for(config, config.feature_names, config.target.conditions).types
        watched = [each for each in columns_of(manifest, scorer.model.features_) if each.name in read]
        found |= sampled(last, last.count(), watched)
    parts = [as_table(found).assign(part="train")]
    if history.training_dates and not last and len(latest := data.holdout.data):
        parts.append(
            as_table(of_training_rows(latest, population_weights(scorer, latest))).assign(part="holdout")
        )
    return pd.concat(parts)


def _rows(history: History) -> pd.DataFrame:
    used = [
        (part, state, count)
        for part, sizes in zip(PARTS, history.sizes, strict=True)
        for state, count in zip(history.states, sizes, strict=True)
    ]
    left_out = [("left out", reason, count) for reason, count in history.left_out.items()]
    return pd.DataFrame([*used, *left_out], columns=["part", "label", "rows"])


def _performance(
    config: Config, data: TrainingData, manifest: Manifest, scorer: Scorer, outcomes: Outcomes
) -> dict[str, pd.DataFrame]:
    part, policy, states = measured_part(data), scorer.policy, manifest.states
    sample = getattr(data, part)
    rows = sample.data
    weights, observations = population_weights(scorer, rows), observations_in(rows)

    curves = roc_curves(rows.labels, outcomes.probabilities, weights, states)
    metrics = [(each, *figure) for each, figures in manifest.metrics.items() for figure in figures.items()]
    metrics += [(part, f"auc_{outcome}", auc) for outcome, (_, auc) in curves.items() if outcome != "bad"]
    roc = [
        pd.DataFrame(
            {"outcome": name, "false_positive_rate": FALSE_POSITIVE_RATES, "true_positive_rate": rates}
        )
        for name, (rates, _) in curves.items()
    ]

    decile = np.searchsorted(quantile_cuts(outcomes.pd, weights, _DECILES), outcomes.pd)
    groupings = {"grade": (outcomes.grade, list(policy.grades)), "decile": (decile, range(1, _DECILES + 1))}
    calibration = []
    for grouping, (members, labels) in groupings.items():
        table = calibration_by(members, rows.bad, outcomes.pd, weights, observations)
        calibration.append(
            table.assign(
                grouping=grouping, position=table.index, label=[str(labels[at]) for at in table.index]
            )
        )

    confusion = pd.MultiIndex.from_product([policy.actions, states], names=["decision", "state"]).to_frame(
        False
    )
    cells = outcomes.decision.astype(np.intp) * len(states) + rows.labels
    groups = [
        group_table(
            protected_groups(sample.frame[name], config.reports.smallest_group, observations.loans),
            rows.bad,
            outcomes.pd,
            outcomes.decision == 0,
            weights,
            observations,
        ).assign(column_name=name)
        for name in dict.fromkeys(config.protected)
    ]
    at_score = np.bincount(outcomes.score - outcomes.score.min(), observations.loans)
    return {
        "model_metrics": pd.DataFrame(metrics, columns=["part", "metric", "value"]),
        "model_roc": pd.concat(roc, ignore_index=True),
        "model_cutoffs": cutoff_table(
            outcomes.score, rows.labels, weights, policy.costs[0], policy.costs[refusal(policy)]
        ).assign(loans=np.cumsum(at_score[::-1])[::-1]),
        "model_calibration": pd.concat(calibration, ignore_index=True),
        "model_confusion": confusion.assign(accounts=np.bincount(cells, weights, len(confusion))),
        "model_groups": pd.concat(
            [each for each in groups if len(each)] or [pd.DataFrame()], ignore_index=True
        ),
    }


def _correlations(data: TrainingData) -> pd.DataFrame:
    rows = data.train.data
    some = slice(None, None, 1 + len(rows) // _CORRELATION_ROWS)
    names, woe = [feature.name for feature in rows.features], []
    for name, column in zip(names, rows.values[some].T, strict=True):
        counts = data.profile.by_feature[name].binned
        woe.append(weight_of_evidence(counts.goods, counts.bads)[counts.bins.assign(column)])
    pairs = pd.MultiIndex.from_product([names, names], names=["feature", "other"]).to_frame(False)
    return pairs.assign(correlation=weighted_correlation(np.column_stack(woe), rows.weights[some]).ravel())


def _cells(learned: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    cells = []
    for title, table in learned.items():
        for name, values in table.items():
            for position, value in enumerate(values.tolist()):
                numeric = isinstance(value, Real) and not isinstance(value, bool)
                text = None if numeric or value is None else str(value)
                cells.append((title, position, str(name), value if numeric else np.nan, text))
    return pd.DataFrame(cells, columns=["title", "position", "column_name", "number", "text"])
