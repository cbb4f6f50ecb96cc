"""The section on single features, which the profile and the model report share."""

from typing import Any

import pandas as pd

from credit_models.validation.disclosure import public_labels, rare_codes
from scorehouse.jobs.reports.formats import withheld
from scorehouse.jobs.training.profile import Profile


def feature_content(profile: Profile, smallest: int) -> dict[str, Any]:
    """`features` has a row for each, highest IV first, and `bins` a table for each."""
    figures, by_bin = profile.tables["profile"], profile.tables["profile_bins"]
    features = _with_holdout(figures, ["feature"], ["iv", "binned_auc"]).sort_values(
        "iv", ascending=False, kind="stable", ignore_index=True
    )
    features["special_share"] = features["feature"].map(special_shares(profile))
    if len(profile.states) > 2:
        by_state = figures[figures["part"] == "train"].pivot(
            index="feature", columns="outcome", values="binned_auc"
        )
        features = features.join(by_state.add_prefix("auc_"), on="feature")

    labels = {
        name: public_labels(each.binned.bins, rare_codes(each.train, smallest))
        for name, each in profile.by_feature.items()
    }
    loans = {
        (name, part): counts.regroup(each.binned.bins).rows.sum(axis=1)
        for name, each in profile.by_feature.items()
        for part, counts in (("train", each.train), ("holdout", each.holdout))
    }
    by_bin = by_bin[by_bin["part"] != "all"]
    places = zip(by_bin["feature"], by_bin["part"], by_bin["position"], strict=True)
    by_bin = by_bin.assign(rows=[loans[name, part][position] for name, part, position in places])
    bins = _with_holdout(by_bin, ["feature", "position"], ["rows", "bad_rate"])
    bins = bins[bins["rows"] + bins["holdout_rows"] > 0]
    bins = bins.assign(
        bin=[
            labels[name][position] for name, position in zip(bins["feature"], bins["position"], strict=True)
        ],
        number=bins.groupby("feature").cumcount() + 1,
    )
    bins = withheld(bins, bins["rows"], ["bad_rate", "woe", "iv"], smallest)
    bins = withheld(bins, bins["holdout_rows"], ["holdout_bad_rate"], smallest)
    occupied = bins[bins["rows"] > 0].groupby("feature").size()
    return {
        "features": features.assign(one_bin=features["feature"].map(occupied) == 1),
        "bins": dict(iter(bins.groupby("feature"))),
        "states": profile.states,
        "smallest": smallest,
    }


def special_shares(profile: Profile) -> dict[str, float]:
    """The share of the training rows that hold one of each feature's special codes."""
    return {
        name: each.train.totals[1 : each.train.bins.ordinary.start].sum() / each.train.totals.sum()
        for name, each in profile.by_feature.items()
    }


def _with_holdout(rows: pd.DataFrame, key: list[str], columns: list[str]) -> pd.DataFrame:
    """The training rows' figures for any default, with these of the holdout's beside them."""
    train, holdout = (
        rows[(rows["outcome"] == "bad") & (rows["part"] == part)] for part in ("train", "holdout")
    )
    return train.join(holdout.set_index(key)[columns].add_prefix("holdout_"), on=key)
