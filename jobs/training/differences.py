"""How the config's decision, rules, grades and wording differ from those that a version froze."""

from dataclasses import replace

import numpy as np

from credit_models.scoring.policy import Policy
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.reasons import Reason, reason_of
from scorehouse.jobs.training.estimators import build_policy
from scorehouse.jobs.training.rules import rules_of
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.manifest import Manifest


def policy_under(config: Config, version: ModelVersion) -> Policy:
    """The version's scale and PDs, with the config's decision and grades."""
    frozen = version.scorer.policy
    policy = build_policy(config, np.ones(len(version.manifest.states)), frozen.scaling)
    return replace(policy, log_odds_shift=frozen.log_odds_shift, by_score=frozen.by_score)


def reworded(config: Config, manifest: Manifest) -> dict[str, tuple[Reason, Reason]]:
    """The features whose wording in the config has changed, with what it was and is."""
    frozen, reasons = manifest.settings.get("columns", {}), config.reasons
    pairs = {
        name: (reason_of(name, own.get("reason"), own.get("missing_reason")), reasons[name])
        for name in manifest.reasons
        if name in reasons
        for own in [frozen.get(name, {})]
    }
    return {name: (before, now) for name, (before, now) in pairs.items() if before != now}


def differences(config: Config, version: ModelVersion) -> list[str]:
    before, now = version.scorer.policy, policy_under(config, version)
    decisions = [(each.cutoff, list(each.actions), list(map(list, each.costs))) for each in (before, now)]
    found = {
        "decision": decisions[0] != decisions[1],
        "rules": version.manifest.rules != rules_of(config),
        "grades": list(before.grades.items()) != list(now.grades.items()),
        "wording": bool(reworded(config, version.manifest)),
    }
    return [name for name, differs in found.items() if differs]
