"""The scorecard: an estimator that fits a points table, and scores by it."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from credit_models.binning.counts import Counts
from credit_models.binning.rules import BinningRule, rules_for
from credit_models.binning.statistics import woe_by_bin
from credit_models.errors import DataError
from credit_models.estimator import AgeColumn, CreditModel, MissingRules, SpecialCodes
from credit_models.frames import index_of
from credit_models.scorecard.card import BASE, LOG_ODDS, Card
from credit_models.scorecard.released import card_of_regression, present_options
from credit_models.scoring.policy import PD_FLOOR, Scaling
from credit_models.training_set import TrainingSet

# Below this, the rounding of weights in `Counts` could lose the class altogether.
_LEAST_CLASS_SHARE = 1e-6


class Scorecard(CreditModel):
    """Bins each feature, selects by IV, significance, correlation and sign, and gives each bin whole points.

    `binning` holds the fields of a `BinningRule` for all features, and `feature_binning` overrides them by
    feature name; `bins` is short for the commonest of those. Features named in `force` are kept whatever the
    selection says. `scaling` holds the fields of a `Scaling`.

    The `classic` regression has one coefficient for each feature's WOE. `l2` is a ridge penalty that steadies their
    proportions; 0 gives the plain regression. The `joint` one goes on to fit the points of all bins together, held
    towards the classic ones by the penalty `shrinkage`, which cross-validation chooses unless it is given.
    With `calibrate`, if the PDs are plainly off at some level of risk, the card's scale gets a curve.
    `pairs` adds up to so many tables of two features.

    Once fitted, `card_` is the points table as plain data, and `counts_` has each feature's training counts.
    """

    def __init__(
        self,
        *,
        bins: Mapping[str, Sequence[Any]] | None = None,
        binning: Mapping[str, Any] | None = None,
        feature_binning: Mapping[str, Mapping[str, Any]] | None = None,
        regression: Literal["joint", "classic"] = "joint",
        shrinkage: float | None = None,
        calibrate: bool = True,
        pairs: int = 0,
        whole_points: bool = True,
        scaling: Mapping[str, float] | None = None,
        min_iv: float = 0.005,
        max_correlation: float = 0.9,
        l2: float = 10,
        force: Sequence[str] = (),
        special_codes: SpecialCodes = None,
        missing: MissingRules = None,
        age_column: AgeColumn = None,
    ) -> None:
        self.bins = bins
        self.binning = binning
        self.feature_binning = feature_binning
        self.regression = regression
        self.shrinkage = shrinkage
        self.calibrate = calibrate
        self.pairs = pairs
        self.whole_points = whole_points
        self.scaling = scaling
        self.min_iv = min_iv
        self.max_correlation = max_correlation
        self.l2 = l2
        self.force = force
        self.special_codes = special_codes
        self.missing = missing
        self.age_column = age_column

    def _checked_rules(self, data: TrainingSet) -> list[BinningRule]:
        if data.n_classes > 2:
            raise DataError(
                "Only binary classification is supported by the scorecard; three states need another kind."
            )
        if self.regression not in ("joint", "classic"):
            raise ValueError(f"regression must be joint or classic, not {self.regression!r}.")
        if self.l2 < 0:
            raise ValueError(f"l2 must be 0 or more, not {self.l2}.")
        if self.pairs < 0 or self.pairs % 1:
            raise ValueError(f"pairs must be a whole number of 0 or more, not {self.pairs}.")
        if self.shrinkage is not None and not (0 < self.shrinkage < np.inf and self.regression == "joint"):
            raise ValueError(
                f"shrinkage must be over 0, and is for the joint regression; it is {self.shrinkage}."
            )
        if np.bincount(data.labels, data.weights).min() < _LEAST_CLASS_SHARE * data.weights.sum():
            raise DataError("One class has under a millionth of all the weight. Check the weights.")
        names = [feature.name for feature in data.features]
        if unknown := set(self.force) - set(names):
            raise ValueError(f"force names columns that are not features: {sorted(unknown)}.")
        return rules_for(names, self.binning, self.feature_binning, self.bins)

    def _fit(self, data: TrainingSet) -> None:
        # Scoring needs none of these, nor the solvers that they load.
        from credit_models.scorecard.diagnostics import term_diagnostics
        from credit_models.scorecard.fitting import Draft
        from credit_models.scorecard.selection import classic_regression

        rules, scaling, joint = (
            self._checked_rules(data),
            Scaling(**dict[str, Any](self.scaling or {})),
            self.regression == "joint",
        )
        if scaling.curve or not scaling.pdo > 0 < scaling.base_odds:
            raise ValueError(f"scaling needs a pdo and base_odds over 0, and no curve, not {self.scaling}.")
        limits = {"min_iv": self.min_iv, "max_correlation": self.max_correlation, "l2": self.l2}
        own, spare, selection = classic_regression(data, rules, self.force, scaling.factor, **limits)
        draft = Draft(data, scaling, own, set(self.force))
        if joint and own:
            draft.fit_jointly(self.shrinkage)
        may_curve = joint and self.calibrate and bool(draft.own)
        # Pairs can take up enough of a bend to hide it, where a curve would still do better.
        bent = may_curve and draft.is_bent()
        if self.pairs and draft.own:
            draft.add_pairs(self.pairs, spare)
        if bent or (may_curve and draft.pairs and draft.is_bent()):
            draft.bend()
        self.card_ = draft.finish(self.whole_points)
        self.features_, self.counts_ = self.card_.features, [each.counts for each in draft.own]
        self.coef_ = np.array([-each.slope / scaling.factor for each in draft.own])
        self.woe_ = [woe_by_bin(counts, counts.thin)[0] for counts in self.counts_]
        self.penalties_ = draft.penalties
        self.diagnostics_ = term_diagnostics(self.card_, data, joint)
        self.selection_ = [row | draft.verdict(row["feature"]) for row in selection]

    @classmethod
    def of_card(cls, card: Card) -> Self:
        """A model that scores by this card, with no fit behind it."""
        model = cls()
        model.classes_, model.features_ = np.arange(2), card.features
        model._restore({"card": card.to_dict()})
        return model

    def on(self, scaling: Scaling) -> Self:
        """A copy whose points are on this scale."""
        moved = copy(self)
        moved.card_ = self.card_.on(scaling)
        return moved

    @property
    def intercept_(self) -> float:
        """The log-odds of default of an applicant with the base points alone."""
        return -float(self.card_.scaling.log_odds(np.array(self.card_.base)))

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return _two_classes(self.card_.log_odds(values))

    def assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        contributions = np.empty(values.shape, order="F")
        return _two_classes(self.card_.log_odds(values, contributions)), contributions

    def risk_contributions(self, values: np.ndarray) -> np.ndarray:
        return self.assess(values)[1]

    @property
    def scale(self) -> Scaling:
        """The card's own; or the usual one, for a card that was stored without."""
        return Scaling() if self.card_.scaling == LOG_ODDS else self.card_.scaling

    def points(self, X: Any) -> pd.DataFrame:
        """Each row's base points, and its points from each feature and pair. They add up to its score."""
        values = self.encode(X)
        card = self.card_.on(self.scale)
        earned = {
            term.name: term.points[own] for term, own in zip(card.terms, card.cells(values), strict=True)
        }
        table = pd.DataFrame({BASE: np.full(len(values), card.base), **earned}, index=index_of(X))
        return table.astype(int) if card.whole else table

    def credit_score(self, X: Any) -> pd.Series:
        """Each row's score: the sum of its points, kept on the scale."""
        default = self.predict_proba(X)[:, 1].clip(PD_FLOOR, 1 - PD_FLOOR)
        return pd.Series(self.scale.score(default), index_of(X), name="score")

    def reasons(self, X: Any, texts: Mapping[str, str] | None = None) -> pd.DataFrame:
        """What counts most against each row, as `scores` has it. `texts`, by feature, replace the usual phrases."""
        from credit_models.scorecard.reasons import reasons_for

        values = self.encode(X)
        if unknown := set(texts or {}) - {*getattr(self, "feature_names_in_", texts or {})}:
            raise ValueError(f"texts names columns that are not features: {sorted(unknown)}.")
        found = reasons_for(self.card_, values, self.risk_contributions(values), texts or {})
        return pd.DataFrame(found, index_of(X))

    def points_table(self, scaling: Scaling | None = None, log_odds_shift: float = 0.0) -> pd.DataFrame:
        """The base points, then each bin's. Only under the classic regression has a feature a `coefficient`."""
        check_is_fitted(self, "card_")
        table = self.card_.on(scaling or self.scale, log_odds_shift).table()
        slopes = self.coef_ if self.regression == "classic" else np.full(len(self.coef_), np.nan)
        by_bin = [np.full(len(woe), slope) for woe, slope in zip(self.woe_, slopes, strict=True)]
        for at, (name, figures) in enumerate({"woe": self.woe_, "coefficient": by_bin}.items(), start=6):
            table.insert(at, name, pd.Series(np.concatenate([[np.nan], *figures])))
        return table

    def describe(self) -> dict[str, pd.DataFrame]:
        if not self.selection_:
            return {}
        coefficients = dict(zip((feature.name for feature in self.features_), self.coef_, strict=True))
        selection = pd.DataFrame(self.selection_).sort_values("iv", ascending=False, kind="stable")
        selection.insert(2, "coefficient", selection["feature"].map(coefficients))
        tables = {"Selection": selection.reset_index(drop=True)}
        if self.diagnostics_:
            tests = pd.DataFrame.from_dict(self.diagnostics_, orient="index")
            tables["Selection"] = tables["Selection"].join(tests, on="feature")
            penalties = [(f"shrinkage of {name}", f"{each:.3g}") for name, each in self.penalties_.items()]
            facts = [
                ("regression", self.regression),
                *penalties,
                ("scale", "curved" if self.card_.scaling.curve else "straight"),
            ]
            tables["Fit"] = pd.DataFrame(facts, columns=["item", "value"])
            if self.card_.pairs:
                tables["Pairs"] = tests[len(self.features_) :].rename_axis("pair").reset_index()
        return tables

    def _state(self) -> dict[str, Any]:
        return {
            "card": self.card_.to_dict(),
            "coefficients": self.coef_.tolist(),
            "counts": [counts.to_dict() for counts in self.counts_],
            "woe": [each.tolist() for each in self.woe_],
            "selection": self.selection_,
            "penalties": self.penalties_,
            "diagnostics": self.diagnostics_,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.coef_ = np.array(state.get("coefficients", []))
        self.counts_ = [Counts.from_dict(each) for each in state.get("counts", [])]
        self.selection_ = state.get("selection", [])
        self.penalties_, self.diagnostics_ = state.get("penalties", {}), state.get("diagnostics", {})
        if "card" in state:
            self.card_, self.woe_ = Card.from_dict(state["card"]), list(map(np.array, state.get("woe", [])))
        else:
            self.card_, self.woe_ = card_of_regression(state, self.counts_)
            self.set_params(**present_options(self.feature_binning))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _two_classes(log_odds: np.ndarray) -> np.ndarray:
    bad = expit(log_odds)
    return np.column_stack([1 - bad, bad])
