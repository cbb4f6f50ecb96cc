"""Write a config and a suite for a history file."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from credit_models.age import looks_like_age, require_ages, reveals_age
from credit_models.errors import DataError
from credit_models.features import Feature
from scorehouse.expectations.draft import draft_suite
from scorehouse.jobs.config.catalog import Input
from scorehouse.jobs.config.data import FEATURE_TYPES, CsvSettings
from scorehouse.jobs.config.expressions import columns_in
from scorehouse.jobs.config.loading import parse_config
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.answers import with_answers
from scorehouse.jobs.ingest.inputs import files_of
from scorehouse.jobs.onboarding import roles
from scorehouse.jobs.onboarding.behaviour import propose_behaviour
from scorehouse.jobs.onboarding.inspection import Inspection, count_repeats, inspect_history, plain_schema
from scorehouse.jobs.onboarding.outcomes import outcome_notes, place_outcomes
from scorehouse.jobs.onboarding.proposal import Proposal, ProposedColumn
from scorehouse.jobs.onboarding.survey import ColumnSurvey, may_be_dates, suspected_special_codes
from scorehouse.jobs.storage.location import Location

log = logging.getLogger(__name__)
# A few repeated keys are mistakes for the gate to find. Many mean that accounts have several rows.
_NEARLY_DISTINCT = 0.98


class CsvOptions(CsvSettings):
    """There is no config yet, so messages name the options that stand for its keys."""

    def setting(self, name: str) -> str:
        return f"`--csv {name}=...`, which the config keeps as {super().setting(name)}"

    def headless_advice(self, columns: int) -> str:
        return f"name columns by position, as in --target column{columns}"


@dataclass(frozen=True)
class InitOptions:
    """What the user said about the file. `outcomes` lists target values as bad, good or undecided.

    Snapshots have no `target` column, but the config's keys for their `behaviour`.
    """

    target: str
    outcomes: Mapping[str, Sequence[str]]
    key: str | None = None
    date: str | None = None
    exclude: Sequence[str] = ()
    csv: CsvSettings = field(default_factory=CsvOptions)
    behaviour: Mapping[str, str] = field(default_factory=dict)
    warehouse: Location | None = None


def init_portfolio(
    engine: Engine, history: Input, config_path: Path, options: InitOptions, scratch: Location
) -> Proposal:
    suite_path = config_path.with_name("suite.json")
    for path in (config_path, suite_path):
        if path.exists():
            raise UsageError(f"{path} already exists. Move it away, or run `init` in another folder.")
    files = files_of(engine, history, scratch, keyed=False).for_tasks(engine, scratch)
    log.info("Surveying %s", history.name)
    others = [*filter(None, [options.key, options.date]), *options.exclude]
    conditions = {f"--{name}": each for name, each in options.behaviour.items() if name != "within"}
    others += [column for option, each in conditions.items() for column in columns_in(each, option)]
    outcomes = [value for values in options.outcomes.values() for value in values]
    found = inspect_history(engine, files, options.csv, options.target, outcomes, others, scratch)
    is_relative = isinstance(history, Path) and not history.is_absolute()
    path_in_config = Path(os.path.relpath(str(history), config_path.parent)) if is_relative else history
    proposal = _propose(path_in_config, found, options)
    if proposal.date and not proposal.key:
        # In a panel, an account is unique only within its date.
        for name in filter(roles.looks_like_account, _key_candidates(found, proposal.target)):
            repeats = count_repeats(engine, history, found.csv, name, proposal.date, scratch)
            if repeats <= (1 - _NEARLY_DISTINCT) * found.rows:
                proposal = _propose(path_in_config, found, replace(options, key=name))
                break
    if options.behaviour:
        propose_behaviour(engine, parse_config(proposal.to_yaml(), config_path), proposal, scratch)
    elif proposal.key and (
        repeats := count_repeats(engine, history, found.csv, proposal.key, proposal.date, scratch)
    ):
        proposal.notes.append(_repeats_note(proposal, repeats))

    features = [each.name for each in proposal.columns if each.role == "feature"]
    if not features:
        raise DataRefused(f"{history} has no column that could be a feature, beside the target.")
    finite = {
        name: found.numbers[name][np.isfinite(found.numbers[name])]
        for name in features
        if name in found.numbers
    }
    ranges = {
        name: (float(values.min()), float(values.max())) for name, values in finite.items() if len(values)
    }
    categories = {
        name: [*survey.categories, *survey.possible_answers]
        for name in features
        if (survey := found.columns[name]).categories
    }
    suite_path.write_text(
        json.dumps(draft_suite(ranges, categories), indent=2, ensure_ascii=False) + "\n", "utf-8"
    )
    config_path.write_text(proposal.to_yaml(), "utf-8")
    return proposal


def _propose(history: Input, found: Inspection, options: InitOptions) -> Proposal:
    target = found.spelled.get(options.target, "")
    keylike = _key_candidates(found, target)
    distinct = [name for name in keylike if found.columns[name].distinct_share >= _NEARLY_DISTINCT]
    key = found.spelled.get(options.key, options.key) if options.key else next(iter(distinct), None)
    date = found.spelled.get(options.date or "")
    given = {target: "target", key: "key", date: "date"}
    asked = [found.spelled[name] for name in options.exclude]
    columns = []
    for name, survey in found.columns.items():
        role, why = (given[name], "") if name in given else _role(name, found, name in asked)
        numeric = role == "feature" and name in found.numbers
        codes = suspected_special_codes(found.numbers[name].to_numpy()) if numeric else []
        columns.append(ProposedColumn(name, survey.type, survey.missing_share, role, why, codes))
    outcomes = place_outcomes(target, found.target_counts, options.outcomes) if target else {}
    notes = outcome_notes(found.target_counts, outcomes, options.outcomes["bad"])
    used = {each.name: found.columns[each.name] for each in columns if each.role in ("feature", "protected")}
    answers = _answers(used)
    for each in columns:
        if words := answers.get(each.name):
            each.missing_share = max(
                each.missing_share - sum(map(used[each.name].blanks.__getitem__, words)), 0
            )
            notes.append(
                f"In {each.name!r}, {' and '.join(map(repr, words))} will count as an answer, since the file "
                "writes its blanks in another way. If it means unknown, list all such words under `missing_values`."
            )
        if each.name in used and each.name in found.numbers:
            notes += _number_notes(each.name, found)
    ages = [each.name for each in columns if each.name not in given and _holds_ages(each.name, found)]
    if keylike and not key:
        notes.append(
            f"{keylike[0]!r} looks like a key, but it repeats. If accounts have several rows, set `key` and "
            "`history.date`; otherwise one account can fall on both sides of the holdout."
        )
    return Proposal(
        history=history,
        rows=found.rows,
        columns=columns,
        key=key,
        date=date,
        target=target,
        outcomes=outcomes,
        ages=ages,
        target_counts=found.target_counts,
        csv=found.csv.model_dump(exclude_none=True),
        found=found.found,
        notes=notes,
        behaviour=dict(options.behaviour),
        warehouse=options.warehouse,
    )


def _answers(columns: Mapping[str, ColumnSurvey]) -> dict[str, list[str]]:
    """The spellings of missing that training will keep as categories."""
    schema = plain_schema(None, {name: survey.type for name, survey in columns.items()})
    blanks = [(name, spelling) for name, survey in columns.items() for spelling in survey.blanks]
    return with_answers(schema, blanks).meaningful


def _repeats_note(proposal: Proposal, repeats: int) -> str:
    identity = " and ".join(map(repr, filter(None, [proposal.key, proposal.date])))
    several = (
        ""
        if proposal.date
        else " If accounts have a row for each of several dates, name that column with --date."
    )
    return (
        f"{repeats:,} rows repeat the {identity} of another, and every copy will be rejected."
        f"{_over_the_limit(repeats / proposal.rows)} Keep one row of each in the file.{several}"
    )


def _over_the_limit(share: float) -> str:
    return " That is over the 1% that the suite allows, so `train` will stop." if share > 0.01 else ""


def _number_notes(name: str, found: Inspection) -> list[str]:
    notes = []
    if len(unreadable := found.unreadable[name]):
        examples = ", ".join(map(repr, unreadable.value_counts().index[:3]))
        readable = found.numbers[name].count()
        share = readable / (readable + len(unreadable))
        remedies = ["`{unreadable: missing}` to take them as missing", "`category`"]
        stray = "".join(sorted(set(unreadable.str.replace(r"[\d.,+-]", "", regex=True).str.cat())))
        if 0 < len(stray) <= 3 and unreadable.str.strip(stray).str.fullmatch(r"[+-]?\d[\d.,]*").all():
            remedies.insert(0, f"`{{strip: {json.dumps(stray, ensure_ascii=False)}}}` to repair them")
        notes.append(
            f"Of the values of {name!r}, {share:.1%} are numbers. The others, such as "
            f"{examples}, will have their rows rejected.{_over_the_limit(len(unreadable) / len(found.numbers))} "
            f"Under `columns`, replace its `numeric` by {', or '.join(remedies)}."
        )
    if np.isinf(found.numbers[name]).any():
        notes.append(
            f"{name!r} holds infinite values, which count as larger or smaller than any other number. "
            "If they mean unknown, add them to `missing_values`."
        )
    return notes


def _holds_ages(name: str, found: Inspection) -> bool:
    """Whether the name says an applicant's age, and training could tell the elderly by the values."""
    survey = found.columns[name]
    if not looks_like_age(name) or survey.type not in ("numeric", "category"):
        return False
    values = found.numbers[name].to_numpy() if survey.type == "numeric" else np.empty(0)
    codes = tuple(suspected_special_codes(values))
    try:
        require_ages(Feature(name, survey.type == "category", codes, tuple(survey.categories)), values)
    except DataError:
        return False
    return True


def _key_candidates(found: Inspection, target: str) -> list[str]:
    """Likeliest first. A row number is none: it names another account in every file."""
    ranks = {
        name: (not roles.looks_like_account(name), not roles.looks_like_key(name), -survey.distinct_share)
        for name, survey in found.columns.items()
        if name != target and _is_keylike(name, survey) and not roles.looks_like_row_number(name)
    }
    return sorted(ranks, key=ranks.__getitem__)


def _is_keylike(name: str, survey: ColumnSurvey) -> bool:
    return survey.serial or roles.looks_like_key(name)


def _is_date(name: str, found: Inspection) -> bool:
    """A name alone does not make numbers a date: `delay_from_due_date` counts days."""
    by_name = roles.looks_like_date(name) and (name not in found.numbers or may_be_dates(found.numbers[name]))
    return by_name or found.columns[name].type == "date"


def _role(name: str, found: Inspection, asked: bool) -> tuple[str, str]:
    survey, hidden_age = found.columns[name], reveals_age(name) or looks_like_age(name)
    keylike = _is_keylike(name, survey)
    reasons = [
        (asked, "excluded", "as you asked"),
        (survey.missing_share == 1, "excluded", "it is empty"),
        (roles.looks_protected(name), "protected", "its name suggests a protected attribute"),
        (roles.looks_like_outcome(name), "excluded", "its name suggests that it records the outcome"),
        (survey.constant, "excluded", "every row has the same value"),
        (
            keylike and roles.looks_like_row_number(name),
            "excluded",
            "a row number, which is no account's key",
        ),
        (keylike, "excluded", "it looks like a key"),
        (roles.looks_like_postcode(name), "excluded", "a postcode can stand in for a protected attribute"),
        (_is_date(name, found), "excluded", "a date"),
        (survey.type not in FEATURE_TYPES, "excluded", "free text or a key"),
        (
            hidden_age and not _holds_ages(name, found),
            "excluded",
            "it seems to give an age, but not in years",
        ),
    ]
    return next(((role, why) for applies, role, why in reasons if applies), ("feature", ""))
