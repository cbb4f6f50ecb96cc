"""A scorecard as one SELECT that gives the pipeline's account_id, pd and score."""

import numpy as np
import pandas as pd

from credit_models.binning.bins import Bins
from credit_models.features import FALSE_WORDS, TRUE_WORDS, category_key
from credit_models.scoring.policy import PD_FLOOR
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.export import reading
from scorehouse.jobs.export.card import Card, Characteristic
from scorehouse.jobs.export.steps import Steps
from scorehouse.jobs.export.table import Source, derive_columns, needed_by, read_columns
from scorehouse.jobs.expressions.dialects import Dialect, double, identifier, number, render, strings
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.warehouse.interface import ModelVersion

# Cuts are values met in training, so a logarithm that is out by its last digits must still count as on one.
_LOGARITHM_SLACK = 2e-15
# Far past the PD floor, and short of where PostgreSQL's EXP raises an error.
_LARGEST_LOG_ODDS = 50


def scorecard_sql(version: ModelVersion, dialect: Dialect, source: Source) -> str:
    card = Card.of(version)
    features = card.model.features_
    schema, steps = needed_by(features, version.manifest.inputs), Steps(dialect)
    read_columns(steps, schema, features, source)
    derived = derive_columns(steps, schema)
    logarithms = {name for name, term in (derived or {}).items() if term.kind == "logarithm"}

    if any(feature.categorical for feature in features):
        stripped, keyed = [], []
        for feature in features:
            column, keys = identifier(feature.name), list(map(reading.folded, feature.codes))
            stripped.append(f"{reading.stripped(column)} AS {column}" if feature.categorical else column)
            keyed.append(
                f"{reading.category_key(column, keys)} AS {column}" if feature.categorical else column
            )
        steps.add("stripped", KEY, *stripped)
        steps.add("inputs", KEY, *keyed)
    terms = (_log_odds(each, each.bins.feature.name in logarithms) for each in card.characteristics)
    columns = [identifier(feature.name) for feature in features]
    steps.add("terms", KEY, *(f"{term} AS {column}" for term, column in zip(terms, columns, strict=True)))

    total = " + ".join([number(card.model.intercept_), *columns, number(card.policy.log_odds_shift)])
    odds = f"EXP(-{_clipped(total, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)})"
    steps.add("scored", KEY, f"{_clipped(f'1 / (1 + {odds})', PD_FLOOR, 1 - PD_FLOOR)} AS pd")
    scaling = card.policy.scaling
    points = f"{number(scaling.offset)} + {number(scaling.factor)} * LN((1 - pd) / pd)"
    select = (
        f"WITH {', '.join(steps.definitions)} SELECT {KEY} AS account_id, pd, "
        f"CAST({_clipped(f'FLOOR({points} + 5e-1)', 0, 999)} AS INT) AS score FROM scored"
    )
    notes = [
        f"Scorehouse scorecard {version.manifest.version}, trained {version.manifest.created_at:%Y-%m-%d}.",
        "Rows with a missing or repeated key, or with a value that cannot be read as its type, are left out.",
        "It stops with an error if the table leaves its decimal mark or a date format in doubt.",
        *(
            ["Run it with spark.sql.ansi.enabled=false, as its derived columns were."]
            if derived is None
            else []
        ),
    ]
    return "".join(f"-- {note}\n" for note in notes) + render(select, dialect, steps.written) + "\n"


def _clipped(sql: str, low: float, high: float) -> str:
    return f"LEAST(GREATEST({sql}, {number(low)}), {number(high)})"


def _log_odds(characteristic: Characteristic, inexact: bool) -> str:
    bins, log_odds = characteristic.bins, characteristic.log_odds
    if characteristic.missing_as is None:
        raise UsageError(
            f"A random forest fills the missing values of {bins.feature.name!r}, and the SQL cannot hold one. "
            "Set `preparation.impute` to median or mode, or remove it, and train again."
        )
    column, tests = identifier(bins.feature.name), _tests(bins, inexact)
    cases = [f"WHEN {column} IS NULL THEN {number(log_odds[characteristic.missing_as])}"]
    cases += (f"WHEN {column} {test} THEN {number(log_odds[at])}" for at, test in enumerate(tests, start=1))
    # What no test takes is in the next bin: the last range, or the unseen categories.
    return double(f"CASE {' '.join(cases)} ELSE {number(log_odds[len(tests) + 1])} END")


def _tests(bins: Bins, inexact: bool) -> list[str]:
    """A test for each bin after the missing one, to be tried in order."""
    feature = bins.feature
    if feature.categorical:
        # The feature itself says which spellings of yes and no it takes for its own.
        spellings = pd.Series([*feature.categories, *TRUE_WORDS, *FALSE_WORDS])
        keys = spellings.map(category_key).map(reading.folded)
        codes = feature.encode(spellings)
        return [f"IN ({strings(keys[np.isin(codes, group)].unique())})" for group in bins.groups]
    edges = (cut + inexact * _LOGARITHM_SLACK * max(1, abs(cut)) for cut in bins.cuts)
    return [
        *(f"= {number(code)}" for code in feature.special_codes),
        *(f"<= {number(edge)}" for edge in edges),
    ]
