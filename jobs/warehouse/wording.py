"""The reasons that a version can give."""

from collections.abc import Sequence

from credit_models.features import Feature
from credit_models.scoring.wording import Wording
from scorehouse.jobs.config.expressions import columns_in, name_key
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.manifest import Manifest


def wording_of(version: ModelVersion) -> Wording:
    return wording_in(version.manifest, version.scorer.model.features_)


def wording_in(manifest: Manifest, features: Sequence[Feature]) -> Wording:
    spelled = {name_key(name): name for name in manifest.inputs.types}
    derived_from: dict[str, list[str]] = {}
    for name, expression in manifest.inputs.derived.items():
        read = [spelled.get(name_key(each), each) for each in columns_in(expression, name)]
        # The columns furthest back come first, since a blank there is the cause of the others.
        derived_from[name] = [*(first for each in read for first in derived_from.get(each, ())), *read]
    if manifest.phrases:
        return Wording.of_phrases(features, manifest.phrases, derived_from).with_rules(manifest.rules)
    wording = Wording.of(features, manifest.reasons, manifest.missing_reasons, derived_from)
    return wording.with_rules(manifest.rules)
