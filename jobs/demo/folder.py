"""Lay out the demo's files."""

import json
from importlib.resources import files
from itertools import count
from pathlib import Path

from scorehouse.expectations.draft import draft_suite
from scorehouse.jobs.config.portfolio import CONFIG_NAME
from scorehouse.jobs.demo.generator import history
from scorehouse.jobs.demo.nights import drops, outcomes
from scorehouse.jobs.errors import UsageError

OUTCOMES_NAME = "outcomes.csv"
_MADE = ("history.csv", OUTCOMES_NAME, "suite.json", "drops", "warehouse")
_POLICY = b"""
decision:
  rules:   # the first that holds decides, whatever the score
    - {name: arrears, when: late_payments >= 4, then: refuse, reason: Repeated late payments}

segments: [purpose]   # monitoring and back-tests give their figures by each
"""


def set_aside_earlier_demo(folder: Path) -> Path | None:
    """Clear the way, so that each demo gives the same result. Gives where an earlier one now lies, whole."""
    config = folder / CONFIG_NAME
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return None
    if not config.is_file() or config.read_bytes().splitlines()[:1] != _template().splitlines()[:1]:
        raise UsageError(
            f"{folder} holds files that the demo could overwrite. Name an empty folder with --dir."
        )
    aside = next(path for number in count(1) if not (path := folder / f"earlier-{number}").exists())
    aside.mkdir()
    for name in _MADE:
        if (folder / name).exists():
            (folder / name).rename(aside / name)
    # The config stays too, since it is what marks the folder as the demo's.
    (aside / CONFIG_NAME).write_bytes(config.read_bytes())
    return aside


def write_demo(folder: Path, rows: int) -> Path:
    """Write a history, a drop per night, later outcomes, a config and a suite. Gives the config's path."""
    (folder / "drops").mkdir(parents=True)
    (folder / CONFIG_NAME).write_bytes(_template() + _POLICY)
    loans = history(rows, seed=0)
    loans.to_csv(folder / "history.csv", index=False)
    for night, accounts in drops(rows):
        accounts.to_csv(folder / "drops" / f"{night}.csv", index=False)
    outcomes(rows).to_csv(folder / OUTCOMES_NAME, index=False)
    ranges = {"age": (18, 100), "utilisation": (0, 1.5)}
    categories = {name: sorted(loans[name].unique()) for name in ("housing", "purpose")}
    (folder / "suite.json").write_text(json.dumps(draft_suite(ranges, categories), indent=2) + "\n")
    return folder / CONFIG_NAME


def _template() -> bytes:
    return files("scorehouse.jobs.demo").joinpath(CONFIG_NAME).read_bytes()
