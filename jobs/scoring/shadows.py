"""Versions that are scored beside the champion, and decide nothing. Whatever fails in one fails it alone."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.errors import first_line
from scorehouse.jobs.ingest.beside import Side
from scorehouse.jobs.ingest.computed import derived_formulas
from scorehouse.jobs.ingest.names import CAUSE
from scorehouse.jobs.ingest.reader import is_accepted
from scorehouse.jobs.scoring.batches import BatchScorer, Scored, outcome_formulas
from scorehouse.jobs.scoring.history_scope import out_of_scope, scope_sides
from scorehouse.jobs.warehouse.challengers import latest_challenger
from scorehouse.jobs.warehouse.interface import Batch, Run, Warehouse
from scorehouse.jobs.warehouse.manifest import Manifest

# As many rows as a task holds for a shadow before it writes them.
_PART_ROWS = 500_000
_SUMS = ["accounts", "performing", "unreadable", "pd", "approved", "swapped_in", "swapped_out"]


@dataclass(frozen=True)
class Shadow:
    score: BatchScorer
    side: Side
    scope: Sequence[Side]


def load_shadows(
    warehouse: Warehouse, config: Config, champion: Manifest
) -> tuple[list[Shadow], dict[str, str]]:
    """Those that can be scored, and why the others cannot."""
    shadows, failures = [], {}
    try:
        names = [*config.shadow, *(latest_challenger(warehouse) if config.retraining.shadow else ())]
    except Exception as error:
        names, failures["the latest challenger"] = config.shadow, first_line(error)
    for name in (each for each in dict.fromkeys(names) if each != champion.version):
        try:
            version = warehouse.models.load(name)
            manifest = version.manifest
            formulas = (
                [*derived_formulas(each.inputs), *outcome_formulas(each)] for each in (manifest, champion)
            )
            side = Side.of(name, manifest.inputs, next(formulas), champion.inputs, next(formulas))
            shadows.append(Shadow(BatchScorer.of(version), side, scope_sides(config, manifest, champion)))
        except Exception as error:
            failures[name] = first_line(error)
    return shadows, failures


@dataclass
class ShadowShare:
    """What one task has made of a shadow. Its parts are its own, so that a failure anywhere can drop them all."""

    parts: list[str] = field(default_factory=list)
    sums: dict[str, float] = field(default_factory=lambda: dict.fromkeys(_SUMS, 0))
    causes: Counter[str] = field(default_factory=Counter)
    failure: str | None = None


class ShadowTask:
    def __init__(self, shadow: Shadow, write: Callable[[Iterable[Batch]], str]) -> None:
        self._shadow, self._write, self._share = shadow, write, ShadowShare()
        self._waiting: list[Batch] = []

    def add(self, batch: pa.Table, champion: Scored) -> None:
        self._guarded(lambda: self._score(batch, champion))

    def close(self) -> ShadowShare:
        self._guarded(self._flush)
        return self._share

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            if not self._share.failure:
                work()
        except Exception as error:
            self._share.failure, self._waiting = first_line(error), []

    def _score(self, batch: pa.Table, champion: Scored) -> None:
        own, outside = self._shadow.side(batch), out_of_scope(self._shadow.scope, batch)
        sums, approved = self._share.sums, champion.approved
        if own[CAUSE].null_count < len(own):
            self._share.causes.update(own[CAUSE].drop_null().to_pylist())
            readable = is_accepted(own).to_numpy()
            own, approved = own.filter(readable), approved[readable]
            outside = None if outside is None else outside[readable]
            sums["unreadable"] += len(batch) - len(own)
        if not len(own):
            return
        scored = self._shadow.score(own, outside)
        sums["accounts"] += len(own)
        performing = scored.scores["pd"][scored.scores["pd"] < 1]
        sums["performing"] += len(performing)
        sums["pd"] += performing.sum()
        sums["approved"] += scored.approved.sum()
        sums["swapped_in"] += (scored.approved & ~approved).sum()
        sums["swapped_out"] += (approved & ~scored.approved).sum()
        self._waiting.append({"shadow_scores": scored.scores})
        if sum(len(each["shadow_scores"]["pd"]) for each in self._waiting) >= _PART_ROWS:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            self._share.parts.append(self._write(self._waiting))
        self._waiting = []


def stage_shadows(run: Run, shares: dict[str, list[ShadowShare]], failures: dict[str, str]) -> pd.DataFrame:
    """Stage the scores of each that no task failed. Gives the rows of `shadow_summary`."""
    rows: list[dict[str, object]] = [
        {"model_version": name, "failure": why} for name, why in failures.items()
    ]
    parts = []
    for name, own in shares.items():
        sums = pd.DataFrame([each.sums for each in own]).sum()
        causes = sum((each.causes for each in own), Counter[str]())
        cause = min(causes, key=lambda each: (-causes[each], each), default=None)
        failure = next((each.failure for each in own if each.failure), None)
        if failure or not sums["accounts"]:
            rows.append({"model_version": name, "failure": failure or f"It could read no row: {cause}."})
            continue
        parts += [part for each in own for part in each.parts]
        means = {
            "mean_pd": sums["pd"] / sums["performing"] if sums["performing"] else None,
            "approval_rate": sums["approved"] / sums["accounts"],
        }
        rows.append({"model_version": name, **sums, **means, "cause": cause, "failure": None})
    run.stage_parts(parts)
    return pd.DataFrame(rows)
