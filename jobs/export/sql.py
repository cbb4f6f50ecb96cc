"""A scorecard as one SELECT that gives the pipeline's account_id, pd and score."""

import numpy as np
import pandas as pd

from credit_models.binning.bins import Bins
from credit_models.features import FALSE_WORDS, TRUE_WORDS, category_key
from credit_models.scorecard.card import Term
from credit_models.scoring.policy import PD_FLOOR
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.export import reading
from scorehouse.jobs.export.card import AppliedCard
from scorehouse.jobs.export.steps import Steps
from scorehouse.jobs.export.table import Source, derive_columns, needed_by, read_columns
from scorehouse.jobs.expressions.dialects import Dialect, double, identifier, number, render, strings
from scorehouse.jobs.ingest.names import KEY
from scorehouse.jobs.warehouse.interface import ModelVersion

# Cuts may be values met in training, so a logarithm that is out by its last digits must still count as on one.
_LOGARITHM_SLACK = 2e-15
# Far past the PD floor, and short of where PostgreSQL's EXP raises an error.
_LARGEST_LOG_ODDS = 50


def scorecard_sql(version: ModelVersion, dialect: Dialect, source: Source) -> str:
    applied = AppliedCard.of(version)
    card, features = applied.card, applied.card.features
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
    columns = [f"__points_{position}" for position in range(1, len(card.terms) + 1)]
    terms = (double(_points(applied, term, logarithms)) for term in card.terms)
    steps.add("terms", KEY, *(f"{term} AS {column}" for term, column in zip(terms, columns, strict=True)))
    steps.add("summed", KEY, f"{' + '.join([number(card.base), *columns])} AS __points")

    scaling = card.scaling
    log_odds = f"(__points - {number(scaling.offset)}) / {number(scaling.factor)}"
    pd_of_points = f"1 / (1 + EXP({_clipped(log_odds, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)}))"
    steps.add("scored", KEY, "__points", f"{_clipped(pd_of_points, PD_FLOOR, 1 - PD_FLOOR)} AS pd")
    score = _clipped("__points" if card.whole else "FLOOR(__points + 5e-1)", *applied.score_limits)
    select = (
        f"WITH {', '.join(steps.definitions)} SELECT {KEY} AS account_id, pd, "
        f"CAST({score} AS INT) AS score FROM scored"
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


def _points(applied: AppliedCard, term: Term, logarithms: set[str]) -> str:
    """A CASE over the first feature's bins. For a pair, each of its results is a CASE over the second's."""

    def case(sides: tuple[Bins, ...], points: np.ndarray) -> str:
        if not sides:
            return number(float(points))
        bins, results = sides[0], [case(sides[1:], each) for each in points]
        if (missing_as := applied.missing_as(bins)) is None:
            raise UsageError(
                f"A random forest fills the missing values of {bins.feature.name!r}, and the SQL cannot hold one. "
                "Set `preparation.impute` to median or mode, or remove it, and train again."
            )
        column, tests = identifier(bins.feature.name), _tests(bins, bins.feature.name in logarithms)
        cases = [f"WHEN {column} IS NULL THEN {results[missing_as]}"]
        cases += (f"WHEN {column} {test} THEN {results[at]}" for at, test in enumerate(tests, start=1))
        # What no test takes is in the next bin: the last range, or the unseen categories.
        return f"CASE {' '.join(cases)} ELSE {results[len(tests) + 1]} END"

    return case(term.bins, term.points.reshape(term.shape))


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
