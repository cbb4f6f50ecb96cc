"""Score batches of accounts with one version."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from credit_models.scoring.flags import SCOPE_FLAG, SHORT_PAST_FLAG, add_flag
from credit_models.scoring.loss import expected_loss, with_lgd_flag
from credit_models.scoring.rules import Rule, Rulings, actions_with
from credit_models.scoring.scorer import Scorer
from credit_models.scoring.wording import Wording
from scorehouse.jobs.ingest.computed import Formula, rule_formulas
from scorehouse.jobs.ingest.names import KEY, SHORT_PAST, rule_column
from scorehouse.jobs.ingest.values import encoded
from scorehouse.jobs.scoring.loss_terms import loss_terms
from scorehouse.jobs.warehouse.interface import ModelVersion
from scorehouse.jobs.warehouse.manifest import Manifest
from scorehouse.jobs.warehouse.wording import wording_of

LGD, EXPOSURE = "__lgd", "__exposure"


def outcome_formulas(manifest: Manifest) -> list[Formula]:
    """What a version needs of a row beside its inputs: the terms of its expected loss, and whether each rule holds."""
    types = manifest.inputs.types
    terms = loss_terms(manifest).items()
    loss = [Formula.value(types, f"__{name}", term, f"expected_loss.{name}") for name, term in terms]
    return [*loss, *rule_formulas(types, manifest.rules)]


def stored_columns(version: ModelVersion) -> list[str]:
    """Those that `inputs` keeps: the features, and what the rules read."""
    manifest = version.manifest
    ruled = (name for rule in manifest.rules for name in manifest.inputs.sources(rule.when))
    return list(dict.fromkeys([*(each.name for each in version.scorer.model.features_), *ruled]))


class Scored(NamedTuple):
    """`scores` are that table's columns, `values` the encoded features, and `by_rule` what `Rulings.counts` gives."""

    scores: dict[str, Any]
    values: np.ndarray
    approved: np.ndarray
    by_rule: np.ndarray


@lru_cache(maxsize=8)
def _load(saved: str) -> Scorer:
    """Python workers outlive tasks, so each loads a model once."""
    return Scorer.from_dict(json.loads(saved))


@dataclass(frozen=True)
class BatchScorer:
    saved: str
    version: str
    wording: Wording
    rules: Sequence[Rule]

    @classmethod
    def of(cls, version: ModelVersion) -> Self:
        manifest = version.manifest
        return cls(
            json.dumps(version.scorer.to_dict()), manifest.version, wording_of(version), manifest.rules
        )

    @property
    def scorer(self) -> Scorer:
        return _load(self.saved)

    def __call__(self, batch: pa.Table, out_of_scope: np.ndarray | None = None) -> Scored:
        """The batch has KEY, the features and the version's `outcome_formulas`, of which the loss may be left out."""
        scorer = self.scorer
        values = encoded(scorer.model.features_, batch)
        outcomes, reasons, flags = scorer.explained_outcomes(values, self.wording)
        truths = [batch[rule_column(at)].cast(pa.float32()).to_numpy() for at in range(len(self.rules))]
        for rule, truth in zip(self.rules, truths, strict=True):
            outcomes = scorer.with_defaults(outcomes, truth == 1) if rule.in_default else outcomes
        loss = pa.nulls(len(batch), pa.float64())
        if LGD in batch.column_names:
            lgd, exposure = (batch[name].to_numpy() for name in (LGD, EXPOSURE))
            loss = pa.array(expected_loss(outcomes.pd, lgd, exposure), from_pandas=True)
            flags = with_lgd_flag(flags, lgd)
        if out_of_scope is not None:
            add_flag(flags, out_of_scope, SCOPE_FLAG)
        if SHORT_PAST in batch.column_names:
            add_flag(flags, batch[SHORT_PAST].to_numpy(), SHORT_PAST_FLAG)
        decision, by_rule = outcomes.decision, np.zeros(0)
        if self.rules:
            rulings = Rulings.of(self.rules, truths, scorer.policy.actions, decision)
            decision, by_rule = rulings.decision, rulings.counts(len(self.rules), decision)
            reasons = rulings.leading(reasons, list(self.wording.rules.values()))
            for flag, rows in rulings.marks(self.rules).items():
                add_flag(flags, rows, flag)
        by_state = outcomes.probabilities[:, 1:].T
        p_low, p_high = by_state if len(by_state) == 2 else (None, None)
        scores = {
            "account_id": batch[KEY],
            "pd": outcomes.pd,
            "score": outcomes.score,
            "grade": _labelled(outcomes.grade, list(scorer.policy.grades)),
            "decision": _labelled(decision, actions_with(self.rules, scorer.policy.actions)),
            **{
                f"reason_{rank}": _labelled(each, self.wording.texts)
                for rank, each in enumerate(reasons.T, start=1)
            },
            "flags": flags,
            "expected_loss": loss,
            "p_low": p_low,
            "p_high": p_high,
            "model_version": self.version,
        }
        return Scored(scores, values, decision == 0, by_rule)


def _labelled(positions: np.ndarray, labels: Sequence[str]) -> pa.Array:
    """A negative position has no label."""
    valid = pa.py_buffer(np.packbits(positions >= 0, bitorder="little"))
    indices = pa.py_buffer(np.maximum(positions, 0, dtype=np.int32))
    kind = pa.dictionary(pa.int32(), pa.string())
    return pa.DictionaryArray.from_buffers(
        kind, len(positions), [valid, indices], pa.array(labels, pa.string())
    )
