"""Where things lie in a warehouse."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from scorehouse.jobs.warehouse.names import date_of, partition_name, run_of


@dataclass(frozen=True)
class Layout:
    root: Path

    @cached_property
    def work(self) -> Path:
        """All that is not published, clear of the tables' folders."""
        return self.root / "_work"

    @property
    def staging(self) -> Path:
        return self.work / "staging"

    @property
    def trash(self) -> Path:
        return self.work / "discarded"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    def staged(self, run_id: str) -> Path:
        """A folder for each table that the run is to publish."""
        return self.staging / run_id / "tables"

    def dates(self) -> list[date]:
        folders = self.root.glob("scores/as_of_date=*")
        return sorted(date_of(folder.name) for folder in folders)

    def lock(self, name: object) -> Path:
        return self.work / f"locks/{name}.lock"

    def partition(self, table: str, as_of: date) -> Path:
        return self.root / table / partition_name(as_of)

    def pending(self, as_of: date) -> Path:
        """The tables being swapped in. While this folder exists, a publish is unfinished."""
        return self.work / f"pending/{as_of}"

    def replaced(self, as_of: date) -> Path:
        """What publishes replaced, in numbered folders."""
        return self.work / "replaced" / str(as_of)

    def withdrawn(self, as_of: date) -> Path:
        """What rollbacks took down, in numbered folders."""
        return self.work / "withdrawn" / str(as_of)


def run_in(folder: Path) -> str | None:
    """The run that wrote a folder's files."""
    return next((run_of(path.name) for path in folder.glob("part-*.parquet")), None)
