"""A feature's bins, for a modeller to shape."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from credit_models.binning.statistics import NO_ROWS, TOO_FEW_ROWS
from scorehouse.expectations.aside import loading_aside
from scorehouse.jobs.cli.running import open_portfolio, working_on
from scorehouse.jobs.cli.terminal import bar, show, show_table, show_warning
from scorehouse.jobs.config.editing import inline, save_changes
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.errors import ScorehouseError, UsageError
from scorehouse.jobs.reports.formats import written
from scorehouse.jobs.training.bin_preview import (
    BinPreview,
    InVersion,
    in_latest_version,
    iv_floor,
    preview_bins,
    preview_if_counted,
)
from scorehouse.jobs.training.shaping import Proposal, as_setting, feature_named, proposed, unit_fault
from scorehouse.jobs.training.stored_counts import NotCounted
from scorehouse.jobs.warehouse.interface import Warehouse

_LABEL_WIDTH, _RATE_WIDTH, _WOE_WIDTH = 30, 8, 4


def shape_bins(config_file: Path, feature: str, proposal: Proposal, *, save: bool) -> None:
    warehouse, config = open_portfolio(config_file)
    name = feature_named(config, feature)
    changes = proposal.changes(name, config.columns[name])
    wanted = proposed(config, name, changes)
    preview = _preview(config_file, warehouse, wanted, name)
    fixed = wanted.columns[name].bins is not None
    fault = unit_fault(preview.counted.profile.binned) if fixed else None
    # Cuts that part off no loan at all cannot be what was meant.
    if (
        fault
        and proposal.cuts
        and np.count_nonzero(preview.counted.profile.binned.totals[preview.bins.ordinary]) == 1
    ):
        raise UsageError(fault)
    settings = changes if fixed or proposal.learn else {"bins": as_setting(preview.bins), **changes}
    is_news = proposed(config, name, settings).columns[name] != config.columns[name]
    # First, as a reader that stops early, such as `head`, ends this process.
    if save and is_news:
        save_changes(config_file, config, name, settings)
    usual = "as the config fixes them" if fixed else "as learned from the training rows"
    show(f"\nThe bins of {name}, {'as proposed' if changes else usual}", "bold")
    latest = in_latest_version(warehouse, preview.counted.profile)
    _show_parts(preview, latest, preview_if_counted(warehouse, config, name) if changes else None)
    _show_notes(preview, None if fault else latest, fixed=fixed)
    if fault:
        show_warning(fault)
    elif (floor := iv_floor(wanted, name)) > preview.figures.loc["train", "iv"]:
        show_warning(
            f"With these bins the IV of {name} is under `min_iv`, {floor:g}, so a scorecard will drop it. "
            "To keep it, set `force: true`."
        )
    if "labels" in changes:
        show_warning(f"The `labels` of {name} describe other bins, so saving these removes them.")
    if save and is_news:
        show(f"\nSaved in {config_file}, under columns.{name}: {_said(settings)}")
        show("They apply from the next `scorehouse train`.")
    elif is_news:
        show(f"\n--save would write, under columns.{name}: {_said(settings)}")
    elif save:
        show(f"\n{config_file} already has these bins.")


def _said(settings: dict[str, Any]) -> str:
    return "; ".join(
        f"no {key}" if value is None else f"{key}: {inline(value)}" for key, value in settings.items()
    )


def _preview(config_file: Path, warehouse: Warehouse, config: Config, name: str) -> BinPreview:
    try:
        return preview_bins(warehouse, config, name)
    except NotCounted as reason:
        show(f"{reason}, so the history is counted again.")
    with loading_aside(), working_on(config_file) as (engine, *_):
        from scorehouse.jobs.training.recounting import recount

        recount(engine, warehouse, config)
    try:
        return preview_bins(warehouse, config, name)
    except NotCounted as reason:
        raise ScorehouseError(f"{reason}, although that was just now. Run the command again.") from None


def _show_parts(preview: BinPreview, latest: InVersion | None, present: BinPreview | None) -> None:
    bins, rows = preview.bins, preview.rows
    places = np.arange(len(bins))
    # An empty bin of the modeller's own making is shown, as it is a mistake to be seen.
    made = np.isin(places, places[bins.ordinary]) | (bins.hosts != places)
    rows = rows[(made | (rows.groupby("position")["loans"].sum() > 0).to_numpy())[rows["position"]]]
    # The bins of a handful of loans must not set the scale for the rest.
    sized = rows[rows["loans"] >= min(30, rows["loans"].max())]
    most_rate, most_woe = sized["bad_rate"].max(), sized["woe"].abs().max()
    for part, title in (("train", "Training"), ("holdout", "Holdout")):
        own = rows[rows["part"] == part]
        if not own["loans"].sum():
            show("\nThe holdout is empty.")
            continue
        table = {
            "bin": own["bin"],
            "loans": [written(each, "count") for each in own["loans"]],
            "share": [written(each, "percent") for each in own["share"]],
            "bads": [written(each, "count") for each in own["bads"]],
            "bad rate": [written(each, "percent") for each in own["bad_rate"]],
            "": [bar(each, most_rate, _RATE_WIDTH) for each in own["bad_rate"]],
            "WOE": [written(each, "figure") for each in own["woe"]],
            " ": [bar(each, most_woe, _WOE_WIDTH, signed=True) for each in own["woe"]],
            "IV": [written(each, "figure") for each in own["iv"]],
        }
        if part == "train" and latest and latest.points:
            table[f"{latest.version} points"] = [_span(*latest.points[each]) for each in own["position"]]
        numbers = [name for name in table if name.strip() not in ("bin", "")]
        figures = _figures(preview, part) + (f" (at present {_figures(present, part)})" if present else "")
        heading = f"{title}: {own['loans'].sum():,.0f} loans, {figures}"
        show_table(pd.DataFrame(table), heading, numbers, gap=2, widest=_LABEL_WIDTH)
        if part == "train":
            for each in own[own["note"] != ""].itertuples():
                show(f"  {each.bin}: {each.note}", "dim")


def _figures(preview: BinPreview, part: str) -> str:
    figures = preview.figures.loc[part]
    return f"IV {written(figures['iv'], 'figure')}, AUC {written(figures['binned_auc'], 'figure')}"


def _span(low: float, high: float) -> str:
    return " to ".join(
        written(each, "points" if each % 1 else "whole_points") for each in sorted({low, high})
    )


def _show_notes(preview: BinPreview, latest: InVersion | None, *, fixed: bool) -> None:
    counted, feature, rows = preview.counted, preview.bins.feature, preview.rows
    show(f"\nCounted in run {counted.run_id}. A higher WOE is safer.")
    if not all(map(math.isclose, rows["loans"], rows["goods"] + rows["bads"])):
        show("Loans are counted as they are; the other figures are weighted.")
    if latest:
        show(f"{latest.version} {latest.role} {feature.name}: {latest.why}.")
    if latest and latest.role == "dropped":
        show("To keep it in a scorecard whatever the selection says, set `force: true`.")
    if not fixed:
        show("A scorecard joins learned bins that earn the same points. Saved bins stay as they are.")
    notes = rows[rows["part"] == "train"]["note"].iloc[preview.bins.ordinary]
    if not feature.categorical and notes.isin([NO_ROWS, TOO_FEW_ROWS]).any():
        show("A range with too few loans has a neutral WOE, but its points on a card follow its neighbours'.")
    if feature.is_age:
        show(
            "Under the age rule, a scorecard may part the bin that holds 62, and raise the points from that age."
        )
    if not counted.history_found:
        show_warning(
            "The history is gone, or is a catalog's table, so these counts were not checked against it."
        )
