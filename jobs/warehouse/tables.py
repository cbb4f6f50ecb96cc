"""The fixed schema of each table."""

import pyarrow as pa

from scorehouse.jobs.warehouse.fields import (
    CALIBRATION,
    COUNT,
    DATE,
    DISTRIBUTION,
    FLAG,
    NUMBER,
    TEXT,
    numbers,
    schema_of,
)
from scorehouse.jobs.warehouse.modelling_tables import MODELLING_TABLES

# The `feature` under which `drift` lists the score itself.
SCORE = "score"
# The key in `rejects.raw` under which a row has its number in its file.
ROW_NUMBER = "__row"
# The column of `attributes` with the exposure behind an account's expected loss.
SCORED_EXPOSURE = "scored_exposure"
# The `column_name` under which `backtest_segments` lists the accounts that fail the history's filter.
SCOPE = "(scope)"


_EXPOSED = ("exposure", "exposure_weighted_pd", "expected_loss")
_COMPARED = {"as_of_date": DATE, **dict.fromkeys(("scores_run_id", "version_a", "version_b"), TEXT)}
_SWAPPED = {
    **dict.fromkeys(("accounts", "matched", "defaults"), COUNT),
    **numbers("share", "mean_pd_a", "mean_pd_b", "bad_rate"),
}

# A folder per date, published together. The model's inputs follow the two columns listed for `inputs`.
# In all of them `run_id` is the scoring run's. Every `status` is `ok`, `watch` or `alert`.
DATED_TABLES = {
    "rejects": schema_of(account_id=TEXT, source_file=TEXT, cause=TEXT, raw=TEXT),
    "inputs": schema_of(account_id=TEXT),
    # One row. `named_input` is true for a file named with --input, and `accepted` is the reason given with --accept.
    "deliveries": schema_of(
        named_input=FLAG, accepted=TEXT, ends_in_line_break=FLAG, sample_hash=TEXT, key_notation=TEXT
    ),
    # A row per snapshot that the date's scores rest on. One that was missing has no `rows`. `hashes` tell its
    # content, and `stale` says that it has since come or changed.
    "snapshots": schema_of(snapshot_date=DATE, source_file=TEXT, rows=COUNT, hashes=TEXT, stale=FLAG),
    "distributions": schema_of(**DISTRIBUTION),
    # A row for the score and for each model feature. A feature that is itself named `score` is `score_input`.
    # `noise` is the PSI that chance alone could give with so few rows; below it the status is `ok`.
    "drift": schema_of(feature=TEXT, psi=NUMBER, status=TEXT, noise=NUMBER, model_version=TEXT),
    # A row per training bin of each. `psi` is the bin's part of the index.
    "drift_bins": schema_of(
        feature=TEXT,
        position=COUNT,
        bin=TEXT,
        accounts=COUNT,
        **numbers("share", "training_share", "psi"),
    ),
    # How far the mean score is from that of the training rows, and each feature's part in that.
    "drift_points": schema_of(feature=TEXT, points=NUMBER),
    # A row per grade, safest first.
    "grade_mix": schema_of(
        position=COUNT, grade=TEXT, accounts=COUNT, **numbers("share", "training_share", "mean_pd")
    ),
    # One row. `herfindahl` is the sum of the grades' squared shares.
    "date_summary": schema_of(
        model_version=TEXT,
        accounts=COUNT,
        **numbers(
            "mean_pd", "mean_score", "approval_rate", "expected_loss", "herfindahl", "training_herfindahl"
        ),
        concentration_status=TEXT,
    ),
    # Accounts by their grade on the nearest earlier date and now. A null grade is an account absent on that
    # date. `stale` says that `from_run_id` is no longer the run published nearest before this date.
    "migration": schema_of(
        from_date=DATE, from_run_id=TEXT, from_grade=TEXT, to_grade=TEXT, accounts=COUNT, stale=FLAG
    ),
    # One row. `note` says why counts are null, or that the model changed.
    "migration_summary": schema_of(
        from_date=DATE,
        from_run_id=TEXT,
        **dict.fromkeys(("matched", "upgraded", "unchanged", "downgraded", "opened", "closed"), COUNT),
        note=TEXT,
        stale=FLAG,
    ),
    "scores": schema_of(
        account_id=TEXT,
        pd=NUMBER,
        score=pa.int32(),
        grade=TEXT,
        decision=TEXT,
        reason_1=TEXT,
        reason_2=TEXT,
        reason_3=TEXT,
        reason_4=TEXT,
        flags=TEXT,
        expected_loss=NUMBER,
        p_low=NUMBER,
        p_high=NUMBER,
        model_version=TEXT,
    ),
    # The columns under `portfolio.keep` and `segments` follow, and SCORED_EXPOSURE if the version has one.
    "attributes": schema_of(account_id=TEXT),
    # A row per rule. Of the `accounts` that it decided, `changed` would have had another decision by their score.
    "rule_counts": schema_of(
        position=COUNT,
        **dict.fromkeys(("rule", "condition", "decision"), TEXT),
        **dict.fromkeys(("scored", "accounts", "changed", "unknown", "referred"), COUNT),
        share=NUMBER,
    ),
    # A row per shadow. One with a `failure` has no scores. Swaps are against the champion.
    "shadow_summary": schema_of(
        model_version=TEXT,
        **dict.fromkeys(("accounts", "unreadable", "swapped_in", "swapped_out"), COUNT),
        **numbers("mean_pd", "approval_rate"),
        cause=TEXT,
        failure=TEXT,
    ),
    # A row per value of each column under `segments`. `psi` is the score's, against all training rows.
    "segment_summary": schema_of(
        column_name=TEXT,
        label=TEXT,
        accounts=COUNT,
        **numbers("share", "mean_pd", "mean_score", "approval_rate", *_EXPOSED, "psi"),
    ),
    # A row per group of each protected column that the drop has.
    "group_approvals": schema_of(
        column_name=TEXT,
        label=TEXT,
        accounts=COUNT,
        **numbers("mean_pd", "approval_rate", "approval_ratio"),
        status=TEXT,
    ),
}
DATED_TABLES["shadow_scores"] = DATED_TABLES["scores"]

# The dated tables with a row per account, and those that hold its values, in columns after the listed ones.
ACCOUNT_TABLES = ("scores", "inputs", "rejects", "shadow_scores", "attributes")
VALUE_TABLES = ("inputs", "attributes")

# A file per run.
RUN_TABLES = {
    **MODELLING_TABLES,
    "validations": schema_of(
        as_of_date=DATE,
        source=TEXT,
        expectation=TEXT,
        column_name=TEXT,
        blocking=FLAG,
        success=FLAG,
        unexpected_rows=COUNT,
        detail=TEXT,
    ),
    # A row per input that is a URL or a table.
    "run_inputs": schema_of(path=TEXT, kind=TEXT, version=COUNT, stamp=TEXT),
    # A row per back-test. `accounts` are the scores that met an outcome. `trained_on_period` is null for an
    # undated history. `stale` says that the date's scores, or a snapshot behind the outcomes, no longer stand.
    "backtests": schema_of(
        as_of_date=DATE,
        scores_run_id=TEXT,
        tested_at=pa.timestamp("us", tz="UTC"),
        model_version=TEXT,
        outcomes_path=TEXT,
        **dict.fromkeys(
            ("scored", "outcome_rows", "rejected_outcomes", "unknown_accounts", "undecided"), COUNT
        ),
        training_from=DATE,
        training_to=DATE,
        trained_on_period=FLAG,
        **CALIBRATION,
        calibration_status=TEXT,
        **numbers("auc", "auc_error", "auc_low", "auc_high", "ks", "training_auc", "decline_z", "decline_p"),
        decline_status=TEXT,
        stale=FLAG,
    ),
    # A row per grade that met an outcome, safest first.
    "backtest_grades": schema_of(
        as_of_date=DATE,
        scores_run_id=TEXT,
        position=COUNT,
        grade=TEXT,
        **CALIBRATION,
        status=TEXT,
        stale=FLAG,
    ),
    # A row per segment that met an outcome, and one under SCOPE for the accounts that are flagged as out of scope.
    "backtest_segments": schema_of(
        as_of_date=DATE,
        column_name=TEXT,
        label=TEXT,
        **CALIBRATION,
        **numbers("auc", *_EXPOSED, "exposure_weighted_bad_rate"),
        status=TEXT,
    ),
    # The snapshots that gave a back-test its outcomes, and their spacing.
    "backtest_snapshots": schema_of(
        snapshot_date=DATE, source_file=TEXT, rows=COUNT, hashes=TEXT, every=TEXT
    ),
    # What `models recalibrate` fits to: a row per hundredth of log-odds.
    "backtest_pds": schema_of(step=COUNT, accounts=COUNT, defaults=COUNT, mean_pd=NUMBER),
    # `models compare`: a row per version, per swap set, per pair of decisions and per pair of grades.
    "swap_summary": schema_of(
        **_COMPARED,
        model_version=TEXT,
        scores_from=TEXT,
        accounts=COUNT,
        **numbers("mean_pd", "approval_rate", "approved_mean_pd", "approved_bad_rate", "auc"),
    ),
    "swap_sets": schema_of(**_COMPARED, swap_set=TEXT, **_SWAPPED),
    "swap_decisions": schema_of(**_COMPARED, decision_a=TEXT, decision_b=TEXT, **_SWAPPED),
    "swap_grades": schema_of(**_COMPARED, grade_a=TEXT, grade_b=TEXT, **_SWAPPED),
    # `rollrates`. `stale` says that a later run has replaced the rows, or that a snapshot has changed since.
    "roll_rates": schema_of(
        column_name=TEXT,
        from_date=DATE,
        to_date=DATE,
        **dict.fromkeys(("from_state", "to_state", "move"), TEXT),
        accounts=COUNT,
        **numbers("share", "balance", "balance_share"),
        stale=FLAG,
    ),
    "roll_states": schema_of(
        column_name=TEXT, position=COUNT, state=TEXT, level=COUNT, accounts=COUNT, stale=FLAG
    ),
    "vintages": schema_of(
        cohort=DATE, months_on_book=COUNT, accounts=COUNT, bads=COUNT, bad_rate=NUMBER, stale=FLAG
    ),
    "roll_snapshots": schema_of(snapshot_date=DATE, source_file=TEXT, rows=COUNT, hashes=TEXT),
    "roll_summary": schema_of(
        column_name=TEXT,
        measured_at=pa.timestamp("us", tz="UTC"),
        first_date=DATE,
        last_date=DATE,
        snapshots=COUNT,
        **dict.fromkeys(("every", "balance", "opened", "ever", "command", "notes", "vintage_notes"), TEXT),
        stale=FLAG,
    ),
}

RUNS = pa.schema(
    {
        "job": TEXT,
        "as_of_date": pa.date32(),
        "started_at": pa.timestamp("us", tz="UTC"),
        "seconds": pa.float64(),
        "outcome": TEXT,
        "message": TEXT,
        "model_version": TEXT,
        "input_path": TEXT,
        "input_fingerprint": TEXT,
        "config_fingerprint": TEXT,
        "key_kind": TEXT,
        "rows_in": COUNT,
        "rows_scored": COUNT,
        "rows_rejected": COUNT,
        "run_id": TEXT,
    }
)


def input_column(feature: str) -> str:
    """A feature's column in `inputs`: its own name, unless the table already uses that."""
    return f"{feature}_input" if feature.lower() in ("account_id", "run_id", "as_of_date") else feature


def drift_name(feature: str) -> str:
    """A feature's name in `drift`: its own, unless that could be taken for the score's."""
    return f"{feature}_input" if feature.replace("_input", "") == SCORE else feature
