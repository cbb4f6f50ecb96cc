"""The config that `init` proposes, and its text."""

import json
import re
from dataclasses import dataclass, field

from jobs.config.data import ColumnType


@dataclass
class ProposedColumn:
    """`role` is feature, key, target, protected or excluded; `why` explains any but the first."""

    name: str
    type: ColumnType
    missing_share: float
    role: str = "feature"
    why: str = ""
    special_codes: list[float] = field(default_factory=list)


@dataclass
class Proposal:
    history: str
    rows: int
    columns: list[ProposedColumn]
    key: str | None
    target: str
    outcomes: dict[str, list[str]]
    target_counts: dict[str, int]
    csv: dict[str, object] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def to_yaml(self) -> str:
        listed = [each for each in self.columns if each.role not in ("key", "target")]
        csv = [f"  csv: {json.dumps(self.csv, ensure_ascii=False)}"] if self.csv else []
        lines = [
            "# Paths are relative to this file. docs/config.md lists every key.",
            "format_version: 1",
            "",
            "history:",
            f"  path: {_scalar(self.history)}",
            *csv,
            "  # date: issued   # with a date column, the latest loans are the holdout",
            "",
            "portfolio:",
            '  path: "drops/{date}.csv"   # what `score --date` reads without --input',
            *csv,
            "",
            f"key: {_scalar(self.key)}"
            if self.key
            else "# key: account   # needed to follow accounts across dates",
            "",
            "target:",
            f"  column: {_scalar(self.target)}",
            *(
                f"  {name}: [{', '.join(map(_scalar, values))}]"
                for name, values in self.outcomes.items()
                if values
            ),
            "",
            "# Types are numeric, category, boolean, date and text. Dates and text are never features.",
            "columns:",
            *(f"  {_scalar(each.name)}: {_column(each)}" for each in listed),
            *_role_list("exclude", "Never features.", [each for each in listed if each.role == "excluded"]),
            *_role_list(
                "protected",
                "Checked for fair treatment, and not features unless also under allow_protected.",
                [each for each in listed if each.role == "protected"],
            ),
            "",
            "decision:",
            "  cost_of_approving_bad: 5",
            "  cost_of_refusing_good: 1",
        ]
        return "\n".join(lines) + "\n"


def _scalar(text: str) -> str:
    """Quoted, unless YAML will read it back as the same text."""
    plain = re.fullmatch(r"[A-Za-z_][\w./-]*|0|[1-9]\d*", text) and text.lower() not in (
        "true",
        "false",
        "null",
    )
    return text if plain else json.dumps(text, ensure_ascii=False)


def _column(column: ProposedColumn) -> str:
    if not column.special_codes:
        return column.type
    return f"{{type: numeric, special_codes: [{', '.join(f'{code:.0f}' for code in column.special_codes)}]}}"


def _role_list(key: str, meaning: str, columns: list[ProposedColumn]) -> list[str]:
    entries = [f"  - {_scalar(each.name)}   # {each.why}" for each in columns]
    return ["", f"# {meaning}", f"{key}:" if entries else f"{key}: []", *entries]
