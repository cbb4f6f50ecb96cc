"""Find the features that fuzzy Bayes classifies worse without."""

import io
import logging
from dataclasses import dataclass
from textwrap import indent
from typing import cast

import pandas as pd
from ruamel.yaml import YAML

from credit_models.fuzzy.model import FuzzyBayes
from credit_models.fuzzy.screening import Screening, screen
from scorehouse.expectations.verdict import Verdict
from scorehouse.jobs.config.modelling import Preparation
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.training.data import load_training_data
from scorehouse.jobs.training.estimators import build_estimator
from scorehouse.jobs.warehouse.interface import Warehouse

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScreeningRun:
    screening: Screening
    rows: int
    folds: int
    verdict: Verdict
    run_id: str


def screen_features(
    engine: Engine, warehouse: Warehouse, config: Config, *, folds: int = 5, backward: bool = False
) -> ScreeningRun:
    """Screen the training rows as they came, without `preparation`. The holdout takes no part."""
    unprepared = config.model_copy(update={"preparation": Preparation()})
    model = cast(FuzzyBayes, build_estimator(unprepared, "fuzzy_bayes"))
    with warehouse.run("screen") as run:
        data = load_training_data(engine, config, run)
        rows = data.train.data
        log.info("Screening %d features on %s rows", len(rows.features), f"{len(rows):,}")
        screening = screen(rows, model, folds=folds, backward=backward, groups=index_groups(config))
        run.write("screenings", screening.indices)
        run.write("screening_summary", summary_table(screening, config.target.states))
        return ScreeningRun(screening, len(rows), folds, data.history.verdict, run.id)


def summary_table(screening: Screening, states: tuple[str, ...]) -> pd.DataFrame:
    sets = (("all", screening.indices, screening.with_all), ("kept", screening.kept, screening.with_kept))
    return pd.DataFrame(
        {"indices": name, "features": len(members), **vars(performance)}
        | {f"hit_rate_{state}": rate for state, rate in zip(states, performance.hit_rates, strict=True)}
        for name, members, performance in sets
    )


def index_groups(config: Config) -> dict[str, str]:
    return {name: column.group for name, column in config.columns.items() if column.group}


def features_yaml(screening: Screening, config: Config) -> str:
    """The config's `features` key: the kept features by group, then any that other settings depend on."""
    sections = list(screening.kept_by_group.items())
    if any(group for group, _ in sections):
        sections = [(group or "no group", names) for group, names in sections]
    if needed := [name for name in _named_by_settings(config) if name not in screening.kept]:
        sections.append(("not kept, but other settings name them", needed))
    text, yaml = io.StringIO(), YAML()
    for heading, names in sections:
        if heading:
            text.write(f"# {' '.join(heading.split())}\n")
        yaml.dump(names, text)
    return "features:\n" + indent(text.getvalue(), "  ")


def _named_by_settings(config: Config) -> list[str]:
    preparation = config.preparation
    named = {
        *(preparation.impute_columns or ()),
        *(preparation.keep_ranges or ()),
        *(preparation.drop_missing or ()),
        *(config.models.get("xgboost", {}).get("monotonic") or ()),
    }
    return [name for name in config.feature_names if name in named or config.columns[name].force]
