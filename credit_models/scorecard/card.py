"""A points table as plain data: all that is needed to score, whether it was fitted or typed."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from credit_models.binning.bins import Bins
from credit_models.binning.evidence import ratio
from credit_models.binning.statistics import NO_ROWS, TOO_FEW_ROWS
from credit_models.features import Feature
from credit_models.scoring.policy import Scaling

BASE = "(base)"
TIMES = " \N{MULTIPLICATION SIGN} "
# On this scale a point is exactly one unit of the log-odds of being good.
LOG_ODDS = Scaling(base_score=0, base_odds=1, pdo=math.log(2))


@dataclass(frozen=True, eq=False)
class Term:
    """The points of one feature's bins, or of every combination of two features' bins.

    Each array has an entry per cell, with the last feature's bins running fastest. `goods` and `bads` are the
    training weights. Left empty, every cell counts alike towards the average applicant.
    """

    bins: tuple[Bins, ...]
    points: np.ndarray
    goods: np.ndarray = None  # type: ignore[assignment]
    bads: np.ndarray = None  # type: ignore[assignment]
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        cells = math.prod(self.shape)
        for name in ("points", "goods", "bads"):
            given = getattr(self, name)
            values = np.zeros(cells) if given is None else np.asarray(given, np.float64).ravel()
            if len(values) != cells or not np.isfinite(values).all():
                raise ValueError(
                    f"{self.name} needs finite {name} for each of its {cells} bins: {self.labels}."
                )
            object.__setattr__(self, name, values)
        object.__setattr__(self, "notes", tuple(self.notes) or ("",) * cells)

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(each.feature for each in self.bins)

    @property
    def name(self) -> str:
        return TIMES.join(feature.name for feature in self.features)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.bins))

    @property
    def labels(self) -> list[str]:
        return list(map(" & ".join, product(*(each.labels for each in self.bins))))

    @property
    def definitions(self) -> list[str]:
        return list(map(" & ".join, product(*(each.definitions for each in self.bins))))

    @property
    def weights(self) -> np.ndarray:
        return self.goods + self.bads

    @property
    def _shares(self) -> np.ndarray:
        weights = self.weights if self.weights.any() else np.ones(len(self.points))
        return weights / weights.sum()

    @property
    def mean_points(self) -> float:
        return float(self._shares @ self.points)

    @cached_property
    def rare(self) -> np.ndarray:
        """The cells that are neutral for want of loans, though training had each of their values."""
        met = self.weights.reshape(self.shape) > 0
        each_met = np.outer(met.any(axis=1), met.any(axis=0)).ravel() if len(self.bins) > 1 else met
        return each_met & np.isin(self.notes, [NO_ROWS, TOO_FEW_ROWS])

    def assign(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """Each row's cell, from an encoded column for each of `bins`."""
        cells = self.bins[0].assign(columns[0])
        for bins, column in zip(self.bins[1:], columns[1:], strict=True):
            cells = cells * len(bins) + bins.assign(column)
        return cells

    @cached_property
    def shortfalls(self) -> tuple[np.ndarray, ...]:
        """For each feature, the points by which it leaves each cell under the average applicant.

        A pair's are split by Shapley's rule: the mean of what a value costs on its own and given the other.
        """
        whole = self.mean_points - self.points
        if len(self.bins) == 1:
            return (whole,)
        table, shares = self.points.reshape(self.shape), self._shares.reshape(self.shape)
        lead = ((shares.sum(axis=1) @ table)[None, :] - (table @ shares.sum(axis=0))[:, None]).ravel()
        return (whole + lead) / 2, (whole - lead) / 2

    def to_dict(self) -> dict[str, Any]:
        figures = {name: getattr(self, name).tolist() for name in ("points", "goods", "bads")}
        return {"bins": [each.to_dict() for each in self.bins], **figures, "notes": list(self.notes)}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(**{**saved, "bins": tuple(map(Bins.from_dict, saved["bins"]))})


@dataclass(frozen=True, eq=False)
class Card:
    """An applicant's points are `base` plus those of one cell of each term, and stand for a PD on `scaling`.

    `terms` has one for each feature, and then any pairs of those. If `whole`, all points are whole numbers.
    """

    base: float
    terms: tuple[Term, ...]
    scaling: Scaling = Scaling()  # noqa: RUF009
    whole: bool = True

    def __post_init__(self) -> None:
        names = [feature.name for feature in self.features]
        paired = {feature.name for term in self.pairs for feature in term.features}
        if len(set(names)) < len(names) or paired - set(names) or any(len(t.bins) != 2 for t in self.pairs):
            raise ValueError(
                "A card has one term for each feature, and after them any pairs of those features."
            )
        if self.whole and (self.base % 1 or any((term.points % 1).any() for term in self.terms)):
            raise ValueError("This card's points are not all whole numbers. Round them, or set whole=False.")

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(term.features[0] for term in self.terms if len(term.bins) == 1)

    @property
    def pairs(self) -> tuple[Term, ...]:
        return self.terms[len(self.features) :]

    @cached_property
    def positions(self) -> list[list[int]]:
        """For each term, where its features are among `features`."""
        at = {feature.name: position for position, feature in enumerate(self.features)}
        return [[at[feature.name] for feature in term.features] for term in self.terms]

    def cells(self, values: np.ndarray) -> list[np.ndarray]:
        """For each term, each row's cell. `values` are encoded, with a column for each of `features`."""
        return [
            term.assign([values[:, at] for at in own])
            for term, own in zip(self.terms, self.positions, strict=True)
        ]

    def log_odds(self, values: np.ndarray, contributions: np.ndarray | None = None) -> np.ndarray:
        """Those of default."""
        return -self.scaling.log_odds(self.sums(values, contributions))

    def sums(self, values: np.ndarray, contributions: np.ndarray | None = None) -> np.ndarray:
        """`contributions`, rows by features, gets the points that each loses against the average, over `factor`."""
        total = np.full(len(values), float(self.base))
        for term, own in zip(self.terms, self.positions, strict=True):
            cells = term.assign([values[:, at] for at in own])
            total += term.points.take(cells)
            if contributions is None:
                continue
            for at, shortfalls in zip(own, term.shortfalls, strict=True):
                added = (shortfalls / self.scaling.factor).take(cells)
                contributions[:, at] = added if len(own) == 1 else contributions[:, at] + added
        return total

    def on(self, scaling: Scaling, log_odds_shift: float = 0.0) -> Self:
        """The card on this scale, with every PD shifted. Whole points are rounded, if that is needed to stay so.

        It keeps its own curve, which moves with the points.
        """
        stretch = scaling.factor / self.scaling.factor
        base = scaling.offset + stretch * (self.base - self.scaling.offset) - scaling.factor * log_odds_shift
        curve = tuple(
            (round(base + stretch * (score - self.base), 9), odds * math.exp(-log_odds_shift))
            for score, odds in self.scaling.curve
        )
        terms, scaling = self.terms, replace(scaling, curve=curve)
        if stretch != 1:
            exact = [replace(term, points=stretch * term.points + 0.0) for term in terms]
            terms = tuple(replace(t, points=np.rint(t.points) + 0.0) if self.whole else t for t in exact)
            base += sum(each.mean_points - term.mean_points for each, term in zip(exact, terms, strict=True))
        return replace(self, base=round(base) if self.whole else base, terms=terms, scaling=scaling)

    @property
    def extremes(self) -> tuple[float, float]:
        """No applicant's points are under the first or over the second."""
        low, high = (self.base + sum(end(term.points) for term in self.terms) for end in (np.min, np.max))
        return float(low), float(high)

    def table(self) -> pd.DataFrame:
        """The base points, then a row for each cell of each term."""
        rows: list[tuple[Any, ...]] = [(BASE, "", *[np.nan] * 4, self.base, "", "")]
        for term in self.terms:
            rates = np.where(term.weights > 0, ratio(term.bads, term.weights), np.nan)
            figures = term.goods, term.bads, ratio(term.weights, term.weights.sum()), rates, term.points
            columns = term.labels, *figures, term.notes, term.definitions
            rows += ((term.name, *row) for row in zip(*columns, strict=True))
        names = ["feature", "bin", "goods", "bads", "share", "bad_rate", "points", "note", "definition"]
        return pd.DataFrame(rows, columns=names).astype({"points": int if self.whole else float})

    def to_dict(self) -> dict[str, Any]:
        terms = [term.to_dict() for term in self.terms]
        return {"base": self.base, "terms": terms, "scaling": asdict(self.scaling), "whole": self.whole}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        terms = tuple(map(Term.from_dict, saved["terms"]))
        return cls(saved["base"], terms, Scaling(**saved["scaling"]), saved["whole"])
