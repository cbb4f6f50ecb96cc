"""A scorecard as formulas: its points, its PD and score, and what each feature loses and says."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from credit_models.binning.bins import Bins
from credit_models.binning.labels import end_under
from credit_models.features import FALSE_WORDS, TRUE_WORDS, Feature, category_key
from credit_models.scorecard.card import Term
from credit_models.scoring.curves import curve_text
from credit_models.scoring.policy import PD_FLOOR, Scaling
from credit_models.scoring.wording import Wording
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.export.card import AppliedCard
from scorehouse.jobs.export.formulas import Condition, Formula, Ref, Stage, Test, among, call, clipped, ladder
from scorehouse.jobs.export.outcomes import PD, SCORE, ranking_stages

TOTAL = Ref("__total")
# Cuts may be values met in training, so a logarithm that is out by its last digits must still count as on one.
_LOGARITHM_SLACK = 2e-15
# Far past the PD floor, and short of where PostgreSQL's EXP raises an error.
LARGEST_LOG_ODDS = 50


@dataclass(frozen=True)
class Inputs:
    """How an export holds the features. `refs` are by name, and a category is its key after `fold`."""

    refs: dict[str, Ref]
    fold: Callable[[str], str] = str
    logarithms: Collection[str] = ()

    def holds(self, feature: Feature, codes: Sequence[int]) -> Condition | None:
        # The feature itself says which spellings of yes and no it takes for its own.
        spellings = pd.Series([*feature.categories, *TRUE_WORDS, *FALSE_WORDS])
        keys = spellings[np.isin(feature.encode(spellings), codes)].map(category_key).map(self.fold).unique()
        return Test(self.refs[feature.name], "in", tuple(keys)) if len(keys) else None

    def tests(self, bins: Bins) -> list[Condition | None]:
        """One for each bin after the missing one, to be tried in order."""
        feature, column = bins.feature, self.refs[bins.feature.name]
        if feature.categorical:
            return [self.holds(feature, group) for group in bins.groups]
        tests: list[Condition | None] = [Test(column, "=", (code,)) for code in feature.special_codes]
        for cut in bins.cuts:
            if (end := end_under(cut)) is not None:
                tests.append(Test(column, "<", (end,)))
            else:
                slack = (feature.name in self.logarithms) * _LOGARITHM_SLACK * max(1, abs(cut))
                tests.append(Test(column, "<=", (cut + slack,)))
        return tests


def by_cell(applied: AppliedCard, inputs: Inputs, term: Term, figures: Sequence[Formula]) -> Formula:
    """A ladder over the first feature's bins. For a pair, each of its results is one over the second's."""
    tests = [inputs.tests(bins) for bins in term.bins]

    def down(axis: int, cells: np.ndarray) -> Formula:
        if axis == len(tests):
            return figures[int(cells)]
        bins, results = term.bins[axis], [down(axis + 1, each) for each in cells]
        if (missing_as := applied.missing_as(bins)) is None:
            raise UsageError(
                f"A random forest fills the missing values of {bins.feature.name!r}, and an export cannot hold one. "
                "Set `preparation.impute` to median or mode, or remove it, and train again."
            )
        missing = Test(inputs.refs[bins.feature.name], "missing"), results[missing_as]
        # What no test takes is in the next bin: the last range, or the unseen categories.
        return ladder([missing, *zip(tests[axis], results[1:], strict=False)], results[len(tests[axis]) + 1])

    return down(0, np.arange(len(term.points)).reshape(term.shape))


def points_stage(applied: AppliedCard, inputs: Inputs) -> Stage:
    points = {
        _points_of(at).name: by_cell(applied, inputs, term, term.points.tolist())
        for at, term in enumerate(applied.card.terms)
    }
    return Stage(
        "points", points, "The points table. In each CASE, the first line that holds gives the points.", True
    )


def _points_of(position: int) -> Ref:
    return Ref(f"__points_{position + 1}")


def total_points(applied: AppliedCard) -> Formula:
    card = applied.card
    return call("sum", call("double", card.base), *map(_points_of, range(len(card.terms))))


def score_stage(applied: AppliedCard) -> Stage:
    scaling = applied.card.scaling
    log_odds = call("/", call("-", _on_straight_scale(scaling), scaling.offset), scaling.factor)
    default = call("/", 1, call("+", 1, call("exp", clipped(log_odds, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS))))
    whole = TOTAL if applied.card.whole else call("floor", call("+", TOTAL, 0.5))
    formulas = {
        PD.name: clipped(default, PD_FLOOR, 1 - PD_FLOOR),
        SCORE.name: clipped(whole, *applied.score_limits),
    }
    scale = f"{scaling.base_score:g} points are odds of {scaling.base_odds:g}, which double every {scaling.pdo:g}."
    return Stage(
        "scored", dict(formulas), f"Odds by score: {curve_text(scaling)}." if scaling.curve else scale
    )


def _on_straight_scale(scaling: Scaling) -> Formula:
    """The total, and what the curve adds to it over each stretch that it has reached."""
    if not scaling.curve:
        return TOTAL
    scores, gains = (each.tolist() for each in scaling.bends)
    stretches = zip(pairwise(scores), (np.diff(gains) / np.diff(scores)).tolist(), strict=True)
    added = (call("*", slope, call("-", clipped(TOTAL, low, high), low)) for (low, high), slope in stretches)
    return call("sum", TOTAL, gains[0], *added)


def reason_stages(applied: AppliedCard, inputs: Inputs, wording: Wording, ruled: bool) -> list[Stage]:
    card, formulas = applied.card, dict[str, Formula]()
    lost, texts = (
        [Ref(f"__{name}_{at + 1}") for at in range(len(card.features))] for name in ("lost", "text")
    )
    for at, term in enumerate(card.terms[: len(card.features)]):
        shares = [
            by_cell(applied, inputs, pair, pair.shortfalls[own.index(at)].tolist())
            for pair, own in zip(card.pairs, card.positions[len(card.features) :], strict=True)
            if at in own
        ]
        own_loss = call("-", call("double", term.mean_points), _points_of(at))
        formulas[lost[at].name] = call("sum", own_loss, *shares) if shares else own_loss
        formulas[texts[at].name] = _text(inputs, wording, at)
    comment = (
        "The points that each feature loses against the average applicant, and the number of its reason."
    )
    return [Stage("shortfalls", formulas, comment), *ranking_stages(lost, texts, wording, ruled)]


def _text(inputs: Inputs, wording: Wording, position: int) -> Formula:
    own = wording.features[position]
    feature, column = own.feature, inputs.refs[own.feature.name]
    sources = (wording.features[at] for at in own.sources)
    blank = ladder(
        [(Test(inputs.refs[each.feature.name], "missing"), each.missing) for each in sources], own.missing
    )
    steps: list[tuple[Condition | None, Formula]] = [(Test(column, "missing"), blank)]
    two_sided = own.above != own.ordinary
    if not feature.categorical:
        steps.append((among(column, feature.special_codes), own.stand_in))
        return ladder(
            [*steps, (Test(column, ">", (own.pivot,)) if two_sided else None, own.above)], own.ordinary
        )
    codes = range(len(feature.categories))
    above = inputs.holds(feature, [code for code in codes if two_sided and code > own.pivot])
    return ladder([*steps, (above, own.above), (inputs.holds(feature, codes), own.ordinary)], own.stand_in)
