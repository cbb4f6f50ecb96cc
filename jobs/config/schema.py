"""Which columns to read from a file, as what, and which to derive from them."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel

from scorehouse.jobs.config.data import ColumnType
from scorehouse.jobs.config.expressions import columns_in, name_key, quoted
from scorehouse.jobs.config.letter_case import in_any_case
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.section import nearest
from scorehouse.jobs.config.snapshots import Snapshots, Window
from scorehouse.jobs.errors import UsageError

_BY_COLUMN = ("types", "derived", "windows", "meaningful", "strip")


class Schema(BaseModel, frozen=True):
    """`types` covers the columns that are read, `derived`, and taken over `windows`, in the order of computing.

    `meaningful` lists, by column, values that are not missing however they look, such as an outcome `-`.
    `strip` has the characters to take off a column's values, and in a `lenient` one what cannot be read is missing.
    """

    key: str | None
    types: dict[str, ColumnType]
    derived: dict[str, str]
    missing_values: list[str]
    meaningful: dict[str, list[str]] = {}
    strip: dict[str, str] = {}
    lenient: list[str] = []
    windows: dict[str, Window] = {}
    snapshots: Snapshots | None = None

    @property
    def computed(self) -> dict[str, str]:
        """The expression that each derived column or window reads."""
        both = self.derived | {name: each.of for name, each in self.windows.items()}
        return {name: both[name] for name in self.types if name in both}

    @property
    def definitions(self) -> dict[str, str]:
        """The same columns, as a page states them."""
        return self.computed | {name: str(each) for name, each in self.windows.items()}

    def missing_in(self, name: str | None) -> list[str]:
        meaningful = {value.strip().lower() for value in self.meaningful.get(name or "", ())}
        return [value for value in self.missing_values if value.strip().lower() not in meaningful]

    @property
    def read(self) -> dict[str, ColumnType]:
        return {
            name: kind
            for name, kind in self.types.items()
            if name not in self.derived and name not in self.windows
        }

    def including(self, types: Mapping[str, ColumnType]) -> Self:
        """This schema with more columns to read. Those that it has keep their type."""
        known = set(map(name_key, self.types))
        more = {name: kind for name, kind in types.items() if name_key(name) not in known}
        return self.model_copy(update={"types": {**self.types, **more}})

    def dated_by(self, snapshots: Snapshots) -> Self:
        return self.including({snapshots.date: "date"}).model_copy(update={"snapshots": snapshots})

    def spelling(self, name: str) -> str | None:
        """A column's name as it stands here, if it does."""
        return next((each for each in self.types if name_key(each) == name_key(name)), None)

    def sources(self, expression: str) -> list[str]:
        """The columns here that an expression reads directly."""
        return list(dict.fromkeys(filter(None, map(self.spelling, columns_in(expression, "an expression")))))

    def defines(self, name: str) -> tuple[Any, ...]:
        """All that settles a column's values, starting with its type and expression."""
        if expression := self.computed.get(name):
            return (
                self.types[name],
                self.windows.get(name, expression),
                [self.defines(each) for each in self.sources(expression)],
            )
        missing = sorted(value.strip().lower() for value in self.missing_in(name))
        return self.types[name], None, missing, self.strip.get(name), name in self.lenient

    def shares(self, other: "Schema", name: str) -> bool:
        """Whether the other's column is here too, with the same values."""
        own = self.spelling(name)
        return own is not None and self.defines(own) == other.defines(name)

    def only(self, names: Iterable[str]) -> Self:
        """These columns, and those that they are derived from."""
        kept = set(names)
        for name, expression in reversed(self.computed.items()):
            kept.update(self.sources(expression) if name in kept else ())
        parts = {
            part: {name: each for name, each in getattr(self, part).items() if name in kept}
            for part in _BY_COLUMN
        }
        return self.model_copy(update={**parts, "lenient": [name for name in self.lenient if name in kept]})

    def read_by(self, expressions: Mapping[str, str | None]) -> Self:
        return self.only(name for each in expressions.values() if each for name in self.sources(each))

    def merged(self, other: "Schema") -> Self:
        """This schema with the other's columns too. Those that it has stay as they are defined here."""
        more = {name for name in other.types if not self.spelling(name)}
        parts = {
            part: getattr(self, part)
            | {name: each for name, each in getattr(other, part).items() if name in more}
            for part in _BY_COLUMN
        }
        lenient = [*self.lenient, *(name for name in other.lenient if name in more)]
        return self.model_copy(update={**parts, "lenient": lenient})


def schema_for(config: Config, names: Iterable[str], expressions: Mapping[str, str | None]) -> Schema:
    """The schema that gives these columns and all that these expressions, named by their setting, read."""
    declared = {name_key(name): name for name in config.columns}
    undeclared: dict[str, tuple[str | None, ColumnType]] = {
        "target": (config.target.column, "category"),
        "date": (config.history.date, "date"),
        "weight": (config.history.weight, "numeric"),
        "key": (config.key, "text"),
    }
    by_role = {name_key(name): (name, kind) for name, kind in undeclared.values() if name}
    types: dict[str, ColumnType] = {}
    derived: dict[str, str] = {}
    windows: dict[str, Window] = {}

    def need(wanted: str, setting: str, through: tuple[str, ...] = ()) -> None:
        name = declared.get(name_key(wanted))
        if name in through:
            raise UsageError(
                f"{setting}: {name!r} is derived from itself. Give the derived column a new name."
            )
        if name is not None:
            if expression := config.columns[name].expression:
                for source in columns_in(expression, f"columns.{name}.expression"):
                    need(source, f"columns.{name}.expression", (*through, name))
                derived[name] = in_any_case(types, expression, f"columns.{name}.expression")
            elif config.columns[name].of:
                window = window_of(config, name)
                for source in columns_in(window.of, f"columns.{name}.of"):
                    need(source, f"columns.{name}.of", (*through, name))
                windows[name] = window
            types[name] = config.columns[name].type
        elif name_key(wanted) in by_role:
            name, types[name] = by_role[name_key(wanted)]
        elif name_key(wanted) != "account_id" or through:
            hint = (
                nearest(wanted, config.columns)
                or " Put `backticks` around a name with a hyphen, dot or space."
            )
            raise UsageError(f"{setting}: {wanted!r} is not under `columns`.{hint}")

    for name in names:
        need(name, "columns")
    for setting, expression in expressions.items():
        for name in columns_in(expression, setting) if expression else ():
            need(name, setting)
    target = config.target
    outcomes = [*target.good, *target.bad, *target.low, *target.high]
    meaningful = {name: outcomes for name in types if name_key(name) == name_key(target.column)}
    read = {
        name: config.columns[name]
        for name in types
        if name in config.columns and name not in derived | windows
    }
    return Schema(
        key=config.key,
        types=types,
        derived=derived,
        missing_values=config.missing_values,
        meaningful=meaningful,
        strip={name: column.strip for name, column in read.items() if column.strip},
        lenient=[name for name, column in read.items() if column.unreadable == "missing"],
        windows=windows,
        snapshots=Snapshots(date=str(config.history.date)) if config.has_snapshots else None,
    )


def window_of(config: Config, name: str) -> Window:
    column = config.columns[name]
    given = column.model_dump(include={"of", "over", "take"})
    if source := config.column_under(column):
        own = next(each for each in config.columns if config.columns[each] is source)
        given |= {"of": quoted(own), "codes": source.special_codes}
    return Window.model_validate(given)
