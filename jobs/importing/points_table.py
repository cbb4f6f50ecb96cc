"""Make a scorecard of a points table."""

from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from credit_models.binning.bins import Bins
from credit_models.binning.statistics import woe_by_bin
from credit_models.features import Feature, category_key
from credit_models.scorecard.card import TIMES, Card, Term
from credit_models.scorecard.model import Scorecard
from credit_models.scoring.curves import CURVE_HEADING, curve_in
from credit_models.scoring.policy import Policy, Scaling
from credit_models.training_set import TrainingSet
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.importing.axes import Axis, categorical_axis, numeric_axis
from scorehouse.jobs.importing.bin_labels import Numbers, is_missing, is_other, members_in
from scorehouse.jobs.importing.outside import Options, Outside, listed
from scorehouse.jobs.importing.points_rows import Columns, Entry, read_entries, reason_in
from scorehouse.jobs.importing.sheets import Sheet, read_sheet

# A sum that ends in a half must round up, though it goes through a PD on its way to a score.
_SLACK = 1e-8
_NEUTRAL = "not in the table, so it gets the average applicant's points"


def read_points(path: Path, content: bytes, config: Config, options: Options) -> Outside:
    sheet, notes = read_sheet(path, content), list[str]()
    if options != Options():
        raise UsageError(
            "A points table names its own columns, and has no classes. Leave out --columns and --bad-class."
        )
    base, terms = read_entries(sheet, config)
    known: dict[str, tuple[str, ...]] = {}
    for columns, entries in terms.items():
        for side, name in enumerate(columns):
            members = [each for entry in entries for each in members_in(entry.labels[side])]
            named = tuple(
                each for each, surely in members if surely or not (is_missing(each) or is_other(each))
            )
            by_type = {"category": named, "boolean": ("false", "true")}
            known[name] = known.get(name, ()) + by_type.get(config.columns[name].type, ())
            theirs, ours = (
                sheet.about.get(f"derived: {name}"),
                schema_for(config, [name], {}).definitions.get(name),
            )
            if theirs and ours and theirs.split() != ours.split():
                raise UsageError(f"The workbook derives {name!r} as {theirs}, but the config as {ours}.")
    stated = _stated_scale(sheet.about)
    scaling = stated or Scaling(**config.scaling.model_dump())
    scaling = _with_curve(scaling, sheet)
    notes.append(
        "Its points stand for PDs by the curve in its row of base points."
        if scaling.curve
        else f"Its points stand for PDs on the {'workbook' if stated else 'config'}'s scale: {scaling.base_score:g} "
        f"points at odds of {scaling.base_odds:g} to 1, and the odds double every {scaling.pdo:g} points."
    )
    if base is None:
        notes.append("The table has no row of base points, so they are 0.")

    def bind(training: TrainingSet, history: np.ndarray) -> Scorecard:
        maker = _Maker(config, terms, training, history, notes)
        card = maker.card(base or 0.0, scaling)
        model = Scorecard.of_card(card)
        model.counts_ = [
            training.count(term.bins[0], column)
            for term, column in zip(card.terms, training.values.T, strict=False)
        ]
        model.woe_, model.coef_ = (
            [woe_by_bin(each)[0] for each in model.counts_],
            np.zeros(len(card.features)),
        )
        if not (stated or scaling.curve):
            _check_scale(card, training, history, notes)
        return model

    reasons = {columns[0]: reason_in(entries) for columns, entries in terms.items() if len(columns) == 1}
    return Outside("imported_scorecard", known, bind, notes, scaling, reasons)


def _stated_scale(about: dict[str, str]) -> Scaling | None:
    try:
        scale = Scaling(float(about["base_score"]), float(about["base_odds"]), float(about["pdo"]))
    except KeyError:
        return None
    except ValueError:
        scale = Scaling(pdo=0)
    if not scale.pdo > 0 < scale.base_odds:
        raise UsageError(
            "In the sheet About, base_score must be a number, and base_odds and pdo numbers over 0."
        )
    return scale


def _with_curve(scaling: Scaling, sheet: Sheet) -> Scaling:
    for row in sheet.rows:
        if (text := row["definition"].removeprefix(f"{CURVE_HEADING}:")) != row["definition"]:
            try:
                return replace(scaling, curve=curve_in(text))
            except ValueError:
                raise UsageError(
                    f"{row.place}: the {CURVE_HEADING} must both rise, and be written as `500: 1.6; 520: 2.5`."
                ) from None
    return scaling


class _Maker:
    def __init__(
        self,
        config: Config,
        terms: dict[Columns, list[Entry]],
        training: TrainingSet,
        history: np.ndarray,
        notes: list[str],
    ) -> None:
        self.config, self.terms, self.training, self.history, self.notes = (
            config,
            terms,
            training,
            history,
            notes,
        )
        self.places = {feature.name: position for position, feature in enumerate(training.features)}
        self.features = {feature.name: self._feature(feature) for feature in training.features}
        self.whole = all(entry.points % 1 == 0 for entries in terms.values() for entry in entries)

    def _feature(self, feature: Feature) -> Feature:
        """With the table's own special codes. A lone value that the config calls one is one."""
        declared, codes = feature.special_codes, set()
        for columns, entries in self.terms.items():
            for held in (
                each.numbers[columns.index(feature.name)] for each in entries if feature.name in columns
            ):
                if held:
                    lone = [span for span in held.spans if span.low == span.high and span.low in declared]
                    held.spans = [span for span in held.spans if span not in lone]
                    held.specials += [*(span.low for span in lone), *(declared if held.any_special else ())]
                    codes.update(held.specials)
        boolean = self.config.columns[feature.name].type == "boolean"
        return replace(feature, special_codes=tuple(sorted(codes)), yes_or_no=boolean)

    def card(self, base: float, scaling: Scaling) -> Card:
        order = [
            *((name,) for name in self.features),
            *(columns for columns in self.terms if len(columns) == 2),
        ]
        terms = tuple(map(self._term, order))
        if unlisted := [term.name for term in terms[: len(self.features)] if _NEUTRAL in term.notes]:
            self.notes.append(
                f"The table has no points for a missing or new value of {listed(unlisted)}, and the history has none. "
                "Such a value gets the average applicant's points, and is flagged."
            )
        whole = self.whole and base % 1 == 0
        return Card(base if whole or round(base, 6) != base else base + _SLACK, terms, scaling, whole)

    def _axis(self, name: str, entries: list[Entry], side: int) -> Axis:
        feature, column = self.features[name], self.history[:, self.places[name]]
        if feature.categorical:
            labels = list(dict.fromkeys(entry.labels[side] for entry in entries))
            return categorical_axis(feature, labels or ["all other"], column, self.notes if side == 0 else [])
        held = {entry.labels[side]: entry.numbers[side] or Numbers() for entry in entries}
        return numeric_axis(feature, held or {"all other": Numbers(other=True)}, column)

    def _term(self, columns: Columns) -> Term:
        """A feature that is only in a pair has no entries of its own, and no points."""
        entries, name = self.terms.get(columns, []), TIMES.join(columns)
        if twice := [
            labels for labels, count in Counter(each.labels for each in entries).items() if count > 1
        ]:
            raise UsageError(f"The bins of {name!r} overlap: {' & '.join(twice[0])!r} is listed twice.")
        axes = [self._axis(column, entries, side) for side, column in enumerate(columns)]
        given = {entry.labels: entry for entry in entries}
        cells = list(product(*(axis.labels for axis in axes)))
        found = [given.get(tuple(map(str, cell))) if None not in cell else None for cell in cells]
        blank = Term(tuple(axis.bins for axis in axes), np.zeros(len(cells)))
        at = [self.places[column] for column in columns]
        met = np.bincount(blank.assign(list(self.history.T[at])), minlength=len(cells))
        reachable = np.array(
            [not label.endswith("unseen") or axes[-1].bins.feature.categorical for label in blank.definitions]
        )
        for cell, entry, rows, label in zip(cells, found, met, blank.labels, strict=True) if entries else ():
            # Categories that only the holdout has are as new as tonight's.
            if entry is None and (None not in cell or (rows and "missing" in label.split(" & "))):
                held = f", as {rows:,} rows of the history have" if rows else ""
                raise UsageError(
                    f"The bins of {name!r} leave a gap: none holds {label!r}{held}. Add a row for it."
                )
        data, assigned = self.training, blank.assign(list(self.training.values.T[at]))
        goods, bads = (np.bincount(assigned, data.weights * own, len(cells)) for own in (~data.bad, data.bad))
        points = np.array([entry.points if entry else 0.0 for entry in found])
        absent = np.array([entry is None for entry in found]) & reachable & bool(entries)
        mean = Term(blank.bins, points, goods, bads).mean_points
        points[absent] = round(mean) if self.whole else round(mean, 4)
        bins = (self._named(axes[0], found),) if len(columns) == 1 else blank.bins
        return Term(bins, points, goods, bads, tuple(_NEUTRAL if each else "" for each in absent))

    def _named(self, axis: Axis, found: list[Entry | None]) -> Bins:
        """A label beside a definition is the modeller's own, unless it lists other categories than that does."""
        usual, feature, names = axis.bins.labels, axis.bins.feature, {}
        for place, entry in enumerate(found):
            if (
                not (entry and entry.row["definition"] and (label := entry.row["bin"]))
                or label == usual[place]
            ):
                continue
            said, defined = (
                {feature.code_of(category_key(each)) for each, _ in members_in(text)}
                for text in (label, entry.labels[0])
            )
            if feature.categorical and max(said, default=-1) >= 0 and said != defined:
                raise UsageError(
                    f"{entry.row.place} ({feature.name}) gives its bin in ways that disagree: {label}; "
                    f"{entry.labels[0]}. Correct them, or leave only one."
                )
            if axis.labels.count(entry.labels[0]) == 1 and (said != defined or not feature.categorical):
                names[place] = label
        return replace(axis.bins, names=tuple(names.items()))


def _check_scale(card: Card, training: TrainingSet, history: np.ndarray, notes: list[str]) -> None:
    """A table does not say what its points mean, and on the wrong scale its scores would be cut short."""
    from sklearn.linear_model import LogisticRegression

    points, every = card.sums(training.values), card.sums(history).round()
    centre, spread = round(points.mean()), points.std() or 1.0
    fit = LogisticRegression(C=1e6).fit((points[:, None] - centre) / spread, ~training.bad, training.weights)
    if (slope := fit.coef_[0, 0] / spread) <= 0:
        raise UsageError(
            "In the history, applicants with more points default no less. More points must mean less risk."
        )
    fitted = Scaling(centre, float(np.exp(fit.intercept_[0])), float(np.log(2) / slope))
    advice = f"`scaling: {{base_score: {centre}, base_odds: {fitted.base_odds:.4g}, pdo: {fitted.pdo:.4g}}}`"
    lowest, highest = Policy(card.scaling).score_limits
    if every.min() < lowest or every.max() > highest:
        raise UsageError(
            f"The history's applicants get {every.min():.0f} to {every.max():.0f} points, but scores on the "
            f"config's scale stop at {lowest} and {highest}. Set the card's own `scaling`. "
            f"The history's outcomes fit {advice}."
        )
    expected, observed = (
        np.average(each, weights=training.weights) for each in (card.scaling.pd(points), training.bad)
    )
    # Wide enough for a history that holds half bads, of a population with 2%.
    if not -4 < np.log(expected / (1 - expected) * (1 - observed) / observed) < 2:
        raise UsageError(
            f"On the config's scale the table gives a mean PD of {expected:.2%}, and {observed:.2%} of the history "
            f"defaulted. Set the card's own `scaling`. The history's outcomes fit {advice}."
        )
    notes.append(f"The history's outcomes fit {advice}.")
