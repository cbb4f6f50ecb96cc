"""Fill a template and put the page in the warehouse."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from scorehouse.jobs.reports.formats import index_name, with_short_cuts, written
from scorehouse.jobs.storage.location import Location
from scorehouse.jobs.warehouse.interface import Warehouse

log = logging.getLogger(__name__)


def _records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    labels = {name: with_short_cuts(rows[name]) for name in ("bin", "level", "among") if name in rows}
    return (rows.assign(**labels) if labels else rows).to_dict("records")


@cache
def _templates() -> Environment:
    from scorehouse.jobs.reports.charts import features, performance, rolls, structure, trends

    environment = Environment(
        loader=PackageLoader("scorehouse.jobs.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["as"] = written
    environment.filters["records"] = _records
    environment.filters["index_name"] = index_name
    environment.tests["known"] = pd.notna
    environment.globals["draw"] = {
        name: chart
        for module in (features, performance, rolls, structure, trends)
        for name, chart in vars(module).items()
        if hasattr(chart, "__wrapped__")
    }
    return environment


def publish_page(
    warehouse: Warehouse, name: str, template: str, content: Callable[[], dict[str, Any]]
) -> Location | None:
    """The page's path, or None after a warning: the work that a page shows must not be lost with it."""
    try:
        now = datetime.now(UTC)
        html = _templates().get_template(f"{template}.html").render(drawn_at=now, **content())
        return warehouse.write_page(name, html)
    except Exception as error:
        log.warning("The page %s.html could not be drawn: %s: %s", name, type(error).__name__, error)
        log.debug("The page's failure in full", exc_info=True)
        return None
