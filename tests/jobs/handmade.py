"""Versions and published dates made without Spark, for tests of what only reads them."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

from credit_models.binning.binner import bin_counts
from credit_models.binning.counts import Counts
from credit_models.binning.prebins import fine_classing
from credit_models.binning.rules import BinningRule
from credit_models.scoring.policy import Policy
from credit_models.scoring.scorer import Scorer
from scorehouse.jobs.config.data import MISSING_VALUES
from scorehouse.jobs.config.schema import Schema
from scorehouse.jobs.warehouse.manifest import Manifest, ScoreBaseline
from scorehouse.jobs.warehouse.names import file_name
from scorehouse.jobs.warehouse.small_files import parquet_bytes
from scorehouse.jobs.warehouse.tables import DATED_TABLES, input_column
from scorehouse.jobs.warehouse.wording import wording_of
from tests.portfolio import Portfolio


def empty_portfolio(folder):
    folder.mkdir(exist_ok=True)
    config = "history: {path: history.csv}\ntarget: {column: bad, bad: [1]}\ncolumns: {age: numeric}\n"
    (folder / "scorehouse.yaml").write_text(config)
    return Portfolio(folder)


def guarded_loans(rows=4000):
    """Risk rises with age, and blank incomes and boats are few and all bad: what every model must guard against."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(20, 85, rows).astype(float),
            "income": random.random(rows),
            "debt": random.random(rows),
            "home": random.choice(["own", "rent"], rows),
        }
    )
    risk = -3 + frame["age"] / 25 - 2 * frame["income"] + 2 * frame["debt"] + (frame["home"] == "rent")
    bad = (random.random(rows) < expit(risk)).astype(int)
    frame.loc[:3, "income"], frame.loc[4:7, "home"], bad[:8] = np.nan, "boat", 1
    return frame, bad


def register(
    portfolio, model, frame, bad, *, policy=None, reasons=None, missing_reasons=(), key_kind="named", **schema
):
    """Fit `model` and store it as the next version. `schema` overrides the fields of its inputs."""
    model.fit(frame, bad)
    labels, weights, rule, baseline = np.asarray(bad), np.ones(len(frame)), BinningRule(), []
    for feature, column in zip(model.features_, model.encode(frame).T, strict=True):
        cells = fine_classing(feature, column, weights, rule)
        baseline.append(bin_counts(Counts.of(cells, column, labels, weights, len(model.classes_)), rule))
    types = {each.name: "category" if each.categorical else "numeric" for each in model.features_}
    inputs = {"key": "id" if key_kind == "named" else None, "derived": {}, "missing_values": MISSING_VALUES}
    warehouse = portfolio.warehouse
    with warehouse.run("train") as run:
        run.facts.update(key_kind=key_kind)
        manifest = Manifest(
            kind=type(model).__name__,
            created_at=datetime.now(UTC),
            run_id=run.id,
            states=("good", "bad"),
            inputs=Schema(**inputs | schema | {"types": types | schema.get("types", {})}),
            reasons={name: (reasons or {}).get(name, name) for name in types},
            missing_reasons=dict(missing_reasons),
            loss_if_default=None,
            allow_protected=[],
            data_fingerprint="",
            rows={},
            training_dates=None,
            holdout_rule="",
            metrics={},
            score_baseline=ScoreBaseline(cuts=[], weights=[], grades={}),
            settings={},
        )
        scorer = Scorer(model, policy or Policy(), tuple(baseline))
        return warehouse.models.register(manifest, scorer, run.scratch)


def publish(portfolio, version, as_of, accounts, *, rejects=(), key_kind="named"):
    """Score `accounts`, whose index holds their ids, and publish them."""
    scorer, as_of = version.scorer, date.fromisoformat(as_of)
    names = [feature.name for feature in scorer.model.features_]
    wording = wording_of(version)
    outcomes, reasons, flags = scorer.explained_outcomes(scorer.model.encode(accounts), wording)
    texts = np.array([*wording.texts, None])
    scores = pd.DataFrame(
        {
            "account_id": accounts.index,
            "pd": outcomes.pd,
            "score": outcomes.score,
            "grade": np.array(list(scorer.policy.grades))[outcomes.grade],
            "decision": np.array(scorer.policy.actions)[outcomes.decision],
            **{f"reason_{rank}": texts[column] for rank, column in enumerate(reasons.T, start=1)},
            "flags": flags,
            "model_version": version.manifest.version,
        }
    )
    inputs = accounts[names].rename(columns=input_column).rename_axis("account_id").reset_index()
    schemas = DATED_TABLES | {"inputs": pa.Schema.from_pandas(inputs.assign(run_id=""), preserve_index=False)}
    warehouse = portfolio.warehouse
    with warehouse.run("score", as_of) as run:
        run.facts.update(key_kind=key_kind, model_version=version.manifest.version)
        for table, rows in {"scores": scores, "inputs": inputs, "rejects": pd.DataFrame(rejects)}.items():
            path = run.layout.staged(run.id) / table / file_name(run.id)
            path.parent.mkdir(parents=True)
            path.write_bytes(parquet_bytes(rows, schemas[table], run.id))
        warehouse.publish(run, as_of)
    return scores.set_index("account_id")
