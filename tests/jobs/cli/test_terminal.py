import io
import logging

from rich.console import Console

from scorehouse.jobs.cli import terminal
from scorehouse.jobs.engines.engine import report_progress


def last_frame(monkeypatch, *reports):
    screen = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "_err", Console(file=screen, force_terminal=True, width=100))
    with terminal.progress():
        logging.getLogger("scorehouse.jobs").info("Reading")
        for report in reports:
            report_progress(*report)
    return screen.getvalue().rpartition("Reading")[2]


def test_the_bar_follows_a_steps_tasks_and_is_never_full_while_the_step_runs(monkeypatch):
    assert "25%" in last_frame(monkeypatch, (4, 4), (1, 4))
    assert "%" not in last_frame(monkeypatch, (3, 4), (4, 4))
