"""Why an account got its score or was rejected, and what changed since the date before."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from scorehouse.jobs.config.expressions import name_key
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.scoring.assessment import Assessment, assess, encoded_inputs
from scorehouse.jobs.warehouse.interface import Warehouse, run_record

_STAND_IN_KEYS = {"unnamed": "its file's unnamed first column", "position": "a row's position in its file"}


@dataclass(frozen=True)
class Change:
    """`features` has the rows that differ, largest move first, with `_before` and `_now` columns and `change`.

    Across a change of model, `points_from_model` is the part of the move that the model made, if it is known.
    """

    before: Assessment
    features: pd.DataFrame | None
    points_from_model: int | None


@dataclass(frozen=True)
class Explanation:
    """A rejected account has `rejects` and no `now`. Without a `change`, `note` says why."""

    account_id: str
    as_of: date
    now: Assessment | None
    rejects: list[dict[str, Any]]
    change: Change | None = None
    note: str = ""


def explain_account(warehouse: Warehouse, account_id: str, as_of: date) -> Explanation:
    rows = warehouse.account_rows(as_of, account_id)
    if rows.score is None:
        if not rows.rejects:
            raise UsageError(
                f"There is no account {account_id!r} on {as_of}, scored or rejected. "
                "Ids are text, so letter case and leading zeros count."
            )
        return Explanation(account_id, as_of, None, rows.rejects)
    now = assess(warehouse, as_of, rows.score, rows.inputs)
    change = _change(warehouse, account_id, now)
    if isinstance(change, str):
        return Explanation(account_id, as_of, now, [], note=change)
    return Explanation(account_id, as_of, now, [], change)


def _change(warehouse: Warehouse, account_id: str, now: Assessment) -> Change | str:
    """The change since the nearest earlier date, or why there is none to give."""
    earlier = max((each for each in warehouse.dates() if each < now.as_of), default=None)
    if earlier is None:
        return "No earlier date is published."
    rows = warehouse.account_rows(earlier, account_id)
    for as_of, run_id in ((now.as_of, now.published["run_id"]), (earlier, rows.run_id)):
        kind = run_record(warehouse, run_id).get("key_kind")
        if kind in _STAND_IN_KEYS:
            return (
                f"No comparison with {earlier}: on {as_of}, account_id is {_STAND_IN_KEYS[kind]}, which does not "
                "identify a person across dates. Set `key` in the config and train again."
            )
    if rows.score is None:
        fate = f"was rejected ({rows.rejects[0]['cause']})" if rows.rejects else "was not in the portfolio"
        return f"On {earlier}, the nearest earlier date, this account {fate}."
    before = assess(warehouse, earlier, rows.score, rows.inputs)
    old_key, new_key = (each.version.manifest.inputs.key for each in (before, now))
    if not old_key or not new_key or name_key(old_key) != name_key(new_key):
        return (
            f"No comparison with {earlier}: its key was {old_key or 'unnamed'} and this date's is "
            f"{new_key or 'unnamed'}, so one id may be two people."
        )
    return Change(before, _differences(before, now), _points_from_model(before, now))


def _differences(before: Assessment, now: Assessment) -> pd.DataFrame | None:
    if before.features is None or now.features is None:
        return None
    columns = ["value", "contribution"]
    both = before.features[columns].join(
        now.features[columns], how="outer", lsuffix="_before", rsuffix="_now"
    )
    both["change"] = both["contribution_now"].fillna(0) - both["contribution_before"].fillna(0)
    if before.version == now.version and "points" in now.features:
        both["points"] = now.features["points"] - before.features["points"]
    moved = both[(both["value_before"] != both["value_now"]) | (both["change"].abs() > 1e-9)]
    if "points" in moved:
        # A pair's values are its features', so it is news only if its points moved.
        moved = moved[moved["contribution_now"].notna() | (moved["points"] != 0)]
    return moved.sort_values(
        "points" if "points" in moved else "change", key=abs, ascending=False, kind="stable"
    )


def _points_from_model(before: Assessment, now: Assessment) -> int | None:
    """Both models' scores for the same inputs, where either date kept all that the other's model reads."""
    if before.version == now.version or before.in_default or now.in_default:
        return None
    for known, other, sign in ((now, before, 1), (before, now, -1)):
        scorer, own, needed = (
            other.version.scorer,
            known.version.manifest.inputs,
            other.version.manifest.inputs,
        )
        kept = {feature.name for feature in known.version.scorer.model.features_}
        names = [feature.name for feature in scorer.model.features_]
        alike = all(
            name in kept
            and (own.types[name], own.definitions.get(name))
            == (needed.types[name], needed.definitions.get(name))
            for name in names
        )
        if known.inputs is not None and alike and own.missing_values == needed.missing_values:
            return sign * (
                known.published["score"] - int(scorer.outcomes(encoded_inputs(scorer, known.inputs)).score[0])
            )
    return None
