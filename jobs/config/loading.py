"""Read a config's YAML."""

from pathlib import Path

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from scorehouse.jobs.config.portfolio import FORMAT_VERSION, Config
from scorehouse.jobs.config.problems import problems_in, yaml_problem
from scorehouse.jobs.errors import UsageError, no_config


def load_config(path: Path) -> Config:
    try:
        return parse_config(path.read_bytes(), path)
    except FileNotFoundError:
        raise no_config(path) from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error


def parse_config(text: str | bytes, path: Path) -> Config:
    """The config that `path` would be, if it held this text."""
    # The libraries' errors quote the text, which may hold a secret, so they are not chained.
    try:
        content = YAML(typ="safe").load(text)
    except (YAMLError, ValueError) as error:
        raise UsageError(f"{path} cannot be read as YAML: {yaml_problem(error)}") from None
    # A later format has keys of its own, and complaints about those would hide the cause.
    if (
        isinstance(content, dict)
        and (found := content.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION
    ):
        raise UsageError(
            f"{path} has format_version {found!r}, and this Scorehouse reads only {FORMAT_VERSION}. "
            "Upgrade Scorehouse to use it."
        )
    try:
        return Config.model_validate(content, context={"folder": path.absolute().parent})
    except ValidationError as error:
        raise UsageError(f"{path}: {problems_in(error)}") from None
