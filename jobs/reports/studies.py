"""The pages of `profile`, `compare` and `screen`."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from jobs.config.portfolio import Config
from jobs.reports.page import publish_page
from jobs.warehouse.interface import Run

if TYPE_CHECKING:
    from credit_models.fuzzy.screening import Performance, Screening
    from jobs.training.profile import Profile

_STATES = {2: ("good", "bad"), 3: ("good", "low", "high")}


def profile_page(run: Run, profile: "Profile", config: Config) -> Path | None:
    from jobs.reports.indices import index_content

    return publish_page(
        run.layout,
        "profile",
        "profile",
        lambda: {"run_id": run.id, "config": config, **index_content(profile, config.reports.smallest_group)},
    )


def compare_page(run: Run, league: pd.DataFrame) -> Path | None:
    failed = league["failure"] != ""
    content = {"run_id": run.id, "league": league[~failed], "failures": league[failed]}
    return publish_page(run.layout, "compare", "compare", lambda: content)


def screen_page(run: Run, screening: "Screening") -> Path | None:
    """Also writes `screenings` and `screening_summary`."""
    summary = pd.DataFrame(
        [
            _performance("all", len(screening.indices), screening.with_all),
            _performance("kept", len(screening.kept), screening.with_kept),
        ]
    )
    run.write("screenings", screening.indices)
    run.write("screening_summary", summary)
    content = {
        "run_id": run.id,
        "indices": screening.indices.sort_values("difference", ascending=False, kind="stable"),
        "summary": summary,
        "states": _STATES[len(screening.with_all.hit_rates)],
    }
    return publish_page(run.layout, "screen", "screen", lambda: content)


def _performance(indices: str, features: int, performance: "Performance") -> dict[str, object]:
    figures = dict(vars(performance))
    rates = figures.pop("hit_rates")
    by_state = {f"hit_rate_{state}": rate for state, rate in zip(_STATES[len(rates)], rates, strict=True)}
    return {"indices": indices, "features": features, **figures, **by_state}
