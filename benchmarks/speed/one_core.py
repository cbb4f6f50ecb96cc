"""Timings on one core, through the library."""

from collections.abc import Iterator
from functools import partial

from threadpoolctl import threadpool_limits

from benchmarks import kernels
from benchmarks.speed.portfolio import NUMBERS, TARGET, TREES, loans
from benchmarks.speed.timing import Timing, take_turns
from credit_models.kinds import KINDS, model_class
from credit_models.scorecard.model import Scorecard
from credit_models.scoring.policy import Policy
from credit_models.scoring.scorer import Scorer

_BATCH = 65_536
_TRAINING_ROWS = 20_000


def tree_kernels(turns: int) -> Iterator[Timing]:
    for title, peer_name, sides, depth, rows in (
        ("Tree prediction", "inplace_predict", kernels.prediction, 4, 200_000),
        ("Tree prediction", "inplace_predict", kernels.prediction, 6, 200_000),
        ("Exact TreeSHAP", "pred_contribs", kernels.tree_shap, 4, 4_096),
    ):
        works = dict(zip(("Scorehouse", peer_name), sides(depth, rows), strict=True))
        yield Timing(f"{title} on one core, depth {depth}", rows, take_turns(works, turns))


def every_kind(turns: int) -> Iterator[Timing]:
    """PD, score, grade, decision, reasons and flags for one batch."""
    history, batch = loans(_TRAINING_ROWS, seed=0), loans(_BATCH, seed=1)
    card = Scorecard(force=NUMBERS).fit(history[NUMBERS], history[TARGET])
    counts, works = {each.bins.feature.name: each for each in card.counts_}, {}
    with threadpool_limits(1):
        for kind in dict.fromkeys(["xgboost", *KINDS]):
            options = TREES if kind == "xgboost" else {}
            model = model_class(kind)(**options).fit(history[NUMBERS], history[TARGET])
            scorer = Scorer(model, Policy(), tuple(counts[feature.name] for feature in model.features_))
            works[kind] = partial(scorer.explained_outcomes, model.encode(batch))
            works[kind]()
        sides = take_turns(works, turns)
    yield Timing("Every kind with reasons, on one core", _BATCH, sides)
