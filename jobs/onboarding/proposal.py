"""The config that `init` proposes, and its text."""

import json
import re
from dataclasses import dataclass, field

from credit_models.features import ELDERLY_FROM
from scorehouse.jobs.config.catalog import CatalogTable, Input
from scorehouse.jobs.config.data import ColumnType
from scorehouse.jobs.storage.location import Location


@dataclass
class ProposedColumn:
    """`role` is feature, key, date, target, protected or excluded; `why` explains the last two."""

    name: str
    type: ColumnType
    missing_share: float
    role: str = "feature"
    why: str = ""
    special_codes: list[float] = field(default_factory=list)
    trend: str | None = None


@dataclass
class Proposal:
    """`csv` holds the settings given or needed to read the history, and `found` those that were detected.

    Snapshots have no `target` column, but the keys of the config's `behaviour`, and `computed` columns.
    """

    history: Input
    rows: int
    columns: list[ProposedColumn]
    key: str | None
    date: str | None
    target: str
    outcomes: dict[str, list[str]]
    target_counts: dict[str, int]
    ages: list[str] = field(default_factory=list)
    csv: dict[str, object] = field(default_factory=dict)
    found: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    behaviour: dict[str, str] = field(default_factory=dict)
    warehouse: Location | None = None
    computed: dict[str, dict[str, str]] = field(default_factory=dict)
    outcome_shares: dict[str, float] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    cron: str | None = None

    @property
    def open_values(self) -> list[str]:
        """The target values whose meaning the user has yet to give."""
        return [
            value for value in self.target_counts if not any(value in each for each in self.outcomes.values())
        ]

    def to_yaml(self) -> str:
        listed = [each for each in self.columns if each.role not in ("key", "date", "target")]
        for_drops = dict(self.csv)
        if "names" in for_drops and self.target:
            for_drops["may_lack"] = self.target
        found = (
            f"  # Found from the file, as it is for every file: {json.dumps(self.found)}. `csv` overrides it."
        )
        lines = [
            "# Paths are relative to this file. docs/config.md lists every key.",
            "format_version: 1",
            *([f"warehouse: {_scalar(str(self.warehouse))}"] if self.warehouse else []),
            "",
            "history:",
            f"  table: {_scalar(self.history.name)}"
            if isinstance(self.history, CatalogTable)
            else f"  path: {_scalar(str(self.history))}",
            *([found] if self.found else []),
            *_csv(self.csv),
            *self._date_lines(),
            "",
            "portfolio:",
            '  path: "drops/{date}.csv"   # '
            + (
                "new snapshots; the others come from the history"
                if self.behaviour
                else "what `score --date` reads without --input"
            ),
            *_csv(for_drops),
            "",
            f"key: {_scalar(self.key)}"
            if self.key
            else "# key: account   # needed to follow accounts across dates",
            "",
            "target:",
            *self._target_lines(),
            "",
            "# Types are numeric, category, boolean, date and text. Dates and text are never features.",
            "columns:",
            *(f"  {_scalar(each.name)}: {_column(each)}" for each in listed),
            *["  # Each figure is over the account's snapshots in the period that ends on the date."]
            * bool(self.computed),
            *(f"  {_scalar(name)}: {_mapping(each)}" for name, each in self.computed.items()),
            *_role_list("exclude", "Never features.", [each for each in listed if each.role == "excluded"]),
            *_role_list(
                "protected",
                "Checked for fair treatment, and not features unless also under allow_protected.",
                [each for each in listed if each.role == "protected"],
            ),
            "",
            *self._age_lines(),
            "",
            "decision:",
            "  cost_of_approving_bad: 5",
            "  cost_of_refusing_good: 1",
            *["", "schedule:", f'  cron: "{self.cron}"   # the night after each snapshot', "  lag_days: 1"]
            * bool(self.cron),
        ]
        return "\n".join(lines) + "\n"

    def _target_lines(self) -> list[str]:
        if self.behaviour:
            return [
                *(f"  {name}: {_phrase(value)}" for name, value in self.behaviour.items()),
                *["  # indeterminate: ...   # leaves out accounts that reach this, but no worse"]
                * ("indeterminate" not in self.behaviour),
                *(f"  # {each}" for each in self.findings),
            ]
        return [
            f"  column: {_scalar(self.target)}",
            *(
                f"  {name}: [{', '.join(map(_scalar, values))}]"
                for name, values in self.outcomes.items()
                if values
            ),
            *(f"  # {json.dumps(value)}: list it as bad, good or undecided" for value in self.open_values),
        ]

    def _date_lines(self) -> list[str]:
        if self.behaviour:
            return [f"  date: {_scalar(str(self.date))}"]
        dates = [each.name for each in self.columns if each.type == "date"]
        date = f"date: {_scalar(self.date)}" if self.date else f"# date: {_scalar([*dates, 'issued'][0])}"
        lines = [f"  {date}   # with a date column, the latest loans are the holdout"]
        if self.date or dates:
            lines.append(
                "  # outcome_window: 12 months   # with `date`, leaves out loans too young to have defaulted"
            )
        return lines

    def _age_lines(self) -> list[str]:
        names = ", ".join(map(_scalar, self.ages))
        named = f"age_column: [{names}]" if len(self.ages) > 1 else f"age_column: {names}"
        return [
            f"# Age never counts against an applicant of {ELDERLY_FROM} or over, as US Regulation B requires.",
            named if self.ages else "# age_column: age   # none was found; name it if a column holds one",
            "# age_rule: false   # turns that off, where the law allows",
        ]


def _scalar(text: str) -> str:
    """Quoted, unless YAML will read it back as the same text."""
    plain = re.fullmatch(r"[A-Za-z_][\w./-]*|0|[1-9]\d*", text) and text.lower() not in (
        "true",
        "false",
        "null",
    )
    return text if plain else json.dumps(text, ensure_ascii=False)


def _phrase(text: str) -> str:
    return text if re.fullmatch(r"\d+ [a-z]+|[A-Za-z_]\w* [\w <>=/]*\w", text, re.ASCII) else _scalar(text)


def _mapping(keys: dict[str, str]) -> str:
    return "{" + ", ".join(f"{name}: {_phrase(value)}" for name, value in keys.items()) + "}"


def _csv(settings: dict[str, object]) -> list[str]:
    lines = [f"    {name}: {json.dumps(value, ensure_ascii=False)}" for name, value in settings.items()]
    return ["  csv:", *lines] if lines else []


def _column(column: ProposedColumn) -> str:
    codes = ", ".join(f"{code:.0f}" for code in column.special_codes)
    settings = {"special_codes": codes and f"[{codes}]", "trend": column.trend}
    given = "".join(f", {key}: {value}" for key, value in settings.items() if value)
    return f"{{type: numeric{given}}}" if given else column.type


def _role_list(key: str, meaning: str, columns: list[ProposedColumn]) -> list[str]:
    entries = [f"  - {_scalar(each.name)}   # {each.why}" for each in columns]
    return ["", f"# {meaning}", f"{key}:" if entries else f"{key}: []", *entries]
