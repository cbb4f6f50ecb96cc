"""The words over a stored table's column in the terminal."""

# Shown in percent.
RATES = {
    "mean_pd": "mean PD",
    "bad_rate": "bad rate",
    "approval_rate": "approved",
    "approved_mean_pd": "their mean PD",
    "approved_bad_rate": "their bad rate",
    "exposure_weighted_pd": "PD by exposure",
    "exposure_weighted_bad_rate": "bad rate by exposure",
    "missing_share": "missing",
    "special_share": "special",
}
P_VALUES = {"p": "p", "p_value": "p"}
HEADINGS = {
    **RATES,
    **P_VALUES,
    **{name: name.upper() for name in ("auc", "ks", "iv", "psi", "vif")},
    "brier": "Brier",
    "model_version": "version",
    "scores_from": "from the table",
    "auc_gain": "gain in AUC",
    "auc_gain_error": "standard error",
    "expected_loss": "expected loss",
    "column_name": "column",
    "approval_ratio": "adverse impact ratio",
    "matched": "matched",
    "given_for": "given for",
}
