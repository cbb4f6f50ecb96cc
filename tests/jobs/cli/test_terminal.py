import io
import logging

import pandas as pd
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


def test_a_table_has_plain_headings_one_notation_a_column_and_whole_names(monkeypatch):
    monkeypatch.setattr(terminal, "_out", Console(file=(screen := io.StringIO()), width=80))
    rows = {
        "feature": ["months_since_last_delinquency", "age"],
        "accounts": [1153752, 7],
        "mean_pd": [0.0645, None],
        "psi": [0.25, 8.3e-5],
        "p_value": [0.0, 0.04],
        "kept": [True, False],
    }
    terminal.show_table(pd.DataFrame(rows), widest=12)
    head, _, first, second = (" ".join(line.split()) for line in screen.getvalue().splitlines())
    assert head == "feature accounts mean PD PSI p kept"
    assert first == "months_since_last_delinquency 1,153,752 6.45% 0.2500 < 0.001 yes"
    assert second == "age 7 0.0001 0.040 no"
