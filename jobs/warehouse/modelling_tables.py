"""The schemas of the tables that profiling, training, comparing and screening write, with a file per run."""

import pyarrow as pa

from scorehouse.jobs.warehouse.fields import (
    CALIBRATION,
    COUNT,
    DISTRIBUTION,
    FLAG,
    NUMBER,
    TEXT,
    numbers,
    schema_of,
)

_DECISIONS = (
    *("cost", "accuracy", "precision", "recall", "f1", "approval_rate"),
    *("goods_approved", "goods_refused", "bads_approved", "bads_refused"),
)


def _model_schema(**columns: pa.DataType) -> pa.Schema:
    return schema_of(model_version=TEXT, **columns)


MODELLING_TABLES = {
    "profile": schema_of(
        feature=TEXT,
        part=TEXT,
        outcome=TEXT,
        rows=NUMBER,
        missing_share=NUMBER,
        iv=NUMBER,
        ks=NUMBER,
        auc=NUMBER,
        auc_bound=NUMBER,
        binned_auc=NUMBER,
    ),
    "profile_bins": schema_of(
        feature=TEXT,
        part=TEXT,
        outcome=TEXT,
        position=COUNT,
        bin=TEXT,
        goods=NUMBER,
        bads=NUMBER,
        share=NUMBER,
        bad_rate=NUMBER,
        woe=NUMBER,
        iv=NUMBER,
        note=TEXT,
    ),
    # What `bins` answers from: a row per fine cell and state. A category is its position in the vocabulary.
    "profile_counts": schema_of(
        feature=TEXT,
        part=TEXT,
        **numbers("lowest", "highest"),
        state=TEXT,
        **numbers("weight", "rows", "squares"),
    ),
    # A row per feature of those: its fine bins as JSON, and hashes by which counts are known to be current.
    "profile_sources": schema_of(feature=TEXT, cells=TEXT, settings=TEXT, source=TEXT),
    # The model report's figures. Unless a table has a `part`, its outcomes are the holdout's. Accounts are
    # weighted, to `population_bad_rate` too if that is set.
    # Unweighted rows. `part` is `train` or `holdout` with a state as `label`, or `left out` with the reason.
    "model_rows": _model_schema(part=TEXT, label=TEXT, rows=COUNT),
    # A row per declared column. `role` is `kept`, `dropped` or `not a candidate`.
    "model_features": _model_schema(feature=TEXT, role=TEXT, why=TEXT),
    # A row per text that the version can put in `scores`.
    "model_reasons": _model_schema(reason=TEXT, code=TEXT, given_for=TEXT),
    # The manifest's metrics. Three states add `auc_good`, `auc_low`, `auc_high` and `auc_average`.
    "model_metrics": _model_schema(part=TEXT, metric=TEXT, value=NUMBER),
    # Points of the ROC curve. `outcome` is `bad` and, for three states, each state and `average`.
    "model_roc": _model_schema(outcome=TEXT, **numbers("false_positive_rate", "true_positive_rate")),
    # A row per whole score: the goods and bads at it, and what approving from it upwards would give.
    "model_cutoffs": _model_schema(
        score=COUNT,
        **numbers(
            "goods", "bads", "approval_rate", "bad_rate", "goods_refused_share", "bads_refused_share", "cost"
        ),
    ),
    # `grouping` is `grade`, or `decile` of PD.
    "model_calibration": _model_schema(grouping=TEXT, position=COUNT, label=TEXT, **CALIBRATION),
    "model_confusion": _model_schema(decision=TEXT, state=TEXT, accounts=NUMBER),
    # A row per group of each protected column. `approval_ratio` is against the group approved most.
    "model_groups": _model_schema(
        column_name=TEXT, label=TEXT, **CALIBRATION, **numbers("approval_rate", "approval_ratio", "auc")
    ),
    # Pearson correlation of two candidates' WOE on the training rows, in both orders.
    "model_correlations": _model_schema(feature=TEXT, other=TEXT, correlation=NUMBER),
    # Each candidate in each period of a dated history, holdout included. `psi` is against all training rows.
    "model_vintages": _model_schema(
        feature=TEXT, vintage=TEXT, **numbers("accounts", "bad_rate", "iv", "psi", "noise")
    ),
    # The model's own figures in those periods. `psi` is the score's.
    "model_score_vintages": _model_schema(
        vintage=TEXT,
        **numbers("accounts", "holdout_share", "mean_score", "mean_pd", "bad_rate"),
        **numbers("auc", "auc_low", "auc_high", "psi", "noise"),
    ),
    # The kind's own tables, such as `Points` or `Leaves`, with a row per cell: in `number` or in `text`.
    "model_details": _model_schema(title=TEXT, position=COUNT, column_name=TEXT, number=NUMBER, text=TEXT),
    # The training rows, as `distributions` has a date's.
    "model_distributions": _model_schema(part=TEXT, **DISTRIBUTION),
    # `compare`: a row per model, best first.
    "comparisons": schema_of(
        model=TEXT,
        yardstick=FLAG,
        **numbers("auc", "auc_low", "auc_high", "auc_gap", "p_value"),
        within_noise=FLAG,
        **numbers("gini", "ks", "brier", "mean_pd", "bad_rate", *_DECISIONS),
        **numbers(*(f"min_error_{name}" for name in _DECISIONS), "fit_seconds"),
        failure=TEXT,
    ),
    # `retrain`: the champion and its challenger, on the same rows.
    "challenges": _model_schema(
        kind=TEXT,
        role=TEXT,
        compared_on=TEXT,
        rows=COUNT,
        bads=COUNT,
        **numbers("auc", "ks", "brier", "mean_pd", "bad_rate", "approval_rate", "auc_gain", "auc_gain_error"),
        promoted=FLAG,
    ),
    # `screen`: a row per feature.
    "screenings": schema_of(
        feature=TEXT,
        group=TEXT,
        **numbers("weight", "accuracy_without", "difference", "difference_spread"),
        kept=FLAG,
    ),
    # `screen`: a row for `all` features and one for those `kept`. Hit rates are null for states not in use.
    "screening_summary": schema_of(
        indices=TEXT,
        features=COUNT,
        **numbers("accuracy", "accuracy_spread", "high_versus_low_auc"),
        **numbers("hit_rate_good", "hit_rate_bad", "hit_rate_low", "hit_rate_high"),
    ),
}
