"""What `rollrates` is asked for, and the columns and states that it then takes."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from credit_models.behaviour.column_names import BALANCE, MONTHS_ON_BOOK, OPENING_DATE, named_like, only_one
from credit_models.behaviour.states import MOST_CATEGORIES, States, category_states, number_states
from scorehouse.jobs.config.expressions import columns_in, name_key, quoted
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.section import nearest
from scorehouse.jobs.errors import DataRefused, UsageError


@dataclass(frozen=True)
class RollOptions:
    by: str
    cuts: Sequence[float] = ()
    order: Sequence[str] = ()
    balance: str | None = None
    opened: str | None = None

    @property
    def command(self) -> str:
        given = {
            "--by": self.by,
            "--cuts": ",".join(f"{cut:.15g}" for cut in self.cuts),
            "--order": ",".join(self.order),
            "--balance": self.balance,
            "--opened": self.opened,
        }
        words = (word for option, value in given.items() if value for word in (option, value))
        return shlex.join(["scorehouse", "rollrates", *words])


@dataclass(frozen=True)
class RollColumns:
    """As the config spells them. `balance` is a column, or else the expression of `expected_loss.exposure`."""

    by: str
    balance: str | None
    opened: str | None

    @classmethod
    def of(cls, config: Config, options: RollOptions) -> Self:
        if not config.has_snapshots:
            raise UsageError(
                "Roll rates need snapshots, with a row per account and date. "
                "Start such a portfolio with `scorehouse init FILE --id --date --ever --within`."
            )
        by = _named(config, "--by", options.by, ("numeric", "category", "boolean", "text"))
        is_number = config.types[by] == "numeric"
        if options.order if is_number else options.cuts:
            right, wrong = ("--cuts", "--order") if is_number else ("--order", "--cuts")
            raise UsageError(f"{by} is of type {config.types[by]}, so it takes {right} and not {wrong}.")
        balance = options.balance and _named(config, "--balance", options.balance, ("numeric",))
        opened = options.opened and _named(config, "--opened", options.opened, ("date", "numeric"))
        if opened and name_key(opened) == name_key(str(config.history.date)):
            raise UsageError(
                f"--opened: {opened} dates the snapshots. Name the day on which accounts opened."
            )
        numbers, dates = _read(config, "numeric"), _read(config, "date")
        return cls(
            by,
            balance or _exposure(config) or only_one(named_like(numbers, *BALANCE)),
            opened or only_one(named_like(dates, OPENING_DATE) or named_like(numbers, MONTHS_ON_BOOK)),
        )

    def balance_expression(self, config: Config) -> str | None:
        """A special code is no amount."""
        if self.balance is None or self.balance not in config.columns:
            return self.balance
        name = quoted(self.balance)
        codes = ", ".join(f"{code!r}D" for code in config.columns[self.balance].special_codes)
        return f"if({name} in ({codes}), null, {name})" if codes else name


def _spelling(config: Config, name: str) -> str | None:
    return next((each for each in config.columns if name_key(each) == name_key(name.strip("`"))), None)


def _named(config: Config, option: str, name: str, types: Sequence[str]) -> str:
    if not (found := _spelling(config, name)):
        raise UsageError(f"{option}: {name!r} is not under `columns`.{nearest(name, config.columns)}")
    if config.types[found] not in types:
        raise UsageError(f"{option}: {found} is of type {config.types[found]}, and not {' or '.join(types)}.")
    return found


def _exposure(config: Config) -> str | None:
    exposure = config.expected_loss and config.expected_loss.exposure
    if not exposure:
        return None
    return _spelling(config, exposure) or (
        exposure if columns_in(exposure, "expected_loss.exposure") else None
    )


def _read(config: Config, kind: str) -> list[str]:
    read = (name for name, each in config.columns.items() if each.type == kind and not each.is_computed)
    return [name for name in read if name != config.history.date]


def states_of(config: Config, name: str, rows: pd.Series, options: RollOptions) -> States:
    """From the column's rows by value."""
    column = config.columns[name]
    if rows.empty:
        raise DataRefused(f"{name} has no value in any snapshot.")
    if column.type == "numeric":
        if states := number_states(name, rows, column.special_codes, options.cuts):
            return states
        raise UsageError(
            f"{name} has too many values to be states, and does not look like days or months past due. "
            "Say where each state begins, as in --cuts 1,30,60,90."
        )
    known = set(rows.index.str.lower())
    if len(known) > MOST_CATEGORIES:
        raise UsageError(
            f"{name} has more than {MOST_CATEGORIES} values, which is too many to be states. "
            "Group them in a derived column."
        )
    if unknown := [each for each in options.order if each.lower() not in known]:
        raise UsageError(f"--order: {name} is never {unknown[0]!r}.{nearest(unknown[0], rows.index)}")
    return category_states(rows, options.order)
