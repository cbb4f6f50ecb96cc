"""One date's drop, read as a model version needs it and passed through the gate."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pandas as pd
from pyspark.sql import SparkSession

from credit_models.binning.bins import MISSING_BIN
from credit_models.integrity.distribution import Distribution
from credit_models.integrity.row_floor import fewest_rows
from expectations.verdict import Verdict
from jobs.ingest.arrival import missing_marker
from jobs.config.data import dated
from jobs.config.portfolio import Config
from jobs.drops import checks, distributions
from jobs.scoring.delivery import Delivery, published_deliveries
from jobs.errors import DataRefused
from jobs.gate.admission import Arrival, Comparison, admit
from jobs.ingest.reader import Rows
from jobs.ingest.names import column
from jobs.training.history import draw
from jobs.warehouse.interface import ModelVersion
from jobs.warehouse.interface import Run
from jobs.warehouse.interface import Warehouse


@dataclass(frozen=True)
class AdmittedDrop:
    """`tables` are published with its scores, for later drops to be compared with."""

    rows: Rows
    verdict: Verdict
    tables: dict[str, pd.DataFrame]


def admit_drop(
    spark: SparkSession,
    config: Config,
    run: Run,
    version: ModelVersion,
    as_of: date,
    path: Path | None,
    accept: str | None = None,
) -> AdmittedDrop:
    """`path` is a file that the operator named, and `accept` their reason to overrule the gate."""
    run.facts.update(model_version=version.manifest.version)
    if path is None and (missing := missing_marker(config, as_of)):
        raise DataRefused(f"{missing} The drop is not complete until the sender has written it.")
    own_path = dated(config.portfolio.path, as_of)
    features = [feature.name for feature in version.scorer.model.features_]
    arrival = Arrival(path or own_path, config.portfolio.csv, version.manifest.inputs, features)
    compare = _Comparer(config, version, as_of, _control_count(config, as_of), path is not None, accept)
    rows, verdict = admit(spark, config, run, arrival, as_of, compare)
    if rows.rejected == rows.count:
        raise DataRefused(
            f"Every row of {rows.files.path} was rejected: {next(iter(rows.rejected_by_cause))}."
        )
    if verdict.accepted:
        run.facts.update(message=f"Accepted: {verdict.accepted}")
    delivery = {
        "named_input": path is not None and path.resolve() != own_path.resolve(),
        "accepted": verdict.accepted or compare.accepted_before,
        "ends_in_line_break": rows.ends_in_line_break,
    }
    tables = {"deliveries": pd.DataFrame([delivery]), "distributions": distributions.as_table(compare.now)}
    return AdmittedDrop(rows, verdict, tables)


class _Comparer:
    """Compares a drop with those published, and keeps what it measured."""

    def __init__(
        self,
        config: Config,
        version: ModelVersion,
        as_of: date,
        control_count: int | None,
        named: bool,
        accept: str | None,
    ) -> None:
        self._config, self._version, self._as_of = config, version, as_of
        self._control_count, self._named, self._accept = control_count, named, accept
        self._warehouse, self._columns = Warehouse(config.warehouse), distributions.watched_columns(version)
        self.now: distributions.Distributions = {}
        self.accepted_before: str | None = None

    def __call__(self, rows: Rows) -> Comparison:
        warehouse, as_of = self._warehouse, self._as_of
        published = published_deliveries(warehouse, self._config, warehouse.dates())
        earlier = [each for each in published if each.as_of <= as_of and each.run.get("rows_in")]
        nearest = min(published, key=lambda each: abs(each.as_of - as_of), default=None)
        # The file that the date already stands on is no news, and a reason given for it still holds.
        again = nearest and nearest.as_of == as_of and nearest.has_content(rows.files.fingerprint)
        self.accepted_before = nearest.accepted if nearest and again else None

        found = [] if again or self._named else [checks.file_is_new(warehouse.layout, rows, as_of)]
        found += [checks.file_is_whole(rows, earlier[-1])] if earlier else []
        if self._measure(rows):
            found += checks.columns_are_intact(
                self._columns,
                self._version.manifest.inputs,
                self.now,
                distributions.in_training(warehouse, self._version),
                distributions.on_date(warehouse, nearest.as_of, self._columns) if nearest else {},
                nearest.as_of if nearest else None,
            )
        counts, accepted = (
            [each.run["rows_in"] for each in earlier],
            [bool(each.accepted) for each in earlier],
        )
        parameters = {
            "control_count": self._control_count,
            "published_rows": warehouse.rows_published_by(as_of),
            "fewest_rows": fewest_rows(counts, accepted) if earlier and not again else None,
        }
        return Comparison(
            parameters, self._present_shares(earlier), found, self._accept or self.accepted_before
        )

    def _measure(self, rows: Rows) -> bool:
        """On a sample by hash of the key, which holds the same accounts from night to night."""
        share = distributions.SAMPLE_ROWS / max(rows.count - rows.rejected, 1)
        chosen = rows.accepted.where(draw("gate") < share).select(
            *(column(each.name) for each in self._columns)
        )
        sample = chosen.toArrow().to_pandas()
        self.now = {
            each.name: Distribution.of(each, sample[each.name]) for each in self._columns if len(sample)
        }
        return bool(self.now)

    def _present_shares(self, earlier: list[Delivery]) -> dict[str, float]:
        """Training's or, where an operator has accepted a lower one since, that."""
        accepted = [each.as_of for each in earlier if each.accepted][-1:]
        lower = distributions.on_date(self._warehouse, accepted[0], self._columns) if accepted else {}
        shares = {
            counts.bins.feature.name: 1 - counts.totals[MISSING_BIN] / counts.totals.sum()
            for counts in self._version.scorer.baseline
        }
        return {
            name: min(share, 1 - lower[name].missing) if name in lower else share
            for name, share in shares.items()
        }


def _control_count(config: Config, as_of: date) -> int | None:
    if config.portfolio.control_count is None:
        return None
    path = dated(config.portfolio.control_count, as_of)
    try:
        return int(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise DataRefused(
            f"The control count {path} must exist and hold one whole number: {error}"
        ) from error
