"""What users see. Nothing printed is read as markup, since it may be their own text."""

import logging
import math
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from scorehouse.jobs.cli.headings import HEADINGS, P_VALUES, RATES

if TYPE_CHECKING:
    import pandas as pd

    from scorehouse.expectations.verdict import Verdict

_out = Console(markup=False, highlight=False, emoji=False)
_err = Console(markup=False, highlight=False, emoji=False, stderr=True)
# Data must not be able to move the cursor or retitle the window.
_CONTROLS = {code: "\ufffd" for code in [*range(32), *range(127, 160)] if chr(code) not in "\n\t"}
_MODELS = "credit_models"
_WIDEST = 70


def show(message: str = "", style: str = "") -> None:
    _out.print(message.translate(_CONTROLS), style=style, soft_wrap=True)


def show_warning(message: str) -> None:
    _err.print(Text.assemble(("Warning: ", "yellow"), message.translate(_CONTROLS)), soft_wrap=True)


def warn_if_far_ahead(day: date, today: date, remedy: str) -> None:
    if (day - today).days > 365:
        show_warning(f"{day} is over a year ahead. If that is a slip, {remedy}.")


def show_error(message: str) -> None:
    _err.print(Text.assemble(("Error: ", "bold red"), message.translate(_CONTROLS)), soft_wrap=True)


def show_verdict(verdict: "Verdict") -> None:
    for check in [*verdict.blockers, *verdict.warnings]:
        show_warning(str(check))
    if verdict.accepted:
        show(f"Accepted all the same: {verdict.accepted}")


def show_table(
    rows: "pd.DataFrame",
    title: str | None = None,
    numbers: Collection[str] = (),
    gap: int = 3,
    widest: int = _WIDEST,
    rates: Collection[str] = (),
) -> None:
    """Numbers are never cut short: a table wider than the terminal runs over instead.

    `numbers` are columns of text to align as if they were. `rates` are in percent, as are the usual ones.
    """
    import pandas as pd

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, gap - 2))
    columns = []
    for name, values in rows.items():
        numeric = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
        write = _writer(str(name), values.dropna(), rates) if numeric else _text
        texts = ["" if absent else write(value) for value, absent in zip(values, values.isna(), strict=True)]
        # A name is broken only if it is too long for any table.
        longest = max((len(word) for text in texts for word in text.split()), default=0)
        table.add_column(
            Text(HEADINGS.get(str(name), str(name)).translate(_CONTROLS)),
            justify="right" if numeric or name in numbers else "left",
            max_width=max(widest, min(longest, _WIDEST)),
            overflow="fold",
        )
        columns.append(list(map(Text, texts)))
    for cells in zip(*columns, strict=True):
        table.add_row(*cells)
    if title:
        show(f"\n{title}", "bold")
    table.width = _out.measure(table, options=_out.options.update_width(100_000)).maximum
    _out.print(table, crop=False, width=None)


def bar(value: float, full: float, width: int, *, signed: bool = False) -> str:
    """`width` characters for a value of `full`. A signed bar runs either way from an axis."""
    block, half_left, half_right, axis = "###|" if _out.options.ascii_only else "█▌▐│"
    halves = round(2 * width * min(abs(value) / full, 1)) if full > 0 and math.isfinite(value) else 0
    whole = block * (halves // 2)
    if not signed:
        return whole + half_left * (halves % 2)
    if value < 0:
        return (half_right * (halves % 2) + whole).rjust(width) + axis
    return " " * width + axis + whole + half_left * (halves % 2)


def _writer(name: str, numbers: "pd.Series", rates: Collection[str]) -> Callable[[float], str]:
    """One notation for a whole column, so that its figures can be compared at a glance."""
    if name in RATES or name in rates:
        return "{:.2%}".format
    if name in P_VALUES:
        return lambda p: "< 0.001" if p < 0.001 else f"{p:.3f}"
    if (numbers % 1 == 0).all():
        return "{:z,.0f}".format
    return ("{:z,.2f}" if numbers.abs().max() >= 1000 else "{:z.4f}").format


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.6g}" if isinstance(value, float) else str(value).translate(_CONTROLS)


@contextmanager
def progress() -> Iterator[None]:
    """Show the steps that jobs log: beside a bar of their tasks in a terminal, and as lines elsewhere."""
    from rich.progress import (
        BarColumn,
        Progress,
        SpinnerColumn,
        TaskProgressColumn,
        TextColumn,
        TimeElapsedColumn,
    )

    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    bar = Progress(
        *columns, console=_err, transient=True, redirect_stdout=_out.is_terminal, disable=not _err.is_terminal
    )

    class Steps(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            message = record.getMessage().translate(_CONTROLS)
            if record.levelno >= logging.WARNING:
                show_warning(message)
            elif record.name.startswith(_MODELS) and record.thread != threading.main_thread().ident:
                return  # One of several fits at once, whose job reports on them all.
            elif tasks := getattr(record, "progress", None):
                # A step may have more to do after these tasks, and a full bar would stop its spinner and clock.
                for task in bar.tasks:
                    task.completed, task.total = tasks if tasks[0] < tasks[1] else (0, None)
            elif _err.is_terminal and not getattr(record, "lasting", False):
                for step in bar.task_ids:
                    bar.remove_task(step)
                bar.add_task(message, total=None)
            else:
                _err.print(message, soft_wrap=True)

    handler = Steps()
    with bar, ExitStack() as attached:
        for logger in map(logging.getLogger, (__name__.rpartition(".cli")[0], _MODELS)):
            logger.setLevel(logging.INFO)
            logger.addHandler(handler)
            attached.callback(logger.removeHandler, handler)
        yield
