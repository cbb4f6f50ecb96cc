"""The pages of `profile`, `compare` and `screen`."""

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.reports.features import feature_content
from scorehouse.jobs.reports.page import publish_page
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.training.profile import Profile
from scorehouse.jobs.warehouse.interface import Warehouse


def profile_page(warehouse: Warehouse, config: Config, run_id: str, profile: Profile) -> Location | None:
    page = {"run_id": run_id, "config": config}
    return publish_page(
        warehouse,
        "profile",
        "profile",
        lambda: page | feature_content(profile, config.reports.smallest_group),
    )


def compare_page(warehouse: Warehouse, run_id: str) -> Location | None:
    league = warehouse.read_runs("comparisons", run_id)
    failed = league["failure"] != ""
    content = {"run_id": run_id, "league": league[~failed], "failures": league[failed]}
    return publish_page(warehouse, "compare", "compare", lambda: content)


def screen_page(warehouse: Warehouse, config: Config, run_id: str) -> Location | None:
    content = {
        "run_id": run_id,
        "features": warehouse.read_runs("screenings", run_id).sort_values(
            "difference", ascending=False, kind="stable"
        ),
        "summary": warehouse.read_runs("screening_summary", run_id),
        "states": config.target.states,
    }
    return publish_page(warehouse, "screen", "screen", lambda: content)
