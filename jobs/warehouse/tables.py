"""The fixed schema of each table."""

import pyarrow as pa

_TEXT, _NUMBER, _COUNT, _DATE = pa.string(), pa.float64(), pa.int64(), pa.date32()
_FLAG = pa.bool_()
# The `feature` under which `drift` lists the score itself.
SCORE = "score"
# The key in `rejects.raw` under which a row has its number in its file.
ROW_NUMBER = "__row"
# The column of `attributes` with the exposure behind an account's expected loss.
SCORED_EXPOSURE = "scored_exposure"
# The `column_name` under which `backtest_segments` lists the accounts that fail the history's filter.
SCOPE = "(scope)"


def _schema(**columns: pa.DataType) -> pa.Schema:
    return pa.schema({**columns, "run_id": _TEXT})


def _numbers(*names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, _NUMBER)


def _model_schema(**columns: pa.DataType) -> pa.Schema:
    return _schema(model_version=_TEXT, **columns)


# Predicted against observed. `bad_rate_low` to `bad_rate_high` is the 95% Jeffreys interval, and a small
# `jeffreys_p` says that the PD is too low.
_CALIBRATION = _numbers(
    "accounts", "defaults", "mean_pd", "bad_rate", "bad_rate_low", "bad_rate_high", "jeffreys_p"
)
# A row per category or range of each column that the gate watches, and a row with neither for its missing values.
_DISTRIBUTION = {"column_name": _TEXT, "category": _TEXT, **_numbers("lowest", "highest", "rows")}
_EXPOSED = ("exposure", "exposure_weighted_pd", "expected_loss")
_COMPARED = {"as_of_date": _DATE, **dict.fromkeys(("scores_run_id", "version_a", "version_b"), _TEXT)}
_SWAPPED = {
    **dict.fromkeys(("accounts", "matched", "defaults"), _COUNT),
    **_numbers("share", "mean_pd_a", "mean_pd_b", "bad_rate"),
}
_DECISIONS = (
    *("cost", "accuracy", "precision", "recall", "f1", "approval_rate"),
    *("goods_approved", "goods_refused", "bads_approved", "bads_refused"),
)

# A folder per date, published together. The model's inputs follow the two columns listed for `inputs`.
# In all of them `run_id` is the scoring run's. Every `status` is `ok`, `watch` or `alert`.
DATED_TABLES = {
    "rejects": _schema(account_id=_TEXT, source_file=_TEXT, cause=_TEXT, raw=_TEXT),
    "inputs": _schema(account_id=_TEXT),
    # One row. `named_input` is true for a file named with --input, and `accepted` is the reason given with --accept.
    "deliveries": _schema(named_input=_FLAG, accepted=_TEXT, ends_in_line_break=_FLAG),
    "distributions": _schema(**_DISTRIBUTION),
    # A row for the score and for each model feature. A feature that is itself named `score` is `score_input`.
    # `noise` is the PSI that chance alone could give with so few rows; below it the status is `ok`.
    "drift": _schema(feature=_TEXT, psi=_NUMBER, status=_TEXT, noise=_NUMBER, model_version=_TEXT),
    # A row per training bin of each. `psi` is the bin's part of the index.
    "drift_bins": _schema(
        feature=_TEXT,
        position=_COUNT,
        bin=_TEXT,
        accounts=_COUNT,
        **_numbers("share", "training_share", "psi"),
    ),
    # How far the mean score is from that of the training rows, and each feature's part in that.
    "drift_points": _schema(feature=_TEXT, points=_NUMBER),
    # A row per grade, safest first.
    "grade_mix": _schema(
        position=_COUNT, grade=_TEXT, accounts=_COUNT, **_numbers("share", "training_share", "mean_pd")
    ),
    # One row. `herfindahl` is the sum of the grades' squared shares.
    "date_summary": _schema(
        model_version=_TEXT,
        accounts=_COUNT,
        **_numbers(
            "mean_pd", "mean_score", "approval_rate", "expected_loss", "herfindahl", "training_herfindahl"
        ),
        concentration_status=_TEXT,
    ),
    # Accounts by their grade on the nearest earlier date and now. A null grade is an account absent on that
    # date. `stale` says that `from_run_id` is no longer the run published nearest before this date.
    "migration": _schema(
        from_date=_DATE, from_run_id=_TEXT, from_grade=_TEXT, to_grade=_TEXT, accounts=_COUNT, stale=_FLAG
    ),
    # One row. `note` says why counts are null, or that the model changed.
    "migration_summary": _schema(
        from_date=_DATE,
        from_run_id=_TEXT,
        **dict.fromkeys(("matched", "upgraded", "unchanged", "downgraded", "opened", "closed"), _COUNT),
        note=_TEXT,
        stale=_FLAG,
    ),
    "scores": _schema(
        account_id=_TEXT,
        pd=_NUMBER,
        score=pa.int32(),
        grade=_TEXT,
        decision=_TEXT,
        reason_1=_TEXT,
        reason_2=_TEXT,
        reason_3=_TEXT,
        reason_4=_TEXT,
        flags=_TEXT,
        expected_loss=_NUMBER,
        p_low=_NUMBER,
        p_high=_NUMBER,
        model_version=_TEXT,
    ),
    # The columns under `portfolio.keep` and `segments` follow, and SCORED_EXPOSURE if the version has one.
    "attributes": _schema(account_id=_TEXT),
    # A row per rule. Of the `accounts` that it decided, `changed` would have had another decision by their score.
    "rule_counts": _schema(
        position=_COUNT,
        **dict.fromkeys(("rule", "condition", "decision"), _TEXT),
        **dict.fromkeys(("scored", "accounts", "changed", "unknown", "referred"), _COUNT),
        share=_NUMBER,
    ),
    # A row per shadow. One with a `failure` has no scores. Swaps are against the champion.
    "shadow_summary": _schema(
        model_version=_TEXT,
        **dict.fromkeys(("accounts", "unreadable", "swapped_in", "swapped_out"), _COUNT),
        **_numbers("mean_pd", "approval_rate"),
        cause=_TEXT,
        failure=_TEXT,
    ),
    # A row per value of each column under `segments`. `psi` is the score's, against all training rows.
    "segment_summary": _schema(
        column_name=_TEXT,
        label=_TEXT,
        accounts=_COUNT,
        **_numbers("share", "mean_pd", "mean_score", "approval_rate", *_EXPOSED, "psi"),
    ),
    # A row per group of each protected column that the drop has.
    "group_approvals": _schema(
        column_name=_TEXT,
        label=_TEXT,
        accounts=_COUNT,
        **_numbers("mean_pd", "approval_rate", "approval_ratio"),
        status=_TEXT,
    ),
}
DATED_TABLES["shadow_scores"] = DATED_TABLES["scores"]

# The dated tables with a row per account, and those that hold its values, in columns after the listed ones.
ACCOUNT_TABLES = ("scores", "inputs", "rejects", "shadow_scores", "attributes")
VALUE_TABLES = ("inputs", "attributes")

# A file per run.
RUN_TABLES = {
    "profile": _schema(
        feature=_TEXT,
        part=_TEXT,
        outcome=_TEXT,
        rows=_NUMBER,
        missing_share=_NUMBER,
        iv=_NUMBER,
        ks=_NUMBER,
        auc=_NUMBER,
        auc_bound=_NUMBER,
        binned_auc=_NUMBER,
    ),
    "profile_bins": _schema(
        feature=_TEXT,
        part=_TEXT,
        outcome=_TEXT,
        position=_COUNT,
        bin=_TEXT,
        goods=_NUMBER,
        bads=_NUMBER,
        share=_NUMBER,
        bad_rate=_NUMBER,
        woe=_NUMBER,
        iv=_NUMBER,
        note=_TEXT,
    ),
    # What `bins` answers from: a row per fine cell and state. A category is its position in the vocabulary.
    "profile_counts": _schema(
        feature=_TEXT,
        part=_TEXT,
        **_numbers("lowest", "highest"),
        state=_TEXT,
        **_numbers("weight", "rows", "squares"),
    ),
    # A row per feature of those: its fine bins as JSON, and hashes by which counts are known to be current.
    "profile_sources": _schema(feature=_TEXT, cells=_TEXT, settings=_TEXT, source=_TEXT),
    "validations": _schema(
        as_of_date=_DATE,
        source=_TEXT,
        expectation=_TEXT,
        column_name=_TEXT,
        blocking=_FLAG,
        success=_FLAG,
        unexpected_rows=_COUNT,
        detail=_TEXT,
    ),
    # The model report's figures. Unless a table has a `part`, its outcomes are the holdout's. Accounts are
    # weighted, to `population_bad_rate` too if that is set.
    # Unweighted rows. `part` is `train` or `holdout` with a state as `label`, or `left out` with the reason.
    "model_rows": _model_schema(part=_TEXT, label=_TEXT, rows=_COUNT),
    # A row per declared column. `role` is `kept`, `dropped` or `not a candidate`.
    "model_features": _model_schema(feature=_TEXT, role=_TEXT, why=_TEXT),
    # A row per text that the version can put in `scores`.
    "model_reasons": _model_schema(reason=_TEXT, code=_TEXT, given_for=_TEXT),
    # The manifest's metrics. Three states add `auc_good`, `auc_low`, `auc_high` and `auc_average`.
    "model_metrics": _model_schema(part=_TEXT, metric=_TEXT, value=_NUMBER),
    # Points of the ROC curve. `outcome` is `bad` and, for three states, each state and `average`.
    "model_roc": _model_schema(outcome=_TEXT, **_numbers("false_positive_rate", "true_positive_rate")),
    # A row per whole score: the goods and bads at it, and what approving from it upwards would give.
    "model_cutoffs": _model_schema(
        score=_COUNT,
        **_numbers(
            "goods", "bads", "approval_rate", "bad_rate", "goods_refused_share", "bads_refused_share", "cost"
        ),
    ),
    # `grouping` is `grade`, or `decile` of PD.
    "model_calibration": _model_schema(grouping=_TEXT, position=_COUNT, label=_TEXT, **_CALIBRATION),
    "model_confusion": _model_schema(decision=_TEXT, state=_TEXT, accounts=_NUMBER),
    # A row per group of each protected column. `approval_ratio` is against the group approved most.
    "model_groups": _model_schema(
        column_name=_TEXT, label=_TEXT, **_CALIBRATION, **_numbers("approval_rate", "approval_ratio", "auc")
    ),
    # Pearson correlation of two candidates' WOE on the training rows, in both orders.
    "model_correlations": _model_schema(feature=_TEXT, other=_TEXT, correlation=_NUMBER),
    # Each candidate in each period of a dated history, holdout included. `psi` is against all training rows.
    "model_vintages": _model_schema(
        feature=_TEXT, vintage=_TEXT, **_numbers("accounts", "bad_rate", "iv", "psi", "noise")
    ),
    # The model's own figures in those periods. `psi` is the score's.
    "model_score_vintages": _model_schema(
        vintage=_TEXT,
        **_numbers("accounts", "holdout_share", "mean_score", "mean_pd", "bad_rate"),
        **_numbers("auc", "auc_low", "auc_high", "psi", "noise"),
    ),
    # The kind's own tables, such as `Points` or `Leaves`, with a row per cell: in `number` or in `text`.
    "model_details": _model_schema(
        title=_TEXT, position=_COUNT, column_name=_TEXT, number=_NUMBER, text=_TEXT
    ),
    # The training rows, as `distributions` has a date's.
    "model_distributions": _model_schema(**_DISTRIBUTION),
    # `compare`: a row per model, best first.
    "comparisons": _schema(
        model=_TEXT,
        yardstick=_FLAG,
        **_numbers("auc", "auc_low", "auc_high", "auc_gap", "p_value"),
        within_noise=_FLAG,
        **_numbers("gini", "ks", "brier", "mean_pd", "bad_rate", *_DECISIONS),
        **_numbers(*(f"min_error_{name}" for name in _DECISIONS), "fit_seconds"),
        failure=_TEXT,
    ),
    # `retrain`: the champion and its challenger, on the same rows.
    "challenges": _model_schema(
        kind=_TEXT,
        role=_TEXT,
        compared_on=_TEXT,
        rows=_COUNT,
        bads=_COUNT,
        **_numbers(
            "auc", "ks", "brier", "mean_pd", "bad_rate", "approval_rate", "auc_gain", "auc_gain_error"
        ),
        promoted=_FLAG,
    ),
    # `screen`: a row per index.
    "screenings": _schema(
        feature=_TEXT,
        group=_TEXT,
        **_numbers("weight", "accuracy_without", "difference", "difference_spread"),
        kept=_FLAG,
    ),
    # `screen`: a row for `all` indices and one for those `kept`. Hit rates are null for states not in use.
    "screening_summary": _schema(
        indices=_TEXT,
        features=_COUNT,
        **_numbers("accuracy", "accuracy_spread", "high_versus_low_auc"),
        **_numbers("hit_rate_good", "hit_rate_bad", "hit_rate_low", "hit_rate_high"),
    ),
    # A row per back-test. `accounts` are the scores that met an outcome. `trained_on_period` is null for an
    # undated history. `stale` says that `scores_run_id` is no longer the run published for the date.
    "backtests": _schema(
        as_of_date=_DATE,
        scores_run_id=_TEXT,
        tested_at=pa.timestamp("us", tz="UTC"),
        model_version=_TEXT,
        outcomes_path=_TEXT,
        **dict.fromkeys(
            ("scored", "outcome_rows", "rejected_outcomes", "unknown_accounts", "undecided"), _COUNT
        ),
        training_from=_DATE,
        training_to=_DATE,
        trained_on_period=_FLAG,
        **_CALIBRATION,
        calibration_status=_TEXT,
        **_numbers("auc", "auc_error", "auc_low", "auc_high", "ks", "training_auc", "decline_z", "decline_p"),
        decline_status=_TEXT,
        stale=_FLAG,
    ),
    # A row per grade that met an outcome, safest first.
    "backtest_grades": _schema(
        as_of_date=_DATE,
        scores_run_id=_TEXT,
        position=_COUNT,
        grade=_TEXT,
        **_CALIBRATION,
        status=_TEXT,
        stale=_FLAG,
    ),
    # A row per segment that met an outcome, and one under SCOPE for the accounts that are flagged as out of scope.
    "backtest_segments": _schema(
        as_of_date=_DATE,
        column_name=_TEXT,
        label=_TEXT,
        **_CALIBRATION,
        **_numbers("auc", *_EXPOSED, "exposure_weighted_bad_rate"),
        status=_TEXT,
    ),
    # What `models recalibrate` fits to: a row per hundredth of log-odds.
    "backtest_pds": _schema(step=_COUNT, accounts=_COUNT, defaults=_COUNT, mean_pd=_NUMBER),
    # `models compare`: a row per version, per swap set, per pair of decisions and per pair of grades.
    "swap_summary": _schema(
        **_COMPARED,
        model_version=_TEXT,
        scores_from=_TEXT,
        accounts=_COUNT,
        **_numbers("mean_pd", "approval_rate", "approved_mean_pd", "approved_bad_rate", "auc"),
    ),
    "swap_sets": _schema(**_COMPARED, swap_set=_TEXT, **_SWAPPED),
    "swap_decisions": _schema(**_COMPARED, decision_a=_TEXT, decision_b=_TEXT, **_SWAPPED),
    "swap_grades": _schema(**_COMPARED, grade_a=_TEXT, grade_b=_TEXT, **_SWAPPED),
}

RUNS = pa.schema(
    {
        "job": _TEXT,
        "as_of_date": pa.date32(),
        "started_at": pa.timestamp("us", tz="UTC"),
        "seconds": pa.float64(),
        "outcome": _TEXT,
        "message": _TEXT,
        "model_version": _TEXT,
        "input_path": _TEXT,
        "input_fingerprint": _TEXT,
        "config_fingerprint": _TEXT,
        "key_kind": _TEXT,
        "rows_in": _COUNT,
        "rows_scored": _COUNT,
        "rows_rejected": _COUNT,
        "run_id": _TEXT,
    }
)


def input_column(feature: str) -> str:
    """A feature's column in `inputs`: its own name, unless the table already uses that."""
    return f"{feature}_input" if feature.lower() in ("account_id", "run_id", "as_of_date") else feature


def drift_name(feature: str) -> str:
    """A feature's name in `drift`: its own, unless that could be taken for the score's."""
    return f"{feature}_input" if feature.replace("_input", "") == SCORE else feature
