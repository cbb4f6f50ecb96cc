"""Files that a command is asked to write."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from scorehouse.jobs.errors import UsageError

if TYPE_CHECKING:
    from scorehouse.jobs.config.portfolio import Config
    from scorehouse.jobs.warehouse.interface import Warehouse


def require_harmless(
    output: Path | None, warehouse: "Warehouse", config: "Config", config_file: Path
) -> None:
    """A slip in `--output` must not overwrite, or add to, what the portfolio reads."""
    if output is None:
        return
    read = [
        ("config", config_file),
        ("suite", config.suite),
        ("history", config.history.path),
        ("drops", config.portfolio.path),
        ("control counts", config.portfolio.control_count),
        ("markers", config.schedule.marker),
        ("warehouse", config.warehouse),
    ]
    if output.exists():
        read += (("inputs", Path(run["input_path"])) for run in warehouse.run_records() if run["input_path"])
    for name, path in read:
        if isinstance(path, Path):
            pattern = re.escape(str(path.resolve())).replace(re.escape("{date}"), r"\d{4}-\d\d-\d\d")
            if re.fullmatch(f"{pattern}(/.*)?", str(output.resolve())):
                raise UsageError(f"--output {output} would change the portfolio's {name}. Name another file.")
    if output.is_dir():
        raise UsageError(f"--output {output} is a folder. Name a file.")
    if not output.parent.is_dir():
        raise UsageError(f"There is no folder {output.parent} for --output {output}.")
