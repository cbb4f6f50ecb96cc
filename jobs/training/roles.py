"""Why each column is in a model, or is not."""

from collections.abc import Collection, Mapping

import pandas as pd

from scorehouse.jobs.config.data import FEATURE_TYPES
from scorehouse.jobs.config.portfolio import Config

_UNLISTED = "not among the config's features"


def feature_roles(
    config: Config, used: Collection[str], learned: Mapping[str, pd.DataFrame], *, imported: bool = False
) -> pd.DataFrame:
    """The rows of `model_features`. `learned` is the model's description."""
    why_used = "the imported model reads it" if imported else "this kind of model uses every candidate"
    candidates, findings = set(config.feature_names), _findings(used, learned)
    rows = []
    for name in config.columns:
        if name not in candidates:
            # An import lists the model's own columns as the features.
            why = why_barred(config, name)
            unread = imported and why == _UNLISTED
            rows.append((name, "not a candidate", "the imported model does not read it" if unread else why))
            continue
        notes = [findings.get(name, why_used if name in used else "the fit has no use for it")]
        notes += ["protected, and expressly allowed"] * (name in config.protected)
        notes += ["expressly allowed as known before the outcome"] * (name in config.allow_outcome)
        rows.append((name, "kept" if name in used else "dropped", "; ".join(notes)))
    return pd.DataFrame(rows, columns=["feature", "role", "why"])


def _findings(used: Collection[str], learned: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    if "Selection" in learned:
        return {
            name: why if kept or name not in used else f"{why}, but it helps to fill others' missing values"
            for name, kept, why in learned["Selection"][["feature", "kept", "why"]].to_numpy()
        }
    if "Importance" in learned:
        gains = learned["Importance"][["feature", "gain_share"]].to_numpy()
        return {
            name: f"{gain:.1%} of the trees' gain" if gain else "no tree splits on it" for name, gain in gains
        }
    if "Splits" in learned:
        splits = learned["Splits"]["feature"].value_counts()
        return {
            str(name): f"splits the tree {'once' if n == 1 else f'{n} times'}" for name, n in splits.items()
        }
    return {}


def why_barred(config: Config, name: str) -> str:
    reasons = {
        "the target": name == config.target.column,
        "the key": name == config.key,
        "dates the history": name == config.history.date,
        "weights the history": name == config.history.weight,
        "protected": name in config.barred,
        "excluded in the config": name in config.exclude,
        "dates and text are never features": config.columns[name].type not in FEATURE_TYPES,
    }
    return next((reason for reason, holds in reasons.items() if holds), _UNLISTED)
