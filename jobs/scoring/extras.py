"""What a night reads beside the champion's columns, and can do without."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.expressions.terms import Untranslatable
from scorehouse.jobs.ingest.beside import Side
from scorehouse.jobs.ingest.computed import derived_formulas
from scorehouse.jobs.scoring.history_scope import scope_sides
from scorehouse.jobs.scoring.shadows import Shadow, load_shadows
from scorehouse.jobs.warehouse.interface import Warehouse
from scorehouse.jobs.warehouse.manifest import Manifest


@dataclass(frozen=True)
class Extras:
    """`scope` is the champion's. `protected` is by column, and `failures` says why a shadow is not among `shadows`."""

    scope: Sequence[Side] = ()
    protected: Mapping[str, Side] = field(default_factory=dict)
    shadows: Sequence[Shadow] = ()
    failures: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, warehouse: Warehouse, config: Config, champion: Manifest) -> Self:
        protected, main = {}, champion.inputs
        for at, name in enumerate(config.protected):
            schema = schema_for(config, [name], {})
            with suppress(Untranslatable):
                protected[name] = Side.of(
                    f"group {at}", schema, derived_formulas(schema), main, derived_formulas(main)
                )
        return cls(
            scope_sides(config, champion, champion), protected, *load_shadows(warehouse, config, champion)
        )

    @property
    def sides(self) -> list[Side]:
        of_shadows = (side for each in self.shadows for side in (each.side, *each.scope))
        return [*self.scope, *self.protected.values(), *of_shadows]

    def without(self, unread: Mapping[str, str]) -> Self:
        """Less the sides that are named, each with the reason."""
        lost = {each.side.name: unread[each.side.name] for each in self.shadows if each.side.name in unread}
        return type(self)(
            list(_others(self.scope, unread)),
            {name: side for name, side in self.protected.items() if side.name not in unread},
            [
                replace(each, scope=list(_others(each.scope, unread)))
                for each in self.shadows
                if each.side.name not in lost
            ],
            {**self.failures, **lost},
        )

    def fewer(self, why: str) -> Self:
        """For another try after a failure. Shadows go first, so that none can cost the champion anything."""
        sides = [each.side for each in self.shadows] or self.sides
        return self.without({side.name: why for side in sides})


def _others(sides: Sequence[Side], names: Collection[str]) -> Iterator[Side]:
    return (side for side in sides if side.name not in names)
