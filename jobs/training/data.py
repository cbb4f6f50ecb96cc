"""All that is done once with the history, however many models are then fitted."""

import logging
from dataclasses import dataclass, replace

from credit_models.leakage import outcome_suspects
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.training.history import History, Known, load_history
from scorehouse.jobs.training.profile import Profile, profile_history
from scorehouse.jobs.training.rules import try_rules
from scorehouse.jobs.training.sampling import Sample, collect_sample
from scorehouse.jobs.training.stored_counts import store_counts
from scorehouse.jobs.warehouse.interface import Run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingData:
    """The training sample carries the profile's counts over all training rows."""

    history: History
    profile: Profile
    train: Sample
    holdout: Sample

    @property
    def parts(self) -> dict[str, Sample]:
        """Those that have rows."""
        both = {"train": self.train, "holdout": self.holdout}
        return {name: sample for name, sample in both.items() if len(sample.data)}


def load_training_data(engine: Engine, config: Config, run: Run, known: Known | None = None) -> TrainingData:
    """`known` comes with an imported model, whose import writes the profile once it has the model's bins."""
    try_rules(engine, config, run.scratch)
    history = load_history(engine, config, run, known)
    profile = profile_history(history, config)
    if known is None:
        profile.write(run)
    store_counts(run, config, history.files, profile.by_feature, profile.on_grid)
    log.info("Sampling")
    train, holdout = (
        collect_sample(history, part, profile.features, config.sample, config.protected)
        for part in ("train", "holdout")
    )
    history.files.require_unchanged()
    counts = {name: index.train for name, index in profile.by_feature.items()}
    train = replace(train, data=replace(train.data, counts=counts))
    log.info("Looking for columns that record the outcome")
    if suspects := outcome_suspects(train.data, [*config.allow_outcome, *_earlier_states(config)]):
        raise DataRefused(
            "These columns look as if they record the outcome, which is not known when a loan is scored:\n"
            + "".join(f"  - {name}: {evidence}\n" for name, evidence in suspects.items())
            + "Add each to `exclude` in the config or, if it really is known beforehand, to `allow_outcome`."
        )
    return TrainingData(history, profile, train, holdout)


def _earlier_states(config: Config) -> list[str]:
    """Features of the columns that `target.ever` reads. Arrears rightly foretell worse arrears."""
    read = set(schema_for(config, [], config.target.conditions).read)
    return [name for name in config.feature_names if read and read & set(schema_for(config, [name], {}).read)]
