"""Apply the safeguards by asking a fitted model about other values, so that they hold in any kind."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from credit_models.age import is_elderly
from credit_models.binning.bins import Bins
from credit_models.estimator import CreditModel
from credit_models.features import Feature, is_among
from credit_models.safeguards.stand_ins import SHARES, StandIns, only_thin_categories, with_each
from credit_models.training_set import TrainingSet
from credit_models.unrolling import unrolled

# Rows are tried in blocks, so that memory does not grow with the batch. Fewer where each is copied many times.
_BLOCK_ROWS, _COPIED_ROWS = 8192, 1024


class SafeguardedModel(CreditModel):
    """A kind with no points in which to write the safeguards. It implements the `_learned` methods.

    `stand_ins_` has an entry for each of `features_`. It is empty in a model that was saved without
    safeguards, which scores as it always did.
    """

    stand_ins_: tuple[StandIns, ...] = ()

    @abstractmethod
    def _learned_probabilities(self, values: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _learned_assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def _levels(self, position: int) -> Bins | None:
        """Bins within which the model cannot tell this feature's values apart, if it has any."""
        return None

    def _risks(self, values: np.ndarray, position: int, candidates: np.ndarray) -> np.ndarray:
        """Candidates by rows: anything that orders a row's candidates as their PDs do.

        Kinds override this to work out only once what the feature does not change.
        """
        tried, risks = np.array(values, order="F"), np.empty((len(candidates), len(values)))
        for risk, candidate in zip(risks, candidates, strict=True):
            tried[:, position] = candidate
            risk[:] = self._learned_pds(tried)
        return risks

    def _learned_pds(self, values: np.ndarray) -> np.ndarray:
        return self._learned_probabilities(values)[:, 1:].sum(axis=1)

    @property
    def _distrusts_thin_values(self) -> bool:
        return True

    def fit_encoded(self, data: TrainingSet) -> Self:
        if any(feature.is_age for feature in data.features):
            data = replace(data, values=_in_whole_years(data.features, data.values))
        data = unrolled(data)
        if self._distrusts_thin_values:
            # Such a feature could tell no applicants apart, and its noise would blunt the others.
            telling = [each for at, each in enumerate(data.features) if not only_thin_categories(data, at)]
            data = data.select(telling) if 0 < len(telling) < len(data.features) else data
        super().fit_encoded(data)
        self.stand_ins_ = tuple(
            self._without_repeats(StandIns.learn(data, data.features.index(feature)), position)
            for position, feature in enumerate(self.features_)
        )
        return self

    def _without_repeats(self, found: StandIns, position: int) -> StandIns:
        if (bins := self._levels(position)) is None:
            return found
        worst, younger = (
            each[np.unique(bins.assign(each), return_index=True)[1]] for each in (found.worst, found.younger)
        )
        return replace(found, worst=worst, younger=younger)

    def thin_values(self) -> list[np.ndarray]:
        return [each.thin for each in self.stand_ins_] or [np.array([])] * len(self.features_)

    def neutral_values(self, position: int) -> np.ndarray:
        """The encoded values of a feature that are scored as the average applicant's."""
        if not self.stand_ins_:
            return np.array([])
        feature, found = self.features_[position], self.stand_ins_[position]
        thin = found.thin if self._distrusts_thin_values else np.array([])
        if len(found.younger):
            # The elderly are owed more than the average.
            thin = thin[~is_elderly(feature, thin)]
        return np.append(thin, np.nan) if feature.missing == "neutral" else thin

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self._safeguarded(values, explain=False)[0]

    def assess(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities, contributions = self._safeguarded(values, explain=True)
        return probabilities, contributions

    def risk_contributions(self, values: np.ndarray) -> np.ndarray:
        return self.assess(values)[1]

    def _learned(self, values: np.ndarray, explain: bool) -> tuple[np.ndarray, ...]:
        return self._learned_assess(values) if explain else (self._learned_probabilities(values),)

    def _safeguarded(self, values: np.ndarray, explain: bool) -> tuple[np.ndarray, ...]:
        """The probabilities and, to `explain` them, the contributions."""
        if not self.stand_ins_:
            return self._learned(values, explain)
        results = self._by_the_rules(values, explain)
        neutral = np.empty(values.shape, dtype=bool, order="F")
        for position, column in enumerate(values.T):
            neutral[:, position] = is_among(column, self.neutral_values(position))
        affected = np.flatnonzero(neutral.any(axis=1))
        for rows in _blocks(affected, _COPIED_ROWS):
            copies, shares, starts = self._average_applicants(values[rows], neutral[rows])
            for result, of_copies in zip(results, self._by_the_rules(copies, explain), strict=True):
                result[rows] = np.add.reduceat(of_copies * shares[:, None], starts)
        if explain and len(affected):
            results[1][neutral] = 0.0
        return results

    def _average_applicants(
        self, values: np.ndarray, neutral: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Copies of each row with typical values for its neutral ones, their shares, and each row's first copy."""
        typical = np.column_stack([each.typical for each in self.stand_ins_])
        _, examples, pattern = np.unique(np.packbits(neutral, axis=1), True, True, axis=0)
        sizes = np.zeros((len(examples), SHARES))
        for size, columns in zip(sizes, neutral[examples], strict=True):
            # Compared by their bits, missing values equal each other.
            _, first, repeats = np.unique(typical[:, columns].view(np.int64), True, False, True, axis=0)
            size[first] = repeats
        row, share = np.nonzero(sizes[pattern])
        copies = np.asfortranarray(np.where(neutral[row], typical[share], values[row]))
        return copies, sizes[pattern[row], share] / SHARES, np.searchsorted(row, np.arange(len(values)))

    def _by_the_rules(self, values: np.ndarray, explain: bool) -> tuple[np.ndarray, ...]:
        """What was learned, with missing values at their worst where that is asked, and under the age rule."""
        ages = [at for at, feature in enumerate(self.features_) if feature.is_age]
        strict = [at for at, each in enumerate(self.stand_ins_) if len(each.worst)]
        if not ages and not strict:
            return self._learned(values, explain)
        values = _in_whole_years(self.features_, values)
        gaps = {at: np.flatnonzero(np.isnan(values[:, at])) for at in strict}
        # Each gap starts from a value that the model knows, so that the others are not judged beside a guess.
        for at, rows in gaps.items():
            values[rows, at] = self.stand_ins_[at].worst[-1]
        elderly = {at: is_elderly(self.features_[at], values[:, at]) for at in ages}
        # Several worst values are found one by one. Found at one age for all, they cannot favour the younger.
        probe = values.copy(order="F") if ages and len(strict) > 1 else values
        for at in ages if probe is not values else ():
            probe[:, at] = self.stand_ins_[at].typical[0]
        for at, rows in gaps.items():
            candidates = self.stand_ins_[at].worst
            for block in _blocks(rows, _BLOCK_ROWS):
                riskiest = self._risks(probe[block], at, candidates).argmax(axis=0)
                values[block, at] = probe[block, at] = candidates[riskiest]
        self._favour_the_elderly(values, ages)
        results = self._learned(values, explain)
        for at, protected in elderly.items() if explain else ():
            np.minimum(results[1][:, at], 0.0, out=results[1][:, at], where=protected)
        return results

    def _favour_the_elderly(self, values: np.ndarray, ages: list[int]) -> None:
        """Replace each elderly age by the younger one of lowest PD for that row, unless its own is lower."""
        if not ages:
            return
        at, *others = ages
        younger = self.stand_ins_[at].younger
        # A history with no younger band leaves nothing to compare with.
        elderly = is_elderly(self.features_[at], values[:, at]) & (len(younger) > 0)
        for rows in _blocks(np.flatnonzero(elderly), _COPIED_ROWS if others else _BLOCK_ROWS):
            own = values[rows]
            own[is_among(own[:, at], self.stand_ins_[at].thin), at] = younger[0]
            if others:
                # With a second age, such as a band or a co-applicant's, every pair is tried.
                tried = np.concatenate([own, with_each(own, at, younger)])
                self._favour_the_elderly(tried, others)
            else:
                tried = np.concatenate([own, own])
                tried[len(own) :, at] = younger[self._risks(own, at, younger).argmin(axis=0)]
            pds = self._learned_pds(np.asfortranarray(tried))
            values[rows] = tried[pds.reshape(-1, len(own)).argmin(axis=0) * len(own) + np.arange(len(own))]
        if others:
            remaining = values[~elderly]
            self._favour_the_elderly(remaining, others)
            values[~elderly] = remaining

    def to_dict(self) -> dict[str, Any]:
        saved = super().to_dict()
        return (
            {**saved, "stand_ins": [each.to_dict() for each in self.stand_ins_]} if self.stand_ins_ else saved
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        model = super().from_dict(saved)
        model.stand_ins_ = tuple(map(StandIns.from_dict, saved.get("stand_ins", ())))
        return model


def _in_whole_years(features: tuple[Feature, ...], values: np.ndarray) -> np.ndarray:
    """A copy with ages in completed years, so that every younger age can be tried."""
    values = np.array(values, order="F")
    for feature, column in zip(features, values.T, strict=True):
        if feature.is_age:
            np.floor(column, out=column, where=feature.is_ordinary(column))
    return values


def _blocks(rows: np.ndarray, step: int) -> Iterator[np.ndarray]:
    return (rows[start : start + step] for start in range(0, len(rows), step))
