"""A table of Spark's catalog, which stands wherever the path of an input does."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Self, get_args

from pydantic import AfterValidator, ValidationInfo, WrapValidator

from scorehouse.jobs.config.section import ConfigLocation
from scorehouse.jobs.storage.location import Location

_PART = r"\w+|`[^`{}?;@\0]+`"
# As a property's name, and within a JDBC URL.
_SECRET_NAME = re.compile(r"(?i)(password|pwd|secret|token|credential|secret.access.key)$")
SECRET_IN_URL = re.compile(
    r"(?i)(?<=password=)[^&;\s]+|(?<=pwd=)[^&;\s]+|(?<=secret=)[^&;\s]+|(?<=token=)[^&;\s]+"
    r"|(?<=://)[^/\s:@]+:[^/\s]+(?=@)|(?<=:thin:)[^/\s@]+/\S+(?=@)"
)
_FROM_ENVIRONMENT = re.compile(r"\$\{env:\w+\}")


@dataclass(frozen=True)
class CatalogTable:
    """With a `date_column`, only its rows of one `day`, which like `{date}` in a path is filled in later."""

    name: str
    date_column: str | None = None
    day: date | None = None

    def __str__(self) -> str:
        rows = f" where {self.date_column} = {self.day or '{date}'}" if self.date_column else ""
        return f"table {self.name}{rows}"

    @property
    def sql(self) -> str:
        return ".".join(f"`{part.strip('`')}`" for part in re.findall(_PART, self.name))

    def absolute(self) -> Self:
        return self

    def resolve(self) -> Self:
        return self


Input = Location | CatalogTable


def _unless_a_table(given: Any, locate: Any) -> Any:
    return given if isinstance(given, CatalogTable) else locate(given)


_LOCATED, _AS_TEXT = get_args(ConfigLocation)[1:]
ConfigInput = Annotated[Input, _LOCATED, WrapValidator(_unless_a_table), _AS_TEXT]


def checked_name(name: str) -> str:
    # The text is not repeated, since it may be a JDBC URL with its password.
    if not re.fullmatch(rf"({_PART})(\.({_PART}))*", name):
        raise ValueError("name the table as Spark SQL does, as in lake.loans or crm.public.`all loans`.")
    return name


def _in_place_of_a_path(name: str, info: ValidationInfo) -> str:
    if isinstance(info.data.get("path"), Location):
        raise ValueError("give either `path` or `table`.")
    return name


TableName = Annotated[str, AfterValidator(checked_name), AfterValidator(_in_place_of_a_path)]


def with_table_as_path(given: Any, date_column: Any = None) -> Any:
    """A section as it was written, with its `table`, if it has one, under `path` too."""
    if not isinstance(given, dict) or given.get("table") is None or given.get("path") is not None:
        return given
    return {**given, "path": CatalogTable(str(given["table"]), date_column and str(date_column))}


def require_no_password(properties: Mapping[str, str]) -> None:
    """A config is shared, and the DAGs put its Spark settings on a command line."""
    for name, value in properties.items():
        written = _FROM_ENVIRONMENT.sub("", value)
        if (written and _SECRET_NAME.search(name)) or SECRET_IN_URL.search(written):
            raise ValueError(
                f"spark.settings: {name} holds a password. Move it to spark-defaults.conf or, for a "
                "catalog's option, to an environment variable, and write ${env:NAME} in its place."
            )
