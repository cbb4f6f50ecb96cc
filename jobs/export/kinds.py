"""Which versions can be exported as SQL or PMML."""

from typing import TYPE_CHECKING

from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.export.card import AppliedCard
from scorehouse.jobs.warehouse.interface import ModelVersion

if TYPE_CHECKING:
    from scorehouse.jobs.export.tree_formulas import AppliedTrees


def applied_model(version: ModelVersion) -> "AppliedCard | AppliedTrees":
    if version.scorer.card:
        return AppliedCard.of(version)
    # Only trees need the compiler that this loads.
    from scorehouse.jobs.export.tree_formulas import AppliedTrees

    if trees := AppliedTrees.of(version.scorer.model):
        return trees
    manifest, prepared = (
        version.manifest,
        " with `preparation`" * hasattr(version.scorer.model, "model_inputs"),
    )
    raise UsageError(
        f"{manifest.version} is of the kind {manifest.kind}{prepared}, and only a scorecard, or xgboost with no "
        "`preparation`, can be exported. Train one with `scorehouse train --model scorecard`."
    )


def title_of(version: ModelVersion) -> str:
    manifest = version.manifest
    return f"Scorehouse {manifest.kind} {manifest.version}, made {manifest.created_at:%Y-%m-%d}."
