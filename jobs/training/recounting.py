"""Count the history again, where the stored counts cannot give a feature's bins."""

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.training.history import load_history
from scorehouse.jobs.training.profile import profile_history
from scorehouse.jobs.training.stored_counts import store_counts
from scorehouse.jobs.warehouse.interface import Warehouse


def recount(engine: Engine, warehouse: Warehouse, config: Config) -> None:
    """As training does, so that the counts are the same. `config` may hold a proposal, so no profile is written."""
    with warehouse.run("bins") as run:
        history = load_history(engine, config, run)
        profile = profile_history(history, config)
        store_counts(run, config, history.files, profile.by_feature, profile.on_grid)
