"""What `profile`, `compare` and `screen` found."""

from typing import TYPE_CHECKING

from scorehouse.jobs.cli.summaries import shown_path
from scorehouse.jobs.cli.terminal import show, show_table, show_verdict, show_warning
from scorehouse.jobs.storage.location import Location

if TYPE_CHECKING:
    import pandas as pd

    from credit_models.fuzzy.screening import Performance
    from scorehouse.jobs.config.portfolio import Config
    from scorehouse.jobs.training.compare import ComparisonRun
    from scorehouse.jobs.training.profile import Profile
    from scorehouse.jobs.training.screen import ScreeningRun

_DECISIONS = {
    "cost": "cost",
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
}
_CONFUSION = {
    name: name.replace("_", "\n")
    for name in ("goods_approved", "goods_refused", "bads_approved", "bads_refused")
}


def show_report(report: Location | None) -> None:
    if report:
        show(f"Report: {shown_path(report)}")


def show_profile(profile: "Profile") -> None:
    from scorehouse.jobs.reports.features import special_shares

    figures = profile.tables["profile"]
    by_part = figures[figures["outcome"] == "bad"].set_index(["part", "feature"])
    table = by_part.loc["train", ["missing_share", "iv", "ks", "auc", "binned_auc"]]
    if any((special := special_shares(profile)).values()):
        table.insert(1, "special_share", table.index.map(special))
    table = table.join(by_part.loc["holdout", ["iv", "binned_auc"]].add_prefix("holdout_"))
    headings = {
        "auc": "AUC\nby value",
        "binned_auc": "AUC\nby bin",
        "holdout_iv": "holdout\nIV",
        "holdout_binned_auc": "holdout AUC\nby bin",
    }
    table = table.sort_values("iv", ascending=False).reset_index().rename(columns=headings)
    show_table(table, "Features on the training rows")
    show("\nAn AUC by value under 0.5 says that risk falls as the value rises. AUC by bin ranks bins by WOE.")
    show("The tables `profile` and `profile_bins` hold these figures, and the WOE of each bin.")


def show_comparison(comparison: "ComparisonRun", config: "Config") -> None:
    from credit_models.comparison.trial import MINIMUM_ERROR

    show_verdict(comparison.verdict)
    failed = comparison.table["failure"] != ""
    for row in comparison.table[failed].itertuples():
        show_warning(f"{row.model} is left out. {row.failure}")
    table = comparison.table[~failed]
    table = table.assign(
        model=table["model"] + table["yardstick"].map({True: "*", False: ""}),
        margin=(table["auc_high"] - table["auc_low"]) / 2,
        fit_seconds=table["fit_seconds"].map("{:5.1f}".format),
    )
    show(f"\n{comparison.rows:,} training rows. Folds: {comparison.folds}. Repeats: {comparison.repeats}.")
    ranking = {
        "auc": "AUC",
        "margin": "± 95%",
        "gini": "Gini",
        "ks": "KS",
        "brier": "Brier",
        "fit_seconds": "fit s",
    }
    _show_columns(table, ranking, "Ranking")
    rule = "minimum risk" if config.decision.cutoff is None else f"the cut-off of {config.decision.cutoff}"
    _show_columns(table, _DECISIONS, f"Decisions by {rule}")
    by_error = {MINIMUM_ERROR + name: heading for name, heading in _DECISIONS.items()}
    _show_columns(table, by_error, "Decisions by minimum error")
    _show_columns(table.round(dict.fromkeys(_CONFUSION, 0)), _CONFUSION, f"Applicants by {rule}")
    best, *close = table["model"][table["within_noise"]]
    show("\n* A benchmark, which cannot be registered. Cost is per applicant.")
    show(f"\n{best} has the best AUC.", "bold")
    show(f"Within noise of it: {', '.join(close) or 'none'}.")


def _show_columns(table: "pd.DataFrame", headings: dict[str, str], title: str) -> None:
    show_table(table[["model", *headings]].rename(columns=headings), title)


def show_screening(run: "ScreeningRun", config: "Config", report: Location | None) -> None:
    from scorehouse.jobs.training.screen import features_yaml

    show_verdict(run.verdict)
    screening = run.screening
    headings = {
        "weight": "weight",
        "accuracy_without": "balanced accuracy\nwithout it",
        "difference": "accuracy\nlost",
        "difference_spread": "standard\ndeviation",
    }
    features = screening.indices.sort_values("difference", ascending=False, kind="stable")
    features["kept"] = features["kept"].map({True: "yes", False: "no"})
    show_table(
        features[["feature", *headings, "kept"]].rename(columns=headings),
        f"Features on {run.rows:,} training rows, in {run.folds} folds",
        rates=list(headings.values())[1:],
    )
    show_report(report)
    show("\nScreening fits a fuzzy Bayes classifier of its own, not your model, which may use")
    show("features differently. A weight is how much that classifier relies on a feature.")
    show("Balanced accuracy is the mean recall of the classes.")
    show("Standard deviations are over the folds.")
    _show_performance(f"With all {len(features)} features", screening.with_all, config.target.states)
    if screening.empty:
        show_warning(
            "No feature is kept. Features that repeat each other can cause this; `--backward` keeps one of them."
        )
        return
    heading = f"With the {len(screening.kept)} kept (optimistic: these folds chose them)"
    _show_performance(heading, screening.with_kept, config.target.states)
    show("\nTo train on these alone, put this in the config:\n")
    show(features_yaml(screening, config))


def _show_performance(heading: str, performance: "Performance", states: tuple[str, ...]) -> None:
    show(f"\n{heading}", "bold")
    show(
        f"Balanced accuracy {performance.accuracy:.2%}, standard deviation {performance.accuracy_spread:.2%}"
    )
    rates = zip(states, performance.hit_rates, strict=True)
    show("Recall: " + ", ".join(f"{state} {rate:.2%}" for state, rate in rates))
    if performance.high_versus_low_auc is not None:
        show(f"High-versus-low AUC: {performance.high_versus_low_auc:.4f}")
