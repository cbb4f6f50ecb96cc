"""Commands on the registry."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import DEFAULT_CONFIG, ConfigFile, date_option
from jobs.cli.running import read_config
from jobs.cli.summaries import show_manifest
from jobs.cli.terminal import show, show_table, show_warning

if TYPE_CHECKING:
    from jobs.warehouse.registry import Registry

commands = typer.Typer(help="List, show, promote and export model versions.", no_args_is_help=True)


def _registry(config_file: Path) -> "Registry":
    from jobs.warehouse.store import Warehouse

    return Warehouse(read_config(config_file).warehouse).models


@commands.command("list")
def list_versions(config_file: ConfigFile = DEFAULT_CONFIG) -> None:
    """List the versions and promotions."""
    import pandas as pd

    registry = _registry(config_file)
    if not registry.versions():
        show("There is no model yet. Run `scorehouse train`.")
        return
    champion = registry.champion_on(date.today()).manifest.version
    versions = [
        {
            "version": each.version,
            "kind": each.kind,
            "trained": f"{each.created_at:%Y-%m-%d %H:%M} UTC",
            "features": len(each.reasons),
            "holdout AUC": each.metrics.get("holdout", {}).get("auc"),
            "today": "champion" if each.version == champion else "",
        }
        for each in (registry.load(name).manifest for name in registry.versions())
    ]
    show_table(pd.DataFrame(versions))
    promotions = [
        (each.version, each.effective if place else "the start", f"{each.recorded_at:%Y-%m-%d %H:%M} UTC")
        for place, each in enumerate(registry.promotions())
    ]
    show_table(pd.DataFrame(promotions, columns=["version", "effective from", "recorded"]), "Promotions")


@commands.command("show")
def show_version(
    version: Annotated[str | None, typer.Argument(help="By default, today's champion.")] = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show a version's figures and what it learned."""
    chosen = _registry(config_file).choose(date.today(), version)
    show_manifest(chosen.manifest)
    for title, table in chosen.scorer.describe().items():
        show_table(table, title)


@commands.command()
def promote(
    version: str,
    effective: Annotated[date | None, date_option("--effective", "Its first date; by default today.")] = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Make a version champion from a date on."""
    registry = _registry(config_file)
    promotion = registry.promote(version, effective or date.today())
    show(f"{promotion.version} is champion from {promotion.effective}. Published dates stay as they are.")
    for later in sorted(
        {each.effective for each in registry.promotions()[1:] if each.effective > promotion.effective}
    ):
        if (other := registry.champion_on(later).manifest.version) != promotion.version:
            show_warning(
                f"{other} still takes over on {later}. To change that, promote with --effective {later}."
            )
