"""What a version learned, and what it tells applicants."""

import pandas as pd

from scorehouse.jobs.cli.terminal import show, show_table
from scorehouse.jobs.reports.card import CardSheet, score_bands
from scorehouse.jobs.reports.formats import written
from scorehouse.jobs.reports.learned import for_readers
from scorehouse.jobs.training.reasons import reason_table
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.wording import wording_of


def show_learned(version: ModelVersion) -> None:
    scorer = version.scorer
    for title, table in for_readers(scorer.describe()).items():
        if title != "Points":
            show_table(table, title)
    if card := CardSheet.of(scorer, rare={}):
        _show_card(card)
    if derived := version.manifest.formulas:
        show_table(pd.DataFrame(list(derived.items()), columns=["column", "formula"]), "Derived columns")
    if len(bands := score_bands(scorer.policy)):
        bands["PD up to"] = [written(each, "percent") for each in bands["highest_pd"]]
        columns = ["scores", "grade", "PD up to", *["decision"] * bool(bands["decision"].any())]
        show_table(bands[columns], "Grades", ["PD up to"])
    show_table(reason_table(wording_of(version)).dropna(axis=1, how="all"), "Reasons")


def _show_card(card: CardSheet) -> None:
    style = "whole_points" if card.whole else "exact_points"
    rows = [("(base)", "", "", "", written(card.base, style).lstrip("+"), "")]
    for name, bins in card.features.items():
        for place, each in enumerate(bins.itertuples()):
            rates = written(each.share, "percent"), written(each.bad_rate, "percent")
            rows.append(("" if place else name, each.bin, *rates, written(each.points, style), each.note))
    table = pd.DataFrame(rows, columns=["feature", "bin", "share", "bad rate", "points", "note"])
    show_table(table, "Points", ["share", "bad rate", "points"])
    for name, points in card.pairs.items():
        cells = points.map(lambda each: written(each, style)).reset_index(allow_duplicates=True)
        show_table(
            cells, f"Points of {name}: {points.index.name} down, {points.columns.name} across", points.columns
        )
    pairs, rounded = " and one cell of each pair" * bool(card.pairs), ", rounded" * (not card.whole)
    show(f"\nA score is the base points plus those of one bin of each feature{pairs}{rounded}.")
