"""Commands on the registry."""

import shlex
import sys
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from scorehouse.expectations.aside import loading_aside
from scorehouse.jobs.cli.options import DEFAULT_CONFIG, ConfigFile, date_option
from scorehouse.jobs.cli.outputs import require_harmless
from scorehouse.jobs.cli.summaries import show_manifest, show_training
from scorehouse.jobs.cli.terminal import show, show_table, show_warning, warn_if_far_ahead
from scorehouse.jobs.errors import UsageError

if TYPE_CHECKING:
    from scorehouse.jobs.config.portfolio import Config
    from scorehouse.jobs.expressions.dialects import Dialect
    from scorehouse.jobs.warehouse.interface import ModelVersion, Warehouse
    from scorehouse.jobs.warehouse.manifest import Manifest, Promotion

commands = typer.Typer(help="List, show, promote, import and export model versions.", no_args_is_help=True)


def _open(config_file: Path) -> tuple["Warehouse", "Config"]:
    from scorehouse.jobs.cli.running import open_portfolio

    return open_portfolio(config_file)


@commands.command("list")
def list_versions(config_file: ConfigFile = DEFAULT_CONFIG) -> None:
    """List the versions and promotions."""
    import pandas as pd

    warehouse, config = _open(config_file)
    registry = warehouse.models
    if not registry.versions():
        show("There is no model yet. Run `scorehouse train`.")
        return
    champion = registry.champion_on(config.schedule.today).manifest.version
    versions = [
        {
            "version": each.version,
            "kind": each.kind,
            "parent": each.parent or "",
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
    from scorehouse.jobs.cli.learned import show_learned

    warehouse, config = _open(config_file)
    chosen = warehouse.models.choose(config.schedule.today, version)
    show_manifest(chosen.manifest)
    _show_origin(chosen.manifest)
    show_learned(chosen)


def _show_origin(manifest: "Manifest") -> None:
    if origin := manifest.settings.get("imported"):
        show(
            f"\nImported from {origin['file']}. It may have been fitted on any of these rows, the holdout too."
        )
        for note in origin["notes"]:
            show(f"  {note}")
        for concern in origin["concerns"]:
            show_warning(concern)


@commands.command("import")
@loading_aside()
def import_version(
    file: Annotated[Path, typer.Argument(help="A points table, an XGBoost JSON model or an ONNX model.")],
    columns: Annotated[
        str | None, typer.Option(metavar="A,B,C", help="The columns for the model's inputs, in their order.")
    ] = None,
    bad_class: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The model's class for default; usually 1.")
    ] = None,
    trees: Annotated[
        Literal["best", "all"] | None, typer.Option(help="Those that score, in a booster that stopped early.")
    ] = None,
    promoted: Annotated[bool, typer.Option("--promote", help="Make it champion from today.")] = False,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Register a model that was made elsewhere, and measure it on the history."""
    from scorehouse.jobs.cli.running import working_on
    from scorehouse.jobs.importing.importer import import_model
    from scorehouse.jobs.importing.outside import Options
    from scorehouse.jobs.reports.model import model_report

    options = Options(tuple(map(str.strip, columns.split(","))) if columns else (), bad_class, trees)
    with working_on(config_file) as (engine, warehouse, config):
        imported, seen_as = import_model(engine, warehouse, config, file, options, promote=promoted)
        report = model_report(warehouse, seen_as, imported)
    show_training(warehouse, config, imported, report)
    _show_origin(imported.version.manifest)


@commands.command()
def promote(
    version: str,
    effective: Annotated[date | None, date_option("--effective", "Its first date; by default today.")] = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Make a version champion from a date on."""
    warehouse, config = _open(config_file)
    registry = warehouse.models
    promotion = registry.promote(version, effective or config.schedule.today)
    show(f"{promotion.version} is champion from {promotion.effective}. Published dates stay as they are.")
    warn_if_far_ahead(promotion.effective, config.schedule.today, "promote it again with the right date")
    if spans := _outdated_spans(warehouse, promotion):
        named = "" if config_file == DEFAULT_CONFIG else f" -c {shlex.quote(str(config_file))}"
        show("To restate those that another version scored:")
        for first, last in spans:
            show(f"  scorehouse backfill --from {first} --to {last} --force{named}")
    for later in sorted(
        {each.effective for each in registry.promotions()[1:] if each.effective > promotion.effective}
    ):
        if (other := registry.champion_on(later).manifest.version) != promotion.version:
            show_warning(
                f"{other} still takes over on {later}. To change that, promote with --effective {later}."
            )


def _outdated_spans(warehouse: "Warehouse", promotion: "Promotion") -> list[tuple[date, date]]:
    """The runs of published dates that are now this version's, but that another scored."""

    def outdated(as_of: date) -> bool:
        champion = warehouse.models.champion_on(as_of).manifest.version
        return champion == promotion.version != warehouse.published(as_of).model_version

    dates = [each for each in warehouse.dates() if each >= promotion.effective]
    spans = (list(span) for is_outdated, span in groupby(dates, outdated) if is_outdated)
    return [(span[0], span[-1]) for span in spans]


@commands.command()
def export(
    version: Annotated[str | None, typer.Argument(help="By default, today's champion.")] = None,
    form: Annotated[
        Literal["csv", "xlsx", "sql", "pmml"] | None,
        typer.Option("--format", help="By default, that of the output's name; failing that, csv."),
    ] = None,
    dialect: Annotated[
        Literal["duckdb", "spark", "postgres"] | None,
        typer.Option(help="The SQL's engine; by default duckdb."),
    ] = None,
    key: Annotated[
        str | None, typer.Option("--id", help="The SQL's key column, if not the version's.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A file to write.")] = None,
    config_file: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Export a version as a table of points, as one SELECT over a table named portfolio, or as PMML."""
    from scorehouse.jobs.export.points import points_csv, points_xlsx

    warehouse, config = _open(config_file)
    chosen = warehouse.models.choose(config.schedule.today, version)
    require_harmless(output, warehouse, config, config_file)
    suffix = output.suffix.lower()[1:] if output else ""
    wanted = form or ("sql" if dialect else suffix if suffix in ("xlsx", "sql", "pmml") else "csv")
    if wanted != "sql" and (dialect or key):
        raise UsageError("--dialect and --id go with `--format sql`.")
    if wanted == "sql":
        content = _sql(warehouse, config, chosen, dialect or "duckdb", key).encode()
    elif wanted == "pmml":
        from scorehouse.jobs.export.pmml import version_pmml

        content = version_pmml(chosen)
    else:
        content = points_xlsx(chosen) if wanted == "xlsx" else points_csv(chosen).encode()
    if output is None and wanted == "xlsx":
        output = Path(f"points-{chosen.manifest.version}.xlsx")
        if output.exists():
            raise UsageError(f"{output} already exists. To replace it, name it with --output.")
    if output is None:
        sys.stdout.write(content.decode())
    else:
        output.write_bytes(content)
        show(f"Wrote {output}.")


def _sql(
    warehouse: "Warehouse", config: "Config", version: "ModelVersion", dialect: "Dialect", key: str | None
) -> str:
    from scorehouse.jobs.export.sql import version_sql
    from scorehouse.jobs.export.table import Source
    from scorehouse.jobs.warehouse.interface import run_record

    manifest = version.manifest
    unnamed = run_record(warehouse, manifest.run_id).get("key_kind") == "unnamed"
    source = Source(key or manifest.inputs.key, unnamed, config.portfolio.csv)
    sql = version_sql(version, dialect, source)
    if source.key is None:
        stand_in = "the table's first column" if unnamed else "a row's position as the engine reads the table"
        show_warning(
            f"{manifest.version} has no named key, so account_id is {stand_in}. --id names a column."
        )
    return sql
