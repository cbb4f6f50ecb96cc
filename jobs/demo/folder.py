"""Lay out the demo's files."""

import json
from datetime import date
from importlib.resources import files
from pathlib import Path

from expectations.draft import draft_suite
from jobs.config.portfolio import CONFIG_NAME
from jobs.demo.generator import borrowers, history
from jobs.errors import UsageError

NIGHTS = [date(2026, 1, 31)]


def write_demo(folder: Path, rows: int) -> Path:
    """Write a history, a drop per night, a config and a suite. Gives the config's path."""
    config = folder / CONFIG_NAME
    template = files("jobs.demo").joinpath(CONFIG_NAME).read_text()
    is_demo = config.exists() and config.read_text() == template
    if folder.exists() and any(folder.iterdir()) and not is_demo:
        raise UsageError(
            f"{folder} holds files that the demo could overwrite. Name an empty folder with --dir."
        )
    (folder / "drops").mkdir(parents=True, exist_ok=True)
    config.write_text(template)
    loans = history(rows, seed=0)
    loans.to_csv(folder / "history.csv", index=False)
    for night in NIGHTS:
        accounts, _ = borrowers(rows, seed=1, first_id=rows + 1)
        accounts.to_csv(folder / "drops" / f"{night}.csv", index=False)
    ranges = {"age": (18, 100), "utilisation": (0, 1.5)}
    categories = {name: sorted(loans[name].unique()) for name in ("housing", "purpose")}
    (folder / "suite.json").write_text(json.dumps(draft_suite(ranges, categories), indent=2) + "\n")
    return config
