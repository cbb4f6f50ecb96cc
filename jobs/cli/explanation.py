"""An account's explanation, for a person to read."""

import pandas as pd

from credit_models.binning.bins import number_label
from credit_models.scoring.flags import SCOPE_FLAG, SHORT_PAST_FLAG
from credit_models.scoring.loss import LGD_FLAG
from scorehouse.jobs.cli.terminal import show, show_table
from scorehouse.jobs.reports.formats import written
from scorehouse.jobs.scoring.assessment import Assessment, published_reasons
from scorehouse.jobs.scoring.explain import Change, Explanation

_FLAGS = {
    "unseen": "training had no loan with this value.",
    "thin": "training had too few loans with this value to learn from.",
    "out_of_range": "the value is beyond any in training.",
    "no_usable_input": "no feature had a value that the model could use.",
    SCOPE_FLAG: "`history.filter` kept accounts like this out of training, so its PD may be far off.",
    SHORT_PAST_FLAG: "the account's snapshots cover only part of a period that a figure is taken over.",
    LGD_FLAG: "the LGD was not within 0 and 1, so the expected loss uses the nearer of them.",
}


def show_explanation(explanation: Explanation) -> None:
    heading = f"Account {explanation.account_id} on {explanation.as_of}"
    if explanation.now is None:
        show(f"{heading} was rejected, so it has no score.", "bold")
        for row in explanation.rejects:
            show(f"\nCause: {row['cause']}\nFile: {row['source_file']}\nRow: {row['raw']}")
        return
    show(heading, "bold")
    _show_assessment(explanation.now)
    if explanation.change:
        _show_change(explanation.change, explanation.now)
    else:
        show(f"\n{explanation.note}")


def _show_assessment(now: Assessment) -> None:
    row, manifest = now.published, now.version.manifest
    show(f"Score {row['score']}, PD {row['pd']:.4%}, grade {row['grade']}, decision: {row['decision']}")
    show(f"Scored by {manifest.version} ({manifest.kind}) in run {row['run_id']}")
    if now.in_default:
        show("The account is in default, so its PD is 100% and its score 0, whatever the model gives it.")
    if row["p_low"] is not None:
        show(f"Default with a low loss {row['p_low']:.4%}, with a high loss {row['p_high']:.4%}")
    if row["expected_loss"] is not None:
        show(f"Expected loss {row['expected_loss']:,.2f}")
    if row["flags"]:
        show(f"Flags: {row['flags']}")
        raised = {flag.partition(":")[0] for flag in row["flags"].split(";")}
        for flag in filter(raised.__contains__, _FLAGS):
            show(f"  {flag}: {_FLAGS[flag]}")
    for rule, held, values in now.rulings:
        verdict = (
            f"holds, so the decision is {rule.then}"
            if held
            else "could not be checked, so the account cannot be approved"
        )
        show(f"\nRule {rule.name} {verdict}", "bold")
        show(f"  When {rule.condition}")
        for name, value in values.items():
            shown = number_label(value) if isinstance(value, float) else value
            show(f"  {name} is {'missing' if value is None else shown}")
    show("\nReasons", "bold")
    for rank, reason in enumerate(now.reasons, start=1):
        show(f"  {rank}. {reason}" + (f" (code {code})" if (code := now.codes.get(reason)) else ""))
    if not now.reasons:
        show("  None: no feature is worse than the average applicant's.")
    if (published := published_reasons(row)) != now.reasons:
        show(f"They were published as: {'; '.join(published) or 'none'}")
    if now.features is None:
        show(f"\nThe inputs of {now.as_of} have expired, so its features cannot be shown.")
        return
    _show_features(now.features.drop(columns="reason").reset_index(), now)


def _show_features(table: pd.DataFrame, now: Assessment) -> None:
    card, score = now.version.scorer.card, now.published["score"]
    if card and card.whole:
        lost = table.pop("contribution") * card.scaling.factor
        table["against average"] = ["" if pd.isna(each) else written(-each, "points") for each in lost]
        show_table(table, "Features", ["against average"], widest=36)
        shared = " A pair's are shared between its features." * bool(card.pairs)
        show(f"\nReasons rank by the points lost against the average applicant.{shared}")
    else:
        show_table(table, "Features")
        show(
            "\nA contribution is the log-odds of default that a feature adds, against the average applicant."
        )
    if card is None:
        show("The bins are those that drift is measured on; this kind of model has no points.")
        return
    total, decimals = card.base + table["points"].sum(), 0 if card.whole else 2
    show(f"With {card.base:.{decimals}f} base points, the points add up to {total:.{decimals}f}.")
    if abs(total - score) > 0.5 and not now.in_default:
        show("The score stops short of that, at the end of its scale.")


def _show_change(change: Change, now: Assessment) -> None:
    before, old, new = change.before, change.before.published, now.published
    move = new["score"] - old["score"]
    show(f"\nSince {before.as_of}", "bold")
    show(f"Score {old['score']} -> {new['score']} ({move:+d}), PD {old['pd']:.4%} -> {new['pd']:.4%}")
    show(f"Grade {old['grade']} -> {new['grade']}, decision: {old['decision']} -> {new['decision']}")
    if before.version != now.version:
        kinds = (f"{each.version.manifest.version} ({each.version.manifest.kind})" for each in (before, now))
        show("The model changed from {} to {}.".format(*kinds))
        if (from_model := change.points_from_model) is not None:
            show(
                f"Of the move, {from_model:+d} came from the model and {move - from_model:+d} from the inputs."
            )
        elif not (before.in_default or now.in_default):
            show("The stored inputs are not enough to split the move between model and inputs.")
    if change.features is None:
        expired = " and ".join(str(each.as_of) for each in (before, now) if each.features is None)
        show(f"The inputs of {expired} have expired, so features cannot be compared.")
    elif change.features.empty:
        show("No input changed.")
    else:
        show_table(_differences(change.features, now), "What moved")


def _differences(features: pd.DataFrame, now: Assessment) -> pd.DataFrame:
    values = features[["value_before", "value_now"]].fillna("(not in the model)")
    table = values.set_axis(["before", "now"], axis=1)
    if "points" in features:
        table["change in points"] = features["points"]
        if now.version.scorer.card and now.version.scorer.card.whole:
            return table.reset_index()
    return table.assign(**{"change in contribution": features["change"]}).reset_index()
