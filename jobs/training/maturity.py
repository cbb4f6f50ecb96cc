"""Stop a history whose latest loans are too young to have defaulted."""

import json
import logging
import re
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from credit_models.validation.maturity import BadRateByDate, Tail
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.config.schema import schema_for
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.engine import Engine
from scorehouse.jobs.errors import DataRefused
from scorehouse.jobs.ingest.names import DATE, LABEL, WEIGHT
from scorehouse.jobs.ingest.reader import read_rows
from scorehouse.jobs.training.loans import in_use, labelled_loans
from scorehouse.jobs.warehouse.interface import Run

log = logging.getLogger(__name__)
# If `observed_until` says that even the latest loan was watched this long, and a whole window, it is believed.
_OLD_ENOUGH_DAYS = 365
_SUMS = ("loans", "goods", "bads", "good_squares", "bad_squares")
_DATES_A_LOAN = re.compile(
    r"issu|orig|appl|approv|grant|disburs|fund|book|open|start|vintage|cohort|snapshot|observ|as.?of"
    r"|^(loan|contract|decision|report\w*)?.?(date|dt|month|period)$",
    re.IGNORECASE,
)
# The bad rate by such a date falls or rises for reasons of its own.
_DATES_SOMETHING_ELSE = re.compile(
    r"last|latest|next|earliest|first|oldest|birth|born|dob|settle|default|charge|writ|recover|delinq|hardship"
    r"|clos|matur|expir|due|paid|pay|pymnt|(?<![a-z])end|updat|employ|hire|resid|since",
    re.IGNORECASE,
)


def bad_rate_by_date(rows: Dataset, weight_is_count: bool) -> BadRateByDate:
    """`rows` has DATE, LABEL and WEIGHT."""

    def terms(batch: pa.Table) -> pa.Table:
        weight, bad = batch[WEIGHT].to_numpy(), batch[LABEL].to_numpy() > 0
        loans, square = (weight, weight) if weight_is_count else (np.ones(len(batch)), weight * weight)
        sums = (loans, weight * ~bad, weight * bad, square * ~bad, square * bad)
        return pa.table([batch[DATE], *sums], [DATE, *_SUMS])

    table = (
        rows.then(terms)
        .totals([DATE], **{name: (name, "sum") for name in _SUMS})
        .drop_columns("rows")
        .to_pandas()
    )
    # Whole seconds, since a placeholder such as 9999-12-31 does not fit in nanoseconds.
    dates = pd.DatetimeIndex(table.pop(DATE).to_numpy("datetime64[s]"))
    return BadRateByDate(table.set_axis(dates).sort_index())


def require_mature(config: Config, name: str, rates: BadRateByDate, latest: date) -> None:
    """`rates` go by the column `name`, and include the loans that the window leaves out."""
    history = config.history
    until = pd.Timestamp(history.observed_until or latest)
    tail = rates.collapse()
    if history.outcome_window:
        count, unit = history.outcome_window.split()
        kept = rates.aged(pd.DateOffset(**{unit.removesuffix("s") + "s": int(count)}), until)
        if len(kept.table) == len(rates.table) and (until.date() - latest).days >= _OLD_ENOUGH_DAYS:
            return
        tail = kept.shortfall() if tail else kept.collapse()
    if tail:
        raise DataRefused(_refusal(config, name, tail, rates, until))


def _refusal(config: Config, name: str, tail: Tail, rates: BadRateByDate, until: pd.Timestamp) -> str:
    history = config.history
    lines = [
        f"The latest loans in {history.path} look too young to have defaulted, and would count as good.",
        f"The {tail.loans:,.0f} with {name} from {tail.start:%Y-%m-%d} have a bad rate of {tail.rate:.1%}, "
        f"against {tail.earlier_rate:.1%} before.",
    ]
    if history.outcome_window:
        lines.append(f"So the `outcome_window` of {history.outcome_window} is too short.")
    if months := rates.curing_window(until):
        kept = rates.aged(pd.DateOffset(months=months), until).table
        rate = kept["bads"].sum() / (kept["goods"] + kept["bads"]).sum()
        spelled = name if re.fullmatch(r"[^\W\d]\w*", name) else json.dumps(name, ensure_ascii=False)
        lines += [
            f"To keep the {kept['loans'].sum():,.0f} loans up to {kept.index[-1]:%Y-%m-%d}, with a bad rate of "
            f"{rate:.1%}, put this under `history` in the config:\n",
            *([] if history.date else [f"  date: {spelled}"]),
            f"  outcome_window: {months} month{'s' * (months > 1)}\n",
        ]
    else:
        lines.append(
            "The bad rate rises with age throughout, so no `outcome_window` alone cures it. Let the target "
            "say whether a loan defaulted within a fixed time, and give that time as `history.outcome_window`."
        )
    lines.append("If these loans' outcomes really are final, put `outcomes_complete: true` under `history`.")
    return "\n".join(lines)


def loan_date_candidates(config: Config) -> list[str]:
    """The declared dates that may say when a loan began: by their names, or failing that any that could."""
    dates = [name for name, declared in config.columns.items() if declared.type == "date"]
    possible = [name for name in dates if not _DATES_SOMETHING_ELSE.search(name)]
    return [name for name in possible if _DATES_A_LOAN.search(name)] or possible


def require_mature_by_other_dates(engine: Engine, config: Config, run: Run) -> None:
    """For a config with no `history.date`. The dates are read apart, so that a faulty one rejects no loan."""
    source = config.history
    for name in [] if source.outcomes_complete else loan_date_candidates(config):
        wanted = filter(None, [name, config.target.column, source.weight])
        expressions = {"history.filter": source.filter}
        try:
            schema = schema_for(config, wanted, expressions)
            rows = read_rows(engine, source.path, source.csv, schema, run.scratch, date=name)
        except DataRefused as error:
            log.warning("The loans' ages could not be checked by %s: %s", name, error)
            continue
        loans, latest = labelled_loans(
            rows, config, config.target.model_copy(update={"loss_rate": None}), name
        )
        if latest:
            require_mature(
                config, name, bad_rate_by_date(loans.where(in_use), source.weight_is_count), latest
            )
