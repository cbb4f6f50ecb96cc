"""A model version in a few lines."""

from pathlib import Path
from typing import TYPE_CHECKING

from scorehouse.jobs.cli.terminal import show, show_table, show_verdict, show_warning
from scorehouse.jobs.storage.location import Location

if TYPE_CHECKING:
    from scorehouse.jobs.config.portfolio import Config
    from scorehouse.jobs.training.train import TrainingRun
    from scorehouse.jobs.warehouse.interface import Warehouse
    from scorehouse.jobs.warehouse.manifest import Manifest

_FIGURES = {
    "auc": "AUC",
    "gini": "Gini",
    "ks": "KS",
    "mean_pd": "mean PD",
    "bad_rate": "bad rate",
    "approval_rate": "approved",
    "cost": "cost",
    "minimum_error_cost": "cost at PD 50%",
}


def shown_path(path: Location) -> Location:
    """From the working folder if it lies within that."""
    return (
        path.relative_to(Path.cwd()) if isinstance(path, Path) and path.is_relative_to(Path.cwd()) else path
    )


def show_manifest(manifest: "Manifest") -> None:
    import pandas as pd

    from scorehouse.jobs.reports.findings import crowded_grades

    show(f"\n{manifest.version}: {manifest.kind} on {len(manifest.reasons)} features", "bold")
    if manifest.parent:
        show(f"From {manifest.parent}. {manifest.revision}")
    for rule in manifest.rules:
        show(f"Rule {rule.name}: {rule.then} when {rule.condition}")
    left_out = [
        f"{count:,} ({why})" for why, count in manifest.rows.items() if why not in ("train", "holdout")
    ]
    show(
        f"{manifest.rows['train']:,} training rows; {manifest.rows['holdout']:,} held out ({manifest.holdout_rule})."
    )
    if left_out:
        show(f"Left out: {', '.join(left_out)}.")
    figures = pd.DataFrame(manifest.metrics, dtype=float).T[list(_FIGURES)].rename(columns=_FIGURES)
    show_table(figures.rename_axis("part").reset_index())
    by_grade = manifest.score_baseline.grades
    shares = {grade: weight / sum(by_grade.values()) for grade, weight in by_grade.items()}
    show(
        "Grade mix of the training rows: "
        + ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    )
    rates = {
        rows: rate
        for part, rows in (("train", "training rows"), ("holdout", "holdout"))
        if (rate := manifest.metrics.get(part, {}).get("approval_rate")) is not None
    }
    if rates:
        listed = ", ".join(f"{rate:.1%} of the {rows}" for rows, rate in rates.items())
        show(f"Approval rate{' before rules' * bool(manifest.rules)}: {listed}")
    if next(iter(rates.values()), 1) < 0.5:
        show_warning(
            "Over half of the applicants are refused. If the history oversamples bads, set `population_bad_rate`; "
            "otherwise check the costs or cut-off under `decision`."
        )
    for finding in crowded_grades(by_grade):
        show_warning(finding.text)


def show_training(
    warehouse: "Warehouse", config: "Config", training: "TrainingRun", report: Location | None
) -> None:
    from scorehouse.jobs.reports.model_findings import validation_findings

    manifest = training.version.manifest
    show_verdict(training.data.history.verdict)
    show_manifest(manifest)
    for finding in validation_findings(config, training):
        show_warning(finding.text)
    if report:
        show(f"Report: {shown_path(report)}")
    show_standing(warehouse, config, manifest.version)


def show_standing(warehouse: "Warehouse", config: "Config", version: str) -> None:
    champion = warehouse.models.champion_on(config.schedule.today).manifest.version
    if champion == version:
        show(f"{version} is the champion.")
    else:
        show(f"{champion} stays champion. To change that, run `scorehouse models promote {version}`.")
