"""Lay out the demo's files."""

import json
from datetime import date
from importlib.resources import files
from itertools import count
from pathlib import Path

import pandas as pd

from scorehouse.expectations.draft import draft_suite
from scorehouse.jobs.config.portfolio import CONFIG_NAME
from scorehouse.jobs.demo.cards import card_snapshots
from scorehouse.jobs.demo.drops import drops, outcomes
from scorehouse.jobs.demo.generator import history
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.storage.location import Location, Url, locate

OUTCOMES_NAME, CARDS_NAME = "outcomes.csv", "cards"
_MADE = ("history.csv", OUTCOMES_NAME, "suite.json", "drops", "warehouse", CARDS_NAME)
# The drops reach to the end of the first one's outcome period.
_CARD_HISTORY, _CARD_DROPS, _LAST_CARD_DROP = 22, 7, date(2026, 5, 31)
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


def empty_prefix(given: str) -> Url:
    try:
        prefix = locate(given)
    except ValueError as error:
        raise UsageError(f"--warehouse: {error}") from None
    if not isinstance(prefix, Url) or prefix.exists():
        raise UsageError("--warehouse must be an empty prefix of an object store, such as s3://bucket/demo.")
    return prefix


def _warehouse(prefix: Location | None, name: str) -> bytes:
    return f"\nwarehouse: {json.dumps(str(prefix / name))}\n".encode() if prefix else b""


def write_demo(folder: Path, rows: int, prefix: Location | None = None) -> Path:
    """Write a history, a drop per night, later outcomes, a config and a suite. Gives the config's path."""
    (folder / "drops").mkdir(parents=True)
    (folder / CONFIG_NAME).write_bytes(_template() + _POLICY + _warehouse(prefix, "loans"))
    loans = history(rows, seed=0)
    loans.to_csv(folder / "history.csv", index=False)
    for night, accounts in drops(rows):
        accounts.to_csv(folder / "drops" / f"{night}.csv", index=False)
    outcomes(rows).to_csv(folder / OUTCOMES_NAME, index=False)
    categories = {name: sorted(loans[name].unique()) for name in ("housing", "purpose")}
    _write_suite(folder, {"age": (18, 100), "utilisation": (0, 1.5)}, categories)
    return folder / CONFIG_NAME


def write_cards(folder: Path, accounts: int, prefix: Location | None = None) -> tuple[Path, list[date]]:
    """Write a history of snapshots, later drops, a config and a suite. Gives the config's path and the drops' dates."""
    (folder / "drops").mkdir(parents=True)
    (folder / CONFIG_NAME).write_bytes(_template("cards.yaml") + _warehouse(prefix, CARDS_NAME))
    months = list(card_snapshots(accounts, _CARD_HISTORY + _CARD_DROPS, _LAST_CARD_DROP))
    pd.concat(months[:_CARD_HISTORY]).to_csv(folder / "history.csv", index=False)
    later = {each["month_end"].iloc[0]: each for each in months[_CARD_HISTORY:]}
    for night, snapshot in later.items():
        snapshot.to_csv(folder / "drops" / f"{night}.csv", index=False)
    _write_suite(folder, {"dpd": (0, 180)}, {"product": ["classic", "store"]})
    return folder / CONFIG_NAME, list(later)


def _write_suite(
    folder: Path, ranges: dict[str, tuple[float, float]], categories: dict[str, list[str]]
) -> None:
    (folder / "suite.json").write_text(json.dumps(draft_suite(ranges, categories), indent=2) + "\n")


def _template(name: str = CONFIG_NAME) -> bytes:
    return files("scorehouse.jobs.demo").joinpath(name).read_bytes()
