"""Options that several commands share."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scorehouse.jobs.errors import no_config

if TYPE_CHECKING:
    from scorehouse.jobs.storage.location import Location

DEFAULT_CONFIG = Path("scorehouse.yaml")


def _parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date written as YYYY-MM-DD.") from None


def date_option(name: str, help: str) -> Any:
    return typer.Option(name, parser=_parse_date, metavar="YYYY-MM-DD", help=help)


def parse_location(text: str) -> "Location":
    from scorehouse.jobs.storage.location import locate

    try:
        return locate(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def location_option(name: str, help: str) -> Any:
    """It gives a `Location`. Typer takes no union for a type, so annotate it as `Any`."""
    return typer.Option(name, parser=parse_location, metavar="PATH", help=help)


def _found(path: Path) -> Path:
    """Before a command's imports, which take seconds."""
    if not path.exists():
        raise no_config(path)
    return path


ConfigFile = Annotated[Path, typer.Option("--config", "-c", callback=_found, help="The portfolio's config.")]
AsOf = Annotated[date, date_option("--date", "The portfolio's date.")]
InputFile = Annotated[Any, location_option("--input", "The drop, if not the config's path for the date.")]
VersionName = Annotated[
    str | None, typer.Option("--model-version", help="A version to use instead of the champion.")
]


def _a_reason(text: str | None) -> str | None:
    # With the reason left out, the next option would be taken for it.
    if text is not None and (not text.strip() or text.startswith("-")):
        raise typer.BadParameter("say why the drop is right, in quotes.")
    return text and text.strip()


Acceptance = Annotated[
    str | None,
    typer.Option(
        "--accept",
        metavar="WHY",
        callback=_a_reason,
        help="Publish a drop that the gate blocks for its content, and record this reason.",
    ),
]
