"""Boosted trees as formulas over encoded values, with the safeguards that a version applies around them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from credit_models.age import is_elderly
from credit_models.boosting.layout import base_margins, trees_of
from credit_models.boosting.model import BoostedTrees
from credit_models.features import ELDERLY_FROM, UNSEEN, Feature
from credit_models.imported.trees import ImportedTrees
from credit_models.safeguards.stand_ins import SHARES, StandIns
from credit_models.scoring.policy import PD_FLOOR, Policy
from scorehouse.jobs.export.card_formulas import LARGEST_LOG_ODDS, Inputs
from scorehouse.jobs.export.formulas import (
    Condition,
    Formula,
    Ref,
    Stage,
    Test,
    among,
    call,
    clipped,
    joined,
    ladder,
)
from scorehouse.jobs.export.outcomes import PD, SCORE

# The model's own PD, before the policy's shift.
RAW = Ref("__raw")
_LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True)
class _Column:
    """A column of the trees' matrix, as it reads the feature at `position`.

    It is `read` for each of the encoded `values`. For any other it is `usual`, or the value itself if that is None.
    """

    position: int
    values: np.ndarray
    read: np.ndarray
    usual: float | None


@dataclass(frozen=True)
class AppliedTrees:
    """A category is its code here, and `stand_ins` is empty if the model has no safeguards."""

    features: tuple[Feature, ...]
    booster: dict[str, Any]
    columns: list[_Column]
    stand_ins: tuple[StandIns, ...]
    neutral: dict[int, np.ndarray]

    @classmethod
    def of(cls, model: Any) -> Self | None:
        features = model.features_
        if type(model) is BoostedTrees:
            owners = model.columns_.owners
            columns = [
                _probed(
                    model.columns_.matrix,
                    features,
                    at,
                    owner,
                    features[owner].special_codes,
                    at < len(features),
                )
                for at, owner in enumerate(owners)
            ]
            neutral = {at: own for at in range(len(features)) if len(own := model.neutral_values(at))}
            return cls(features, model.chain_.forests[0].booster, columns, model.stand_ins_, neutral)
        if isinstance(model, ImportedTrees):
            columns = [
                _probed(model.matrix, features, at, wire.position, wire.keys or (), wire.table is None)
                for at, wire in enumerate(model.wires_)
            ]
            return cls(features, model.chain_.forests[0].booster, columns, (), {})
        return None

    @cached_property
    def refs(self) -> list[Ref]:
        return [Ref(f"__x_{at + 1}") for at in range(len(self.features))]

    def encoded(self, inputs: Inputs) -> dict[str, Formula]:
        formulas: dict[str, Formula] = {}
        for feature, ref in zip(self.features, self.refs, strict=True):
            column = inputs.refs[feature.name]
            steps: list[tuple[Condition | None, Formula]] = [(Test(column, "missing"), None)]
            if feature.categorical:
                steps += ((inputs.holds(feature, [code]), code) for code in range(len(feature.categories)))
                formulas[ref.name] = call("double", ladder(steps, UNSEEN))
            elif feature.is_age and self.stand_ins:
                years = call("double", call("floor", clipped(column, -1e9, 1e9)))
                formulas[ref.name] = ladder([*steps, (among(column, feature.special_codes), column)], years)
            else:
                formulas[ref.name] = column
        return formulas

    @property
    def base(self) -> float:
        return _short(base_margins(self.booster["learner"])[0])

    @cached_property
    def trees(self) -> list[Formula]:
        return [self._tree(tree) for tree in trees_of(self.booster)]

    def _tree(self, tree: dict[str, Any]) -> Formula:
        segments = zip(
            tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
        )
        categories = {node: tree["categories"][start : start + size] for node, start, size in segments}

        def below(node: int) -> Formula:
            number, column = (
                tree["split_conditions"][node],
                self.columns[tree["split_indices"][node]] if tree["left_children"][node] >= 0 else None,
            )
            if column is None:
                return _short(number)
            read = np.append(column.read, column.usual or 0.0)
            known = ~np.isin(read, categories[node]) if node in categories else read < np.float32(number)
            *left, usually = np.where(np.isnan(read), bool(tree["default_left"][node]), known).tolist()
            sides = [below(tree[f"{side}_children"][node]) for side in ("left", "right")]
            ref, goes_left = self.refs[column.position], np.array(left)
            if column.usual is not None:
                return ladder(
                    [(among(ref, column.values[goes_left != usually].tolist()), sides[usually])],
                    sides[not usually],
                )
            bound = _bound(number)
            strays = column.values[goes_left != (column.values < bound)]
            barred = tuple(strays[strays < bound].tolist())
            under = joined("and", Test(ref, "<", (bound,)), Test(ref, "not in", barred) if barred else None)
            return ladder(
                [(joined("or", under, among(ref, strays[~(strays < bound)].tolist())), sides[0])], sides[1]
            )

        return below(0)

    @property
    def typical(self) -> list[tuple[float, dict[int, float | None]]]:
        """The average applicant, as shares that each have a value for every feature that can be neutral."""
        matrix = np.column_stack([self.stand_ins[at].typical for at in self.neutral])
        rows, counts = np.unique(matrix.view(np.int64), return_counts=True, axis=0)
        return [
            (
                count / SHARES,
                {
                    at: None if math.isnan(value) else value
                    for at, value in zip(self.neutral, row, strict=True)
                },
            )
            for row, count in zip(rows.view(np.float64).tolist(), counts.tolist(), strict=True)
        ]

    def is_neutral(self, position: int) -> Condition | None:
        return among(self.refs[position], self.neutral[position].tolist())

    @property
    def strict(self) -> dict[int, list[float]]:
        """By feature, the values of which a missing one gets the riskiest."""
        return {at: each.worst.tolist() for at, each in enumerate(self.stand_ins) if len(each.worst)}

    @property
    def probing(self) -> dict[int, float | None]:
        """The ages at which the riskiest values are found, if there are several to find."""
        ages = [at for at, each in enumerate(self.features) if each.is_age and len(self.strict) > 1]
        return {at: None if np.isnan(age := self.stand_ins[at].typical[0]) else float(age) for at in ages}

    @property
    def younger(self) -> dict[int, list[float]]:
        return {at: each.younger.tolist() for at, each in enumerate(self.stand_ins) if len(each.younger)}

    def is_elderly(self, position: int) -> Condition | None:
        feature, ref = self.features[position], self.refs[position]
        if feature.categorical:
            codes = np.arange(UNSEEN, len(feature.categories))
            return among(ref, codes[is_elderly(feature, codes)].tolist())
        coded = Test(ref, "not in", feature.special_codes) if feature.special_codes else None
        return joined("and", Test(ref, ">=", (ELDERLY_FROM,)), coded)

    def own_age(self, position: int) -> Formula:
        """An elderly applicant's, unless training had too few of it."""
        ref, found = self.refs[position], self.stand_ins[position]
        thin = found.thin[is_elderly(self.features[position], found.thin)]
        return ladder([(among(ref, thin.tolist()), float(found.younger[0]))], ref)


def _probed(
    matrix: Callable[[np.ndarray], np.ndarray],
    features: tuple[Feature, ...],
    column: int,
    position: int,
    singled_out: Any,
    passes_numbers: bool,
) -> _Column:
    feature = features[position]
    own = list(range(len(feature.categories))) if feature.categorical else list(singled_out)
    values = np.array([np.nan, *own, UNSEEN if feature.categorical else max(own, default=0) + 1], np.float64)
    rows = np.full((len(values), len(features)), np.nan)
    rows[:, position] = values
    read = matrix(rows)[:, column]
    usual = None if passes_numbers and not feature.categorical else float(read[-1])
    return _Column(position, values[:-1], read[:-1], usual)


def _short(value: float) -> float:
    """The shortest number that rounds to the same float32."""
    return float(str(np.float32(value)))


def _bound(threshold: float) -> float:
    """The trees compare float32s. This is the least double that they take to reach the threshold."""
    own = np.float32(threshold)
    if not np.isfinite(previous := np.nextafter(own, np.float32(-np.inf))):
        return -_LARGEST
    middle = (float(previous) + float(own)) / 2
    return middle if np.float32(middle) == own else math.nextafter(middle, math.inf)


def logistic(margin: Formula) -> Formula:
    return call(
        "/", 1, call("+", 1, call("exp", call("-", 0, clipped(margin, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS))))
    )


def score_stages(policy: Policy) -> list[Stage]:
    shifted = call("*", RAW, math.exp(policy.log_odds_shift))
    default = call("/", shifted, call("+", shifted, call("-", 1, RAW))) if policy.log_odds_shift else RAW
    points = call("*", policy.scaling.factor, call("ln", call("/", call("-", 1, PD), PD)))
    score = call("floor", call("sum", policy.scaling.offset, points, 0.5))
    return [
        Stage("shifted", {PD.name: clipped(default, PD_FLOOR, 1 - PD_FLOOR)}),
        Stage("scored", {SCORE.name: clipped(score, *policy.score_limits)}),
    ]
