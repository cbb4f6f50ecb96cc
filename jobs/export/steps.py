"""The named steps of the exported SELECT."""

from dataclasses import dataclass, field

from scorehouse.jobs.expressions.dialects import Dialect, as_written


@dataclass
class Steps:
    """A chain of named SELECTs, each on the one before."""

    dialect: Dialect
    last: str = "portfolio"
    definitions: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)

    def add(self, name: str, *columns: str, where: str = "") -> None:
        self.define(name, f"SELECT {', '.join(columns)} FROM {self.last} {where}")
        self.last = name

    def define(self, name: str, select: str) -> None:
        """A table beside the chain, for a later step to join."""
        self.definitions.append(f"{name} AS ({select})")

    def verbatim(self, fragment: str) -> str:
        self.written.append(fragment)
        return as_written(len(self.written) - 1)
