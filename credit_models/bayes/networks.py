"""Naive Bayes, and the networks that also give each attribute at most one other as its parent."""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from credit_models.bayes.attributes import Attribute, Numeric, Reading, learn_attributes
from credit_models.bayes.evidence import EvidenceModel, any_default, log_prior
from credit_models.bayes.factors import SHRINKAGE, Link, Marginal, link_type
from credit_models.binning.bins import Bins
from credit_models.estimator import AgeColumn, MissingRules, SpecialCodes
from credit_models.training_set import TrainingSet

# Every pair of attributes is tried, so edges are chosen on about this many rows of a class at most.
_STRUCTURE_ROWS = 50_000

Pairs = list[tuple[int, int]]


class Edge(NamedTuple):
    parent: int
    child: int
    link: Link
    gain: float

    def evidence(self, readings: list[Reading], marginals: list[Marginal]) -> np.ndarray:
        """What the link adds to the log-likelihood of the child alone."""
        above, below = readings[self.parent], readings[self.child]
        added = self.link.log_density(above.value, below.value) - marginals[self.child].log_density(
            below.value
        )
        return np.where(above.known & below.known, added, 0.0)


@dataclass(frozen=True)
class ClassRows:
    """The training rows of one class, read through the attributes."""

    attributes: list[Attribute]
    readings: list[Reading]
    weights: np.ndarray

    def marginals(self) -> list[Marginal]:
        pairs = zip(self.attributes, self.readings, strict=True)
        return [Marginal.fit(attribute, reading, self.weights) for attribute, reading in pairs]

    def edge(self, parent: int, child: int) -> Edge | None:
        """None if too few rows have both values."""
        above, below = self.readings[parent], self.readings[child]
        both = above.known & below.known
        weights = self.weights[both]
        if weights.sum() < SHRINKAGE:
            return None
        ends = self.attributes[parent], self.attributes[child]
        fitted = link_type(*ends).fit(above.value[both], below.value[both], weights, _levels(*ends))
        return Edge(parent, child, *fitted)

    def gains(self, nodes: list[int]) -> np.ndarray:
        """Parents by children, among these attributes."""
        gains = np.zeros((len(nodes), len(nodes)))
        for parent, child in permutations(range(len(nodes)), 2):
            if edge := self.edge(nodes[parent], nodes[child]):
                gains[parent, child] = edge.gain
        return gains


def _levels(parent: Attribute, child: Attribute) -> tuple[int, int]:
    return len(parent.seen), len(child.seen)


class BayesNetwork(EvidenceModel):
    """A network for each class. A missing or unseen parent leaves its child with the parentless factor.

    `numeric` says how a number with many values enters: as a Gaussian of its rank-normal score, as a
    Gaussian of its standard score, or discretised.
    """

    def __init__(
        self,
        *,
        numeric: Numeric = "rank_normal",
        calibrate: bool = True,
        special_codes: SpecialCodes = None,
        missing: MissingRules = None,
        age_column: AgeColumn = None,
    ) -> None:
        self.numeric = numeric
        self.calibrate = calibrate
        self.special_codes = special_codes
        self.missing = missing
        self.age_column = age_column

    @abstractmethod
    def _structure(self, data: TrainingSet, nodes: list[int]) -> list[Pairs]:
        """Each class's (parent, child) edges, as positions in `nodes`."""

    def _fit_raw(self, data: TrainingSet) -> None:
        self.attributes_ = learn_attributes(data, self.numeric)
        self.log_prior_ = log_prior(data)
        self.marginals_: list[list[Marginal]] = []
        self.edges_: list[list[Edge]] = []
        nodes = [position for position, attribute in enumerate(self.attributes_) if attribute.varies]
        scales = self._class_scales(data)
        for label, pairs in enumerate(self._structure(data, nodes)):
            rows = self._class_rows(data.take(data.labels == label), scales[label])
            self.marginals_.append(rows.marginals())
            edges = (rows.edge(nodes[parent], nodes[child]) for parent, child in pairs)
            self.edges_.append([edge._replace(gain=edge.gain / scales[label]) for edge in edges if edge])

    def _read(self, values: np.ndarray) -> list[Reading]:
        return [attribute.read(column) for attribute, column in zip(self.attributes_, values.T, strict=True)]

    def _class_rows(self, data: TrainingSet, scale: float) -> ClassRows:
        return ClassRows(self.attributes_, self._read(data.values), data.evidence * scale)

    def _gains(self, data: TrainingSet, nodes: list[int]) -> np.ndarray:
        """Classes by parents by children."""
        gains = []
        for label in range(data.n_classes):
            rows = data.take(data.labels == label)
            sample = rows.take(rows.draws("structure") < _STRUCTURE_ROWS / len(rows))
            gains.append(self._class_rows(sample, rows.evidence.sum() / sample.evidence.sum()).gains(nodes))
        return np.array(gains)

    def _evidence(self, values: np.ndarray) -> np.ndarray:
        readings = self._read(values)
        evidence = np.empty((len(self.log_prior_), len(readings), len(values)))
        for terms, marginals, edges in zip(evidence, self.marginals_, self.edges_, strict=True):
            for position, (marginal, reading) in enumerate(zip(marginals, readings, strict=True)):
                terms[position] = marginal.evidence(reading)
            for edge in edges:
                # An edge speaks only when both ends are known, so each end's Shapley share is half.
                half = edge.evidence(readings, marginals) / 2
                terms[edge.parent] += half
                terms[edge.child] += half
        return evidence

    def _levels(self, position: int) -> Bins | None:
        return None if self.attributes_[position].continuous else self.attributes_[position].bins

    def _risks(self, values: np.ndarray, position: int, candidates: np.ndarray) -> np.ndarray:
        readings, risks = self._read(values), np.empty((len(candidates), len(values)))
        rest = self._raw_log_probabilities(values).T - self._evidence_around(position, readings)
        for risk, candidate in zip(risks, candidates, strict=True):
            readings[position] = self.attributes_[position].read(np.array([candidate]))
            risk[:] = any_default(rest + self._evidence_around(position, readings))
        return risks

    def _evidence_around(self, position: int, readings: list[Reading]) -> np.ndarray:
        """Classes by rows: the terms that one attribute enters. Its own reading may be one for all rows."""
        terms = [
            marginals[position].evidence(readings[position])
            + sum(
                edge.evidence(readings, marginals) for edge in edges if position in (edge.parent, edge.child)
            )
            for marginals, edges in zip(self.marginals_, self.edges_, strict=True)
        ]
        return np.array(np.broadcast_arrays(*terms))

    def describe(self) -> dict[str, pd.DataFrame]:
        return {"Network": self._network_table(), "Factors": self._factor_table()}

    def _network_table(self) -> pd.DataFrame:
        names = [feature.name for feature in self.features_]
        table = pd.DataFrame({"feature": names, "type": list(map(_type_label, self.attributes_))})
        parents, gains = np.full((len(self.edges_), len(names)), "", dtype=object), np.zeros(len(names))
        for position, edges in enumerate(self.edges_):
            for edge in edges:
                parents[position, edge.child] = names[edge.parent]
                gains[edge.child] += edge.gain
        if (parents == parents[0]).all():
            return table.assign(parent=parents[0], gain=gains)
        by_class = {
            f"parent in class {label}": row for label, row in zip(self.classes_, parents, strict=True)
        }
        return table.assign(**by_class, gain=gains)

    def _factor_table(self) -> pd.DataFrame:
        rows = []
        for attribute, *marginals in zip(self.attributes_, *self.marginals_, strict=True):
            labels = [f"share of {label}" for label in attribute.level_labels]
            labels += ["mean score", "variance of score"] * attribute.continuous
            figures = [[*marginal.shares, *(marginal.moments or ())] for marginal in marginals]
            rows += [(attribute.bins.feature.name, *row) for row in zip(labels, *figures, strict=True)]
        return pd.DataFrame(
            rows, columns=["feature", "figure", *(f"class {label}" for label in self.classes_)]
        )

    def _raw_state(self) -> dict[str, Any]:
        return {
            "attributes": [attribute.to_dict() for attribute in self.attributes_],
            "log_prior": self.log_prior_.tolist(),
            "marginals": [list(map(asdict, marginals)) for marginals in self.marginals_],
            "edges": [
                [{**edge._asdict(), "link": edge.link.to_dict()} for edge in edges] for edges in self.edges_
            ],
        }

    def _restore_raw(self, state: dict[str, Any]) -> None:
        self.attributes_ = list(map(Attribute.from_dict, state["attributes"]))
        self.log_prior_ = np.array(state["log_prior"])
        self.marginals_ = [[Marginal(**saved) for saved in marginals] for marginals in state["marginals"]]
        self.edges_ = [[self._restore_edge(**saved) for saved in edges] for edges in state["edges"]]

    def _restore_edge(self, parent: int, child: int, link: dict[str, Any], gain: float) -> Edge:
        kind = link_type(self.attributes_[parent], self.attributes_[child])
        return Edge(parent, child, kind.from_dict(link), gain)


def _type_label(attribute: Attribute) -> str:
    if attribute.continuous:
        return "continuous"
    return f"{len(attribute.seen)} levels" if attribute.varies else "constant"


class NaiveBayes(BayesNetwork):
    """Attributes are independent within a class."""

    def _structure(self, data: TrainingSet, nodes: list[int]) -> list[Pairs]:
        return [[]] * data.n_classes


class TreeAugmentedBayes(BayesNetwork):
    """All classes share the directed spanning tree of greatest likelihood."""

    def _structure(self, data: TrainingSet, nodes: list[int]) -> list[Pairs]:
        from credit_models.bayes.structure import best_tree

        return [best_tree(self._gains(data, nodes).sum(axis=0))] * data.n_classes


class MultiNetBayes(BayesNetwork):
    """Each class has a directed spanning tree of its own."""

    def _structure(self, data: TrainingSet, nodes: list[int]) -> list[Pairs]:
        from credit_models.bayes.structure import best_tree

        return list(map(best_tree, self._gains(data, nodes)))


class ForestAugmentedBayes(BayesNetwork):
    """All classes share the edges that shorten the description length, if any do."""

    def _structure(self, data: TrainingSet, nodes: list[int]) -> list[Pairs]:
        from credit_models.bayes.structure import best_forest

        gains = self._gains(data, nodes).sum(axis=0)
        cost_of_parameter = data.n_classes * np.log(max(data.evidence.sum(), 1)) / 2
        for parent, child in permutations(range(len(nodes)), 2):
            ends = self.attributes_[nodes[parent]], self.attributes_[nodes[child]]
            gains[parent, child] -= cost_of_parameter * link_type(*ends).extra_parameters(_levels(*ends))
        return [best_forest(gains)] * data.n_classes
