"""Files that a command is asked to write."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from scorehouse.jobs.errors import UsageError

if TYPE_CHECKING:
    from scorehouse.jobs.config.portfolio import Config


def require_harmless(output: Path | None, config: "Config", config_file: Path) -> None:
    """A slip in `--output` must not overwrite, or add to, what the portfolio reads."""
    read = {
        "config": config_file,
        "suite": config.suite,
        "history": config.history.path,
        "drops": config.portfolio.path,
        "warehouse": config.warehouse,
    }
    for name, path in read.items():
        if output and isinstance(path, Path):
            pattern = re.escape(str(path.resolve())).replace(re.escape("{date}"), r"\d{4}-\d\d-\d\d")
            if re.fullmatch(f"{pattern}(/.*)?", str(output.resolve())):
                raise UsageError(f"--output {output} would change the portfolio's {name}. Name another file.")
