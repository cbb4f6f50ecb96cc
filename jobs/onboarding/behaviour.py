"""What `init` proposes for snapshots: figures over each account's past, and the holdout that the dates allow."""

import re
from collections.abc import Iterator
from datetime import date

import pandas as pd

from credit_models.behaviour.calendar import Calendar, Period
from credit_models.behaviour.column_names import BALANCE, LIMIT, PAYMENT, named_like, only_one
from credit_models.behaviour.observation import out_of_time_start
from credit_models.scoring.names import spelled_out
from scorehouse.jobs.config.expressions import columns_in, quoted
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused, UsageError
from scorehouse.jobs.ingest.names import CAUSE, KEY, LABEL, LEFT_OUT
from scorehouse.jobs.ingest.snapshots.history import Timeline, read_snapshots
from scorehouse.jobs.ingest.snapshots.outcomes import ALREADY_BAD
from scorehouse.jobs.ingest.snapshots.windows import LookBack
from scorehouse.jobs.ingest.typed import REPEATED_KEY
from scorehouse.jobs.onboarding.proposal import Proposal
from scorehouse.jobs.storage.location import Location

_SAMPLE_VALUES = 3_000_000
# Longest first. The last few serve only where the history has room for nothing longer.
_PERIODS, _SHORT_PERIODS = ("12 months", "6 months", "3 months"), ("2 months", "4 weeks", "7 days")
_FEWEST_DATES_KEPT, _OFTEN_CHANGING, _MOST_COLUMNS = 1 / 3, 0.1, 12
Definition = dict[str, str]


def propose_behaviour(engine: Engine, config: Config, proposal: Proposal, scratch: Location) -> None:
    """Adds to the proposal, from a sample of whole accounts."""
    history, features = config.history, config.feature_names
    schema = schema_for(config, [*features, str(history.date)], config.target.conditions)
    share = _SAMPLE_VALUES / len(schema.types) / proposal.rows
    rows, timeline = read_snapshots(
        engine, history.path, history.csv, schema, scratch, target=config.target, share=share
    )
    sample = rows.all.collect().to_pandas()
    if repeats := sample[CAUSE].str.startswith(REPEATED_KEY, na=False).mean():
        proposal.notes.append(
            f"{repeats:.2%} of the rows repeat the {config.key!r} and {history.date!r} of another. Every copy will be "
            "rejected, and so will the account while its figures need that date. Keep one row of each in the file."
        )
    sample = sample[sample[CAUSE].isna()]
    outcomes = sample[LABEL].map({0: "good", 1: "bad"}).fillna(sample[LEFT_OUT])
    proposal.outcome_shares = outcomes.value_counts(normalize=True).to_dict()

    calendar, within = timeline.calendar, Period.of(str(config.target.within))
    matured = [day for day in timeline.days if calendar.has_matured(day, within, timeline.days[-1])]
    span = f"{len(timeline.days)} snapshots, taken {calendar}, from {timeline.days[0]} to {timeline.days[-1]}"
    if not matured:
        raise DataRefused(
            f"{history.path} has {span}. None has {within} of snapshots after it, so shorten --within."
        )
    if "bad" not in proposal.outcome_shares and share >= 1:
        raise DataRefused(f"No account in {history.path} goes bad by `{config.target.ever}`. Check --ever.")
    periods, dates = _periods(timeline, matured, within, config.holdout.share)
    states = list(schema.read_by(config.target.conditions).read)
    varying = [name for name in features if name not in proposal.ages]
    proposal.computed = dict(_columns(config, sample, states, varying, periods))
    rising = {each["of"] for each in proposal.computed.values() if each.get("take") == "max"}
    for column in (each for each in proposal.columns if each.name in rising):
        column.trend = "ascending"
    start = out_of_time_start(dates, calendar, within, config.holdout.share)
    proposal.findings = [
        f"The file has {span}.",
        f"Those with enough before and after them to learn from: {calendar.listed(dates)}.",
        f"The holdout is a fifth of the accounts from {start}, when the others' outcome periods have ended."
        if start
        else "The history is too short for a holdout out of time, so the holdout is a fifth of the accounts.",
    ]
    proposal.cron = _cron(calendar, timeline.days[-1])


def _periods(
    timeline: Timeline, matured: list[date], within: Period, share: float
) -> tuple[list[str], list[date]]:
    """A short and a long one, and the dates that they leave. A holdout out of time is worth more than a longer one."""
    calendar = timeline.calendar

    def left_by(period: str) -> list[date]:
        back = LookBack(calendar, frozenset([(Period.of(period),)]))
        return [day for day in matured if not back.precedes(timeline.days[0], day)]

    def fits(period: str) -> bool:
        holds_two = Period.of(period).after(matured[0]) >= calendar.every.after(matured[0], 2)
        return bool(holds_two) and len(left_by(period)) >= _FEWEST_DATES_KEPT * len(matured)

    fitting = list(filter(fits, _PERIODS)) or list(filter(fits, _SHORT_PERIODS))[:1]
    if not fitting:
        return [], matured
    longest = next(
        (each for each in fitting if out_of_time_start(left_by(each), calendar, within, share)), fitting[0]
    )
    return list(dict.fromkeys([fitting[-1], longest])), left_by(longest)


def _columns(
    config: Config, sample: pd.DataFrame, states: list[str], features: list[str], periods: list[str]
) -> Iterator[tuple[str, Definition]]:
    taken = {name.lower() for name in config.columns}
    amounts = [name for name in features if config.types[name] == "numeric" and name not in states]
    ratios = {name: each for name, each in _ratios(amounts).items() if name not in taken}
    yield from ((name, {"expression": expression}) for name, expression in ratios.items())
    if not periods:
        return
    short, long = periods[0], periods[-1]

    def window(title: str, of: str, take: str, over: str, **worded: str) -> Iterator[tuple[str, Definition]]:
        count, unit = over.split()
        name = re.sub(r"\W+", "_", f"{title} last {count}{'m' if unit == 'months' else f' {unit}'}")
        if name.lower() not in taken:
            taken.add(name.lower())
            yield name, {"of": of, "over": over, "take": take, **worded}

    def events(title: str, condition: str, words: str) -> Iterator[tuple[str, Definition]]:
        often, lately = f"{words} too often in the last {long}", f"{words} too recently"
        yield from window(f"times {title}", condition, "count", long, trend="ascending", reason=often)
        if Period.of(long).in_months:
            yield from window(
                f"months since {title}", condition, "months_since", long, trend="descending", reason=lately
            )

    is_bad = sample[LEFT_OUT] == ALREADY_BAD
    for name in (each for each in states if each in features):
        column, values, words = config.columns[name], sample[name], spelled_out(name).capitalize()
        usual = values.mode()
        if column.type == "numeric" and values[is_bad].median() < values.median():
            for over in periods:
                yield from window(f"lowest {name}", name, "min", over)
        elif column.type == "numeric":
            # Where codes or blanks are safer, even 0 counts against an account, and training words that itself.
            is_plain = not column.special_codes and values.notna().all()
            for over in periods:
                worded = {"reason": f"{words} too high in the last {over}"} if is_plain else {}
                yield from window(f"highest {name}", name, "max", over, trend="ascending", **worded)
            codes = "".join(
                f" and {_in_sql(name)} <> {code:.0f}" for code in column.special_codes if code > 0
            )
            yield from events(f"{name} above 0", f"{_in_sql(name)} > 0{codes}", f"{words} above 0")
        elif column.type == "category" and len(usual) and re.fullmatch(r"[^'\\]+", usual[0]):
            condition = f"{_in_sql(name)} <> '{usual[0]}'"
            yield from events(f"{name} not {usual[0]}", condition, f"{words} other than {usual[0]}")
    if set(states) <= set(features):
        yield from events("in default", str(config.target.ever), "In default")
    for name in [*ratios, *_rising_and_falling(sample, amounts)][:_MOST_COLUMNS]:
        yield from window(f"average {name}", name, "mean", long)
        yield from window(f"lowest {name}", name, "min", short)
        yield from window(f"change in {name}", name, "change", long)
    flags = [name for name in features if config.types[name] == "boolean" and name not in states]
    for name in [each for each in flags if sample.groupby(KEY)[each].nunique().max() > 1][:_MOST_COLUMNS]:
        yield from window(f"times {name}", name, "count", long)


def _ratios(amounts: list[str]) -> dict[str, str]:
    """Where the names leave no doubt."""
    balance, limit, payment = (only_one(named_like(amounts, *each)) for each in (BALANCE, [LIMIT], [PAYMENT]))
    ratios = {"utilisation": (balance, limit), "payment_to_balance": (payment, balance)}
    return {
        name: f"{_in_sql(top)} / {_in_sql(bottom)}"
        for name, (top, bottom) in ratios.items()
        if top and bottom
    }


def _rising_and_falling(sample: pd.DataFrame, names: list[str]) -> list[str]:
    """Those that move both ways. A window tells nothing of a limit that seldom changes, or of months on book."""
    moves = sample.groupby(KEY)[names].diff()
    return [
        name
        for name in names
        if min((moves[name] > 0).mean(), (moves[name] < 0).mean()) > _OFTEN_CHANGING / 2
    ]


def _in_sql(name: str) -> str:
    try:
        return (
            name
            if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and columns_in(f"{name} > 0", name) == (name,)
            else quoted(name)
        )
    except UsageError:
        return quoted(name)


def _cron(calendar: Calendar, last: date) -> str | None:
    """The night after each snapshot."""
    if calendar.is_monthly:
        step = calendar.every.count
        months = ",".join(map(str, sorted((last.month + at) % 12 + 1 for at in range(0, 12, step))))
        return f"0 2 1 {'*' if step == 1 else months} *"
    return f"0 2 * * {(last.isoweekday() + 1) % 7}" if calendar.every.count == 7 else None
