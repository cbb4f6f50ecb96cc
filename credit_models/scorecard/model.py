"""Logistic regression on weights of evidence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.utils import Tags

from credit_models.binning.binner import bin_counts
from credit_models.binning.cells import fine_counts
from credit_models.binning.counts import Counts
from credit_models.binning.rules import rule_for
from credit_models.binning.statistics import woe_table
from credit_models.errors import DataError
from credit_models.estimator import AgeColumn, CreditModel, MissingRules, SpecialCodes
from credit_models.scorecard.characteristic import Characteristic
from credit_models.scorecard.selection import balancing_shift, select_and_fit
from credit_models.scorecard.significance import beyond_chance, p_value, p_value_of_bins
from credit_models.scoring.policy import Scaling
from credit_models.training_set import TrainingSet

# Below this, the rounding of weights in `Counts` could lose the class altogether.
_LEAST_CLASS_SHARE = 1e-6


class Scorecard(CreditModel):
    """Bins each feature, selects by IV, significance, correlation and sign, and regresses default on the WOE.

    `binning` holds the fields of a `BinningRule` for all features, and `feature_binning` overrides them
    by feature name. Features named in `force` are kept whatever the selection says.

    `l2` is a ridge penalty that steadies the coefficients' proportions, which matters in a small history.
    Their common scale and the intercept are fitted without it. 0 gives the plain regression.
    """

    def __init__(
        self,
        *,
        binning: Mapping[str, Any] | None = None,
        feature_binning: Mapping[str, Mapping[str, Any]] | None = None,
        min_iv: float = 0.02,
        max_correlation: float = 0.9,
        l2: float = 10,
        force: Sequence[str] = (),
        special_codes: SpecialCodes = None,
        missing: MissingRules = None,
        age_column: AgeColumn = None,
    ) -> None:
        self.binning = binning
        self.feature_binning = feature_binning
        self.min_iv = min_iv
        self.max_correlation = max_correlation
        self.l2 = l2
        self.force = force
        self.special_codes = special_codes
        self.missing = missing
        self.age_column = age_column

    def _fit(self, data: TrainingSet) -> None:
        if data.n_classes > 2:
            raise DataError(
                "Only binary classification is supported by the scorecard; three states need another kind."
            )
        if self.l2 < 0:
            raise ValueError(f"l2 must be 0 or more, not {self.l2}.")
        if np.bincount(data.labels, data.weights).min() < _LEAST_CLASS_SHARE * data.weights.sum():
            raise DataError("One class has under a millionth of all the weight. Check the weights.")
        names = [feature.name for feature in data.features]
        if unknown := {*self.force, *(self.feature_binning or {})} - set(names):
            raise ValueError(
                f"force or feature_binning names columns that are not features: {sorted(unknown)}."
            )
        fines, candidates, p_values, woe = [], [], np.empty(len(names)), np.empty_like(data.values)
        for position, name in enumerate(names):
            rule = rule_for(name, self.binning, self.feature_binning)
            fine = fine_counts(data, position, rule)
            counts = bin_counts(fine, rule)
            p_values[position] = p_value(fine) if rule.bins is None else p_value_of_bins(counts)
            fines.append(fine)
            candidates.append(Characteristic.of(counts, neutral=counts.thin))
            woe[:, position] = candidates[-1].woe[counts.bins.assign(data.values[:, position])]
        ivs = [float(woe_table(each.counts, each.counts.thin)["iv"].sum()) for each in candidates]
        fit = select_and_fit(
            names,
            woe,
            ivs,
            data.bad,
            data.fit_weights,
            doubts={int(at): p_values[at] for at in np.flatnonzero(~beyond_chance(p_values))},
            forced={names.index(name) for name in self.force},
            min_iv=self.min_iv,
            max_correlation=self.max_correlation,
            l2=self.l2,
        )
        self.features_ = tuple(data.features[position] for position in fit.kept)
        self.characteristics_ = [candidates[position] for position in fit.kept]
        self.intercept_, self.coef_ = fit.intercept, fit.coefficients
        self._apply_rules(data.select(self.features_), [fines[position] for position in fit.kept])
        self.selection_ = [
            {
                "feature": name,
                "iv": ivs[position],
                "kept": position in fit.kept,
                "why": fit.dropped.get(position, "forced in" if name in self.force else "passed every test"),
            }
            for position, name in enumerate(names)
        ]

    def _apply_rules(self, data: TrainingSet, fines: list[Counts]) -> None:
        """The age rule, and the features' own rules for missing values."""
        signs, learned = np.where(self.coef_ > 0, -1.0, 1.0), self.characteristics_
        if any(feature.is_age for feature in self.features_):
            # What the elderly gain comes out of the base points, which keeps the mean PD at the bad rate.
            self.characteristics_ = list(map(Characteristic.with_age_rule, learned, fines, signs))
            self.intercept_ += balancing_shift(self._log_odds(data.values)[0], data.bad, data.weights)
        # A rule for blanks moves nobody else's PD. It comes first, so that no blank can outrank the elderly.
        self.characteristics_ = [
            each.with_missing_rule(sign).with_age_rule(fine, sign)
            for each, fine, sign in zip(learned, fines, signs, strict=True)
        ]

    @property
    def counts_(self) -> list[Counts]:
        """For each kept feature, the training counts in the card's bins."""
        return [each.counts for each in self.characteristics_]

    def bin_log_odds(self) -> list[np.ndarray]:
        """For each kept feature, what each of its bins adds to the log-odds of default."""
        return [
            coefficient * each.woe
            for each, coefficient in zip(self.characteristics_, self.coef_, strict=True)
        ]

    def assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_odds, contributions = self._log_odds(values)
        bad = expit(log_odds)
        return np.column_stack([1 - bad, bad]), contributions

    def _log_odds(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_odds = np.full(len(values), self.intercept_)
        contributions = np.empty(values.shape, order="F")
        for position, (counts, terms) in enumerate(zip(self.counts_, self.bin_log_odds(), strict=True)):
            term = terms.take(counts.bins.assign(values[:, position]))
            log_odds += term
            np.subtract(term, np.average(terms, weights=counts.totals), out=contributions[:, position])
        return log_odds, contributions

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.assess(values)[0]

    def risk_contributions(self, values: np.ndarray) -> np.ndarray:
        return self.assess(values)[1]

    def points_table(self, scaling: Scaling | None = None, log_odds_shift: float = 0.0) -> pd.DataFrame:
        """The base points, then each bin's. An applicant's points add up to the score before rounding."""
        scaling = scaling or Scaling()
        base = scaling.offset - scaling.factor * (self.intercept_ + log_odds_shift)
        tables = [
            each.table().assign(coefficient=coefficient, points=0.0 - scaling.factor * terms)
            for each, coefficient, terms in zip(
                self.characteristics_, self.coef_, self.bin_log_odds(), strict=True
            )
        ]
        first = pd.DataFrame({"feature": ["(base)"], "bin": "", "note": "", "points": base})
        columns = [
            "feature",
            "bin",
            "goods",
            "bads",
            "share",
            "bad_rate",
            "woe",
            "coefficient",
            "points",
            "note",
        ]
        return pd.concat([first, *tables], ignore_index=True).reindex(columns=columns)

    def describe(self) -> dict[str, pd.DataFrame]:
        coefficients = dict(zip((feature.name for feature in self.features_), self.coef_, strict=True))
        selection = pd.DataFrame(self.selection_).sort_values("iv", ascending=False, kind="stable")
        selection.insert(2, "coefficient", selection["feature"].map(coefficients))
        return {"Selection": selection.reset_index(drop=True)}

    def _state(self) -> dict[str, Any]:
        return {
            "intercept": self.intercept_,
            "coefficients": self.coef_.tolist(),
            "counts": [counts.to_dict() for counts in self.counts_],
            "applied": [each.applied() for each in self.characteristics_],
            "selection": self.selection_,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.intercept_, self.coef_ = state["intercept"], np.array(state["coefficients"])
        counts = [Counts.from_dict(each) for each in state["counts"]]
        if "applied" in state:
            self.characteristics_ = [
                Characteristic(each, np.array(applied["woe"]), tuple(applied["notes"]))
                for each, applied in zip(counts, state["applied"], strict=True)
            ]
        else:
            # A card that stores no WOE was approved with every bin's as counted, however thin.
            self.characteristics_ = [Characteristic.of(each, neutral=None) for each in counts]
        self.selection_ = state["selection"]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
